// Cron expressions: Unix's five fields, or Quartz's six or seven. docs/schedules.md has the syntax.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace upwell {

class Cron {
public:
    // Throws an error that names what is wrong with either.
    Cron(const std::string& expression, const std::string& time_zone);

    // Since 1970. Nothing if it never fires again.
    std::optional<int64_t> next_after(int64_t time_ms) const;

private:
    using DayTest = std::function<bool(std::chrono::local_days)>;

    bool fires_on(std::chrono::local_days day) const;
    std::optional<std::chrono::local_seconds> first_from(std::chrono::local_seconds time) const;

    const std::chrono::time_zone* zone_ = nullptr;
    std::set<int> seconds_;
    std::set<int> minutes_;
    std::set<int> hours_;
    std::set<int> months_;
    std::set<int> years_;
    // A day has to pass one of them, if there are any.
    std::vector<DayTest> days_;
};

}  // namespace upwell
