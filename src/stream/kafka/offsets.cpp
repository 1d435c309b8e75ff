#include "stream/kafka/offsets.hpp"

#include <set>

#include "base/error.hpp"

namespace upwell::kafka {
namespace {

struct Position {
    // What has been read of each partition.
    std::vector<Range> read;
    std::map<std::string, std::string> topic_ids;
    // Those that were deleted or cut back after some of their records had been read.
    std::set<std::string> lost_topics;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, read, topic_ids, lost_topics)

// What the brokers have now.
struct Log {
    Log(Client& client, const Subscription& subscription) {
        for (const auto& [topic, count] : client.topics()) {
            if (!subscription.includes(topic)) continue;
            topic_ids[topic] = client.topic_id(topic);
            for (int32_t number = 0; number < count; ++number) partitions.push_back({topic, number});
        }
        starts = client.offsets_at(partitions, RD_KAFKA_OFFSET_BEGINNING);
        ends = client.offsets_at(partitions, RD_KAFKA_OFFSET_END);
    }

    // Whether its offsets still mean what they did.
    bool continues(const Position& position, const Range& read) const {
        const auto end = ends.find({read.topic, read.partition});
        return end != ends.end() && topic_ids.at(read.topic) == position.topic_ids.at(read.topic) &&
               read.end <= end->second;
    }

    std::vector<Partition> partitions;
    std::map<std::string, std::string> topic_ids;
    std::map<Partition, int64_t> starts;
    std::map<Partition, int64_t> ends;
};

std::map<Partition, int64_t> first_offsets(Client& client, const Subscription& subscription, const Log& log) {
    auto offsets = subscription.starting_time_ms ? client.offsets_at(log.partitions, *subscription.starting_time_ms)
                                                 : std::map<Partition, int64_t>();
    for (const auto& partition : log.partitions) {
        auto& offset = offsets[partition];
        const auto end = log.ends.at(partition);
        if (subscription.starting_time_ms) {
            offset = std::min(offset, end);
        } else {
            offset = subscription.starting_offset(partition.topic, partition.number);
        }
        if (offset > end) {
            client.fail_with(fmt::format("startingOffsets gives {} for partition {} of {}, which ends at {}", offset,
                                         partition.number, partition.topic, end));
        }
        if (offset < 0) offset = offset == RD_KAFKA_OFFSET_END ? end : log.starts.at(partition);
    }
    return offsets;
}

}  // namespace

Step next_step(Client& client, const Subscription& subscription, const Json& position) {
    const auto lose = [&](const std::string& what) {
        if (subscription.fails_on_data_loss)
            client.fail_with(what + "; to go on regardless, give failOnDataLoss := false");
    };
    const Log log(client, subscription);
    const auto old = position.is_null() ? Position() : position.get<Position>();
    Position moved{{}, log.topic_ids, old.lost_topics};
    std::map<Partition, Range> read;
    if (position.is_null()) {
        for (const auto& topic : subscription.topics) {
            if (!log.topic_ids.contains(topic))
                client.fail_with("there is no topic " + topic + " that this user may read");
        }
        for (const auto& [partition, offset] : first_offsets(client, subscription, log))
            read[partition] = {.start = offset, .end = offset};
    }
    for (const auto& range : old.read) {
        if (log.continues(old, range)) {
            read[{range.topic, range.partition}] = range;
            continue;
        }
        lose(fmt::format(
            "the topic {} has been deleted, made anew or cut back since partition {} was read up to offset {}",
            range.topic, range.partition, range.end));
        if (range.start < range.end) moved.lost_topics.insert(range.topic);
    }
    Step step;
    for (const auto& partition : log.partitions) {
        const auto& [topic, number] = partition;
        const auto start = log.starts.at(partition);
        const auto end = log.ends.at(partition);
        // A partition that is new is read from its start.
        const auto done = read.contains(partition) ? read.at(partition) : Range{.start = start, .end = start};
        if (done.end < start)
            lose(fmt::format("offsets {} to {} of partition {} of {} were removed before they were read", done.end,
                             start - 1, number, topic));
        const auto next = std::max(done.end, start);
        if (next < end) step.ranges.push_back({topic, number, next, end});
        moved.read.push_back({topic, number, done.start < done.end ? done.start : next, std::max(next, end)});
    }
    step.position = moved;
    return step;
}

std::vector<std::string> find_losses(Client& client, const Subscription& subscription, const Json& position) {
    if (position.is_null()) return {};
    const Log log(client, subscription);
    const auto old = position.get<Position>();
    const auto fresh = first_offsets(client, subscription, log);
    auto lost = old.lost_topics;
    std::map<std::string, std::string> causes;
    for (const auto& range : old.read) {
        const Partition partition{range.topic, range.partition};
        if (range.start == range.end || causes.contains(range.topic)) continue;
        if (!log.continues(old, range)) {
            lost.insert(range.topic);
        } else if (const auto start = log.starts.at(partition); start > range.start) {
            causes[range.topic] = fmt::format("no longer has offsets {} to {} of partition {}", range.start,
                                              std::min(start, range.end) - 1, range.partition);
        } else if (fresh.at(partition) > range.start) {
            causes[range.topic] = fmt::format("would be read from offset {} of partition {}, and not from {}",
                                              fresh.at(partition), range.partition, range.start);
        } else if (client.is_compacted(range.topic)) {
            causes[range.topic] = "is compacted, so it may no longer have the older records of a key";
        }
    }
    for (const auto& topic : lost) causes[topic] = "has been deleted, made anew or cut back";
    std::vector<std::string> sentences;
    for (const auto& [topic, cause] : causes) sentences.push_back(fmt::format("The Kafka topic {} {}.", topic, cause));
    return sentences;
}

}  // namespace upwell::kafka
