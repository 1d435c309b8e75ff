// Which records a streaming table wants.
#pragma once

#include <regex>

#include "base/json.hpp"
#include "stream/arguments.hpp"

namespace upwell::kafka {

struct Subscription {
    explicit Subscription(const Arguments& arguments);

    bool includes(const std::string& topic) const;
    // Where the first batch starts in a partition: an offset, RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
    int64_t starting_offset(const std::string& topic, int32_t partition) const;

    // Sorted. Empty if there is a pattern.
    std::vector<std::string> topics;
    std::optional<std::string> pattern;
    std::regex expression;
    // One offset for all, or an object of topics, partitions and offsets.
    Json starting_offsets;
    // If it is set, it decides in their place.
    std::optional<int64_t> starting_time_ms;
    bool fails_on_data_loss;
};

}  // namespace upwell::kafka
