// One refresh of a streaming table, as the functions in its query see it. What they set here is committed with the
// rows, or not at all.
#pragma once

#include <duckdb/main/client_context_state.hpp>
#include <functional>
#include <map>
#include <mutex>

#include "base/json.hpp"
#include "stream/key_set.hpp"

namespace upwell {

// Thread-safe. A source has a key of its own choosing, which is the same in every batch.
class StreamBatch final : public duckdb::ClientContextState {
public:
    enum class Purpose : uint8_t {
        // The query is bound for its columns, and does not run.
        Describe,
        Read,
        // It is bound so that each source can report_loss(), and does not run.
        Audit,
    };
    using LoadKeys = std::function<std::unique_ptr<KeySet>(const std::string& name)>;

    StreamBatch(Purpose purpose, Json positions, LoadKeys load_keys)
        : purpose_(purpose), positions_(std::move(positions)), load_keys_(std::move(load_keys)) {}

    // Null outside the query of a streaming table.
    static StreamBatch* of(duckdb::ClientContext& context);
    static constexpr auto kName = "upwell_stream_batch";

    Purpose purpose() const { return purpose_; }

    // Where the last commit left that source. Null at first, and in a full refresh.
    const Json& position(const std::string& key) const;
    // Where this batch leaves it. A batch in which no position moves is not run.
    void move_to(const std::string& key, Json position);
    // A query may bind a source several times, and each must read the same. Only the first call for a key runs `make`.
    const Json& plan(const std::string& key, const std::function<Json()>& make);
    // A durable set, as the last commit left it. It is empty at first, and in a full refresh.
    KeySet& keys(const std::string& name);

    // A sentence that says which rows of the table could not be read again.
    void report_loss(std::string sentence);
    // For the refresh's history.
    void count(const std::string& name, uint64_t rows);

    // For the refresher, once the query has been bound or has run.
    const Json& new_positions() const { return new_positions_; }
    const std::map<std::string, std::unique_ptr<KeySet>>& key_sets() const { return key_sets_; }
    const std::vector<std::string>& losses() const { return losses_; }
    const std::map<std::string, uint64_t>& counts() const { return counts_; }

private:
    Purpose purpose_;
    Json positions_;
    LoadKeys load_keys_;
    std::recursive_mutex mutex_;
    Json new_positions_ = Json::object();
    std::map<std::string, Json> plans_;
    std::map<std::string, std::unique_ptr<KeySet>> key_sets_;
    std::vector<std::string> losses_;
    std::map<std::string, uint64_t> counts_;
};

}  // namespace upwell
