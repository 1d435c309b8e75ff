// A connection to a cluster. It joins no group and commits no offset.
#pragma once

#include <librdkafka/rdkafka.h>

#include <duckdb/main/client_context.hpp>
#include <functional>

#include "stream/kafka/settings.hpp"

namespace upwell::kafka {

template <auto kFree>
struct FreeWith {
    void operator()(auto* object) const { kFree(object); }
};
// One of librdkafka's objects, with the function that frees it.
template <class T, auto kFree>
using Owned = std::unique_ptr<T, FreeWith<kFree>>;

struct Partition {
    std::string topic;
    int32_t number = 0;

    auto operator<=>(const Partition&) const = default;
};

// One thread at a time may use it. Every wait ends in an error if the statement is cancelled or patience runs out.
class Client {
public:
    Client(duckdb::ClientContext& context, const Settings& settings);
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    // How many partitions each topic has.
    std::map<std::string, int32_t> topics();
    // A topic that is deleted and made anew has another.
    std::string topic_id(const std::string& topic);
    bool is_compacted(const std::string& topic);
    // Of the first record from that time on, or RD_KAFKA_OFFSET_END if there is none. The time may also be
    // RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END, which under read_committed is where an open transaction starts.
    std::map<Partition, int64_t> offsets_at(const std::vector<Partition>& partitions, int64_t time_ms);

    rd_kafka_t* handle() const { return handle_.get(); }
    // Calls `attempt`, which may take that long, until it succeeds.
    void wait_for(const std::function<bool(int timeout_ms)>& attempt);
    [[noreturn]] void fail_with(std::string_view cause) const;

private:
    using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
    Event ask(const std::function<void(rd_kafka_queue_t*)>& send);
    // Throws unless it is no error, or one that may pass.
    bool succeeded(rd_kafka_resp_err_t error);
    static void on_error(rd_kafka_t* handle, int error, const char* reason, void* client);

    duckdb::ClientContext& context_;
    const Settings& settings_;
    std::string last_error_ = "it does not answer";
    bool is_refused_ = false;
    Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace upwell::kafka
