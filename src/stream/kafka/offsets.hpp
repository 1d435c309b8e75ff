// How far a streaming table has read, held against what the brokers have.
#pragma once

#include "stream/kafka/client.hpp"
#include "stream/kafka/subscription.hpp"

namespace upwell::kafka {

// From `start` up to, but without, `end`.
struct Range {
    std::string topic;
    int32_t partition = 0;
    int64_t start = 0;
    int64_t end = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, topic, partition, start, end)

struct Step {
    // None is empty.
    std::vector<Range> ranges;
    Json position;
};

// From a position, which is null at first, to where the partitions end now.
Step next_step(Client& client, const Subscription& subscription, const Json& position);
// A sentence for each topic with records that were read up to that position, and would not be if all began anew.
std::vector<std::string> find_losses(Client& client, const Subscription& subscription, const Json& position);

}  // namespace upwell::kafka
