#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "table/snapshot.hpp"

namespace upwell {

class TableWrite;

// Byte strings that a streaming table has seen. One thread at a time may use it.
class KeySet {
public:
    struct Entry {
        std::string key;
        // It is forgotten once the watermark has passed this.
        int64_t expires_micros = INT64_MAX;
    };

    // From the table's state of that name, without what has expired. The table may be null.
    KeySet(duckdb::ClientContext& context, const Snapshot* table, const std::string& name, int64_t watermark_micros);

    // False if it was there.
    bool add(Entry entry) {
        if (!keys_.insert(entry.key).second) return false;
        added_.push_back(std::move(entry));
        return true;
    }

    const std::unordered_set<std::string>& all() const { return keys_; }
    void save(duckdb::ClientContext& context, TableWrite& write) const;

    // For threads that take turns.
    std::mutex mutex;

private:
    std::string state_;
    std::unordered_set<std::string> keys_;
    std::vector<Entry> added_;
    std::vector<FileChange> expired_;
};

}  // namespace upwell
