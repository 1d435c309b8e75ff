#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

namespace upwell {

inline constexpr int64_t kMsPerHour = 3'600'000;
inline constexpr int64_t kMsPerDay = 24 * kMsPerHour;

// The time of day. Tests derive their own. Thread-safe.
class Clock {
public:
    virtual ~Clock() = default;

    // Since 1970, in UTC.
    virtual int64_t now_ms() const {
        const auto now = std::chrono::system_clock::now().time_since_epoch();
        return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
    }
};
using ClockPtr = std::shared_ptr<const Clock>;

}  // namespace upwell
