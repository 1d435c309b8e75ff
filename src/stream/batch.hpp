// One refresh of a streaming table, as the functions in its query see it. What they set here is committed with the
// rows, or not at all.
#pragma once

#include <duckdb/main/client_context_state.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "base/json.hpp"
#include "stream/key_set.hpp"
#include "stream/watermark.hpp"
#include "table/snapshot.hpp"

namespace upwell {

class TableWrite;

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

    // The table is null if it starts empty.
    StreamBatch(duckdb::ClientContext& context, Purpose purpose, SnapshotPtr table, const Json& stored);

    // Null outside the query of a streaming table.
    static StreamBatch* of(duckdb::ClientContext& context);
    // Throws there, naming the function.
    static StreamBatch& of(duckdb::ClientContext& context, const std::string& function);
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

    Watermark& watermark() { return watermark_; }
    // The table's own rows whose column is at or before the watermark. This batch removes them.
    DataFiles take_closed_rows(const std::string& column);
    const SnapshotPtr& table() const { return table_; }

    // For the refresher, once the query has been bound.
    const std::vector<std::string>& losses() const { return losses_; }
    bool has_moved() const;
    // Whether a source has a position, and is not in the query.
    bool has_left_source() const;
    // Whether it has a source that is no table of the lake.
    bool reads_outside() const;
    static constexpr std::string_view kTableKeyPrefix = "table ";
    // Once it has run.
    const std::map<std::string, uint64_t>& counts() const { return counts_; }
    // Puts the key sets and the removals into the write, and returns what the next batch is to be given as stored.
    Json finish(TableWrite& write);
    uint64_t removed_rows() const;

private:
    duckdb::ClientContext& context_;
    Purpose purpose_;
    SnapshotPtr table_;
    Json positions_;
    Watermark watermark_;
    mutable std::recursive_mutex mutex_;
    // The keys of the sources that the query has.
    mutable std::set<std::string> sources_;
    Json new_positions_ = Json::object();
    std::map<std::string, Json> plans_;
    std::map<std::string, KeySet> key_sets_;
    // By column.
    std::map<std::string, std::vector<FileChange>> closed_;
    std::vector<std::string> losses_;
    std::map<std::string, uint64_t> counts_;
};

}  // namespace upwell
