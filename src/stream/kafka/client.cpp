#include "stream/kafka/client.hpp"

#include <span>
#include <thread>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell::kafka {
namespace {

using namespace std::chrono_literals;

Properties all_properties(const Settings& settings) {
    auto properties = settings.properties;
    properties.merge(environment_properties(settings.servers));
    // A reader knows where its range ends, so it has no use for waiting until more arrives.
    properties.merge(Properties{{"client.id", "upwell"},
                                {"isolation.level", "read_committed"},
                                {"fetch.wait.max.ms", "10"},
                                {"fetch.queue.backoff.ms", "5"},
                                {"fetch.error.backoff.ms", "50"},
                                {"check.crcs", "true"},
                                {"enable.metrics.push", "false"}});
    properties["bootstrap.servers"] = settings.servers;
    properties["enable.partition.eof"] = "true";
    properties["enable.auto.commit"] = properties["enable.auto.offset.store"] = "false";
    return properties;
}

}  // namespace

Client::Client(duckdb::ClientContext& context, const Settings& settings) : context_(context), settings_(settings) {
    Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> configuration(rd_kafka_conf_new());
    std::array<char, 512> error{};
    for (const auto& [name, value] : all_properties(settings)) {
        if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), error.data(), error.size()) !=
            RD_KAFKA_CONF_OK)
            fail_with(error.data());
    }
    rd_kafka_conf_set_log_cb(configuration.get(), nullptr);
    rd_kafka_conf_set_error_cb(configuration.get(), on_error);
    rd_kafka_conf_set_opaque(configuration.get(), this);
    handle_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, configuration.get(), error.data(), error.size()));
    if (!handle_) fail_with(error.data());
    // The handle owns it now.
    std::ignore = configuration.release();
}

void Client::on_error(rd_kafka_t* /*handle*/, int error, const char* reason, void* client) {
    auto& self = *static_cast<Client*>(client);
    if (self.is_refused_) return;
    if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) self.last_error_ = reason;
    self.is_refused_ = error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

void Client::fail_with(std::string_view cause) const {
    fail(duckdb::ExceptionType::IO, "cannot read from Kafka at {}: {}", quote_value(settings_.servers), cause);
}

void Client::wait_for(const std::function<bool(int timeout_ms)>& attempt) {
    // A name may have several addresses, of which only the first refuses.
    constexpr auto kPatienceOnceRefused = 700ms;
    const auto start = std::chrono::steady_clock::now();
    // Short at first, so that a refused connection is seen soon, but long enough in the end for a distant broker.
    for (auto timeout = 250ms;; timeout = std::min(2 * timeout, 2000ms)) {
        throw_if_interrupted(context_);
        const auto end_of_attempt = std::chrono::steady_clock::now() + timeout;
        const bool is_done = attempt(static_cast<int>(timeout.count()));
        rd_kafka_poll(handle(), 0);
        if (is_done) break;
        if (std::chrono::steady_clock::now() - start > (is_refused_ ? kPatienceOnceRefused : settings_.patience))
            fail_with(last_error_);
        std::this_thread::sleep_until(end_of_attempt);
    }
    is_refused_ = false;
}

bool Client::succeeded(rd_kafka_resp_err_t error) {
    switch (error) {
        case RD_KAFKA_RESP_ERR_NO_ERROR: return true;
        case RD_KAFKA_RESP_ERR__TIMED_OUT:
        case RD_KAFKA_RESP_ERR__TRANSPORT:
        case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN: return false;
        case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
        case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
        case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
        case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART: last_error_ = rd_kafka_err2str(error); return false;
        default: fail_with(rd_kafka_err2str(error));
    }
}

std::map<std::string, int32_t> Client::topics() {
    const rd_kafka_metadata_t* answer = nullptr;
    // To ask for a topic by its name could create it.
    wait_for([&](int timeout_ms) {
        return succeeded(rd_kafka_metadata(handle(), /*all_topics=*/1, nullptr, &answer, timeout_ms));
    });
    const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
    std::map<std::string, int32_t> partitions;
    for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt))
        partitions[topic.topic] = topic.partition_cnt;
    return partitions;
}

Client::Event Client::ask(const std::function<void(rd_kafka_queue_t*)>& send) {
    const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(handle()));
    send(queue.get());
    Event event;
    wait_for([&](int timeout_ms) {
        event.reset(rd_kafka_queue_poll(queue.get(), timeout_ms));
        return event != nullptr;
    });
    if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
        fail_with(rd_kafka_event_error_string(event.get()));
    return event;
}

std::string Client::topic_id(const std::string& topic) {
    const char* name = topic.c_str();
    const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> names(
        rd_kafka_TopicCollection_of_topic_names(&name, 1));
    const auto event = ask([&](auto* queue) { rd_kafka_DescribeTopics(handle(), names.get(), nullptr, queue); });
    size_t count = 0;
    const auto** described =
        rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event.get()), &count);
    if (count != 1) fail_with("it does not describe the topic " + topic);
    if (const auto* error = rd_kafka_TopicDescription_error(*described))
        fail_with(topic + ": " + rd_kafka_error_string(error));
    return rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(*described));
}

bool Client::is_compacted(const std::string& topic) {
    const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    auto* asked = resource.get();
    const auto event = ask([&](auto* queue) { rd_kafka_DescribeConfigs(handle(), &asked, 1, nullptr, queue); });
    size_t count = 0;
    const auto** described =
        rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event.get()), &count);
    if (count != 1 || rd_kafka_ConfigResource_error(*described) != RD_KAFKA_RESP_ERR_NO_ERROR)
        fail_with("it does not tell whether the topic " + topic +
                  " is compacted, which takes the right DescribeConfigs");
    const auto** entries = rd_kafka_ConfigResource_configs(*described, &count);
    return std::ranges::any_of(std::span(entries, count), [](const auto* entry) {
        const char* value = rd_kafka_ConfigEntry_value(entry);
        return std::string_view(rd_kafka_ConfigEntry_name(entry)) == "cleanup.policy" && value != nullptr &&
               std::string_view(value).find("compact") != std::string_view::npos;
    });
}

std::map<Partition, int64_t> Client::offsets_at(const std::vector<Partition>& partitions, int64_t time_ms) {
    std::map<Partition, int64_t> offsets;
    if (partitions.empty()) return offsets;
    wait_for([&](int timeout_ms) {
        const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
            rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
        for (const auto& [topic, number] : partitions)
            rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), number)->offset = time_ms;
        if (!succeeded(rd_kafka_offsets_for_times(handle(), list.get(), timeout_ms))) return false;
        return std::ranges::all_of(std::span(list->elems, list->cnt), [&](const rd_kafka_topic_partition_t& answer) {
            offsets[{answer.topic, answer.partition}] = answer.offset;
            return succeeded(answer.err) && (answer.offset >= 0 || time_ms >= 0);
        });
    });
    return offsets;
}

}  // namespace upwell::kafka
