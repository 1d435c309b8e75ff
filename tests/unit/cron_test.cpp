#include "base/cron.hpp"

#include <gtest/gtest.h>

#include <duckdb/common/types/timestamp.hpp>

namespace upwell {
namespace {

using Times = std::vector<std::string>;

// All are in UTC.
Times times_after(const std::string& start, const std::string& expression, const std::string& zone = "UTC") {
    using duckdb::Timestamp;
    const Cron cron(expression, zone);
    Times times;
    auto time_ms = cron.next_after(Timestamp::GetEpochMs(Timestamp::FromString(start, false)));
    for (; time_ms && times.size() < 3; time_ms = cron.next_after(*time_ms))
        times.push_back(Timestamp::ToString(Timestamp::FromEpochMs(*time_ms)));
    return times;
}

Times days_of_2026(const std::string& expression) {
    auto times = times_after("2026-01-01", expression);
    for (auto& time : times) time = time.substr(5, 5);
    return times;
}

TEST(Cron, TakesStepsListsAndRanges) {
    EXPECT_EQ(times_after("2026-01-01 00:00:00", "*/25 * * * * ?"),
              (Times{"2026-01-01 00:00:25", "2026-01-01 00:00:50", "2026-01-01 00:01:00"}));
    EXPECT_EQ(times_after("2026-01-01 12:00:00", "15 23-1 * * *"),
              (Times{"2026-01-01 23:15:00", "2026-01-02 00:15:00", "2026-01-02 01:15:00"}));
    EXPECT_EQ(days_of_2026("0 0 1 31 feb,MAR-5 ?"), (Times{"03-31", "05-31", "03-31"}));
}

TEST(Cron, NumbersWeekdaysByItsDialect) {
    const Times mondays{"01-05", "01-12", "01-19"};
    EXPECT_EQ(days_of_2026("0 1 * * 1"), mondays);
    EXPECT_EQ(days_of_2026("0 0 1 ? * 2"), mondays);
    EXPECT_EQ(days_of_2026("0 0 1 ? * MON"), mondays);
    EXPECT_EQ(days_of_2026("0 1 * * 7"), days_of_2026("0 1 * * 0"));
    EXPECT_EQ(days_of_2026("0 1 6 * MON"), (Times{"01-05", "01-06", "01-12"}));
}

TEST(Cron, TakesQuartzDays) {
    EXPECT_EQ(days_of_2026("0 0 1 L * ?"), (Times{"01-31", "02-28", "03-31"}));
    EXPECT_EQ(days_of_2026("0 0 1 L-2 * ?"), (Times{"01-29", "02-26", "03-29"}));
    EXPECT_EQ(days_of_2026("0 0 1 LW * ?"), (Times{"01-30", "02-27", "03-31"}));
    EXPECT_EQ(days_of_2026("0 0 1 1W 2,8,9 ?"), (Times{"02-02", "08-03", "09-01"}));
    EXPECT_EQ(days_of_2026("0 0 1 ? * 6L"), (Times{"01-30", "02-27", "03-27"}));
    EXPECT_EQ(days_of_2026("0 0 1 ? * FRI#3"), (Times{"01-16", "02-20", "03-20"}));
}

TEST(Cron, EndsWithItsYears) {
    EXPECT_EQ(times_after("2026-01-01", "0 0 0 29 2 ? 2026-2030"), (Times{"2028-02-29 00:00:00"}));
}

TEST(Cron, FiresOnceWhenTheClocksChange) {
    EXPECT_EQ(times_after("2026-03-28", "30 2 * * *", "Europe/Paris"),
              (Times{"2026-03-28 01:30:00", "2026-03-29 01:00:00", "2026-03-30 00:30:00"}));
    EXPECT_EQ(times_after("2026-10-24", "30 2 * * *", "Europe/Paris"),
              (Times{"2026-10-24 00:30:00", "2026-10-25 00:30:00", "2026-10-26 01:30:00"}));
    EXPECT_EQ(times_after("2026-10-25", "30 * * * *", "Europe/Paris"),
              (Times{"2026-10-25 00:30:00", "2026-10-25 01:30:00", "2026-10-25 02:30:00"}));
}

TEST(Cron, RefusesWhatItCannotRead) {
    for (const auto* expression : {"", "* * * *", "60 * * * *", "*/0 * * * *", "* * 0 * *", "* * * * FUN", ", * * * *",
                                   "0 0 0 ? * 0", "0 0 0 ? * 2#6", "0 0 0 W * ?", "* * * * * * * *"}) {
        EXPECT_ANY_THROW(Cron(expression, "UTC")) << expression;
    }
}

}  // namespace
}  // namespace upwell
