#include "stream/kafka/subscription.hpp"

#include <librdkafka/rdkafka.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::kafka {
namespace {

constexpr auto kError = duckdb::ExceptionType::BINDER;

Json read_starting_offsets(const std::string& text) {
    if (duckdb::StringUtil::CIEquals(text, "earliest")) return RD_KAFKA_OFFSET_BEGINNING;
    if (duckdb::StringUtil::CIEquals(text, "latest")) return RD_KAFKA_OFFSET_END;
    const auto is_offset = [](const Json& offset) {
        return offset.is_number_integer() && offset >= RD_KAFKA_OFFSET_BEGINNING;
    };
    const auto is_topic = [&](const Json& topic) { return topic.is_object() && std::ranges::all_of(topic, is_offset); };
    auto offsets = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (offsets.is_object() && std::ranges::all_of(offsets, is_topic)) return offsets;
    fail(kError,
         R"(startingOffsets takes 'earliest', 'latest' or JSON such as '{{"topic": {{"0": 23, "1": -2}}}}', not {})",
         quote_value(text));
}

}  // namespace

Subscription::Subscription(const Arguments& arguments)
    : topics(arguments.list("subscribe").value_or(std::vector<std::string>())),
      pattern(arguments.text("subscribePattern")),
      starting_offsets(read_starting_offsets(arguments.text("startingOffsets").value_or("earliest"))),
      starting_time_ms(arguments.count("startingTimestamp")),
      fails_on_data_loss(arguments.flag("failOnDataLoss").value_or(true)) {
    if (topics.empty() != pattern.has_value())
        fail(kError, "stream_kafka() needs either subscribe or subscribePattern");
    std::ranges::sort(topics);
    try {
        if (pattern) expression = *pattern;
    } catch (const std::regex_error& error) {
        fail(kError, "the subscribePattern {} is not a regular expression: {}", quote_value(*pattern), error.what());
    }
}

bool Subscription::includes(const std::string& topic) const {
    if (!pattern) return std::ranges::binary_search(topics, topic);
    // Kafka's own topics start so.
    return !topic.starts_with("__") && std::regex_match(topic, expression);
}

int64_t Subscription::starting_offset(const std::string& topic, int32_t partition) const {
    if (!starting_offsets.is_object()) return starting_offsets;
    const auto number = std::to_string(partition);
    if (!starting_offsets.contains(topic) || !starting_offsets.at(topic).contains(number))
        fail(kError, "startingOffsets lacks partition {} of the topic {}; -2 means earliest and -1 latest", number,
             topic);
    return starting_offsets.at(topic).at(number);
}

}  // namespace upwell::kafka
