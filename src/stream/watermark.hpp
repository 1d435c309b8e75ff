#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/json.hpp"

namespace upwell {

// How far a streaming table's event time has come. It stands still during a batch, and never goes back. Thread-safe.
class Watermark {
public:
    static constexpr int64_t kNone = INT64_MIN;

    // Null at first.
    explicit Watermark(const Json& stored);

    int64_t micros() const { return micros_; }
    // The next watermark is the least of the inputs', so one that has had no row holds it back.
    void advance(const std::string& input, int64_t micros);
    Json next() const;

private:
    int64_t micros_ = kNone;
    std::map<std::string, int64_t> stored_;
    std::mutex mutex_;
    std::map<std::string, int64_t> inputs_;
};

}  // namespace upwell
