#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

namespace upwell {

// Byte strings that a streaming table has seen. One thread at a time may use it.
class KeySet {
public:
    struct Entry {
        std::string key;
        // It is forgotten once the watermark has passed this.
        int64_t expires_micros = INT64_MAX;
    };

    explicit KeySet(std::unordered_set<std::string> stored = {}) : keys_(std::move(stored)) {}

    // False if it was there.
    bool add(Entry entry) {
        if (!keys_.insert(entry.key).second) return false;
        added_.push_back(std::move(entry));
        return true;
    }

    const std::unordered_set<std::string>& all() const { return keys_; }
    const std::vector<Entry>& added() const { return added_; }

private:
    std::unordered_set<std::string> keys_;
    std::vector<Entry> added_;
};

}  // namespace upwell
