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

class Stopwatch {
public:
    double ms() const {
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace upwell
