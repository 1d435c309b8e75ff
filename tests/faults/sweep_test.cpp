#include "sweep.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <ranges>
#include <regex>

namespace upwell::faults {

// GoogleTest finds it by this name.
void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

namespace {

uint64_t number_from_environment(const char* name, uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
}

void expect_clean(const Report& report) {
    constexpr size_t kMostShown = 5;
    if (!GTEST_FLAG_GET(brief)) {
        fmt::print("{} faults, {} failed statements, {} images\n", report.faults, report.failed_statements,
                   report.images);
    }
    EXPECT_GT(report.failed_statements, 0) << "no fault reached the statement";
    EXPECT_GT(report.images, 0);
    EXPECT_TRUE(report.problems.empty()) << report.problems.size() << " problems";
    for (const auto& problem : report.problems | std::views::take(kMostShown)) ADD_FAILURE() << problem;
}

using Sweep = testing::TestWithParam<Scenario>;

TEST_P(Sweep, IoError) { expect_clean(sweep_io_errors(GetParam())); }

TEST_P(Sweep, FullDisk) { expect_clean(sweep_full_disk(GetParam())); }

TEST_P(Sweep, PowerLoss) {
    expect_clean(sweep_power_loss(GetParam(), {.random_images = number_from_environment("UPWELL_CRASH_IMAGES", 1),
                                               .seed = number_from_environment("UPWELL_CRASH_SEED", 0)}));
}

TEST_P(Sweep, PowerLossAfterFailedSync) { expect_clean(sweep_power_loss_after_failed_sync(GetParam())); }

INSTANTIATE_TEST_SUITE_P(, Sweep, testing::ValuesIn(scenarios()), testing::PrintToStringParamName());

// A pattern for the path of one thing that an INSERT must sync.
using MissingSync = testing::TestWithParam<std::string>;

TEST_P(MissingSync, IsCaughtByThePowerLossSweep) {
    const Scenario insert{.set_up = "CREATE TABLE t (n INT)", .statement = "INSERT INTO t VALUES (1)"};
    const std::regex omitted(GetParam());
    const auto omits_sync = [&](const FileCall& call) { return std::regex_search(call.path, omitted); };
    const auto report = sweep_power_loss(insert, {.random_images = 0, .omits_sync = omits_sync});
    EXPECT_GT(report.images, 0);
    EXPECT_FALSE(report.problems.empty());
}

// The data file, its name, the log entry, and its name.
INSTANTIATE_TEST_SUITE_P(, MissingSync, testing::Values(R"(\.parquet$)", "/t-[^/]+$", R"(\.tmp$)", "/_delta_log$"));

}  // namespace
}  // namespace upwell::faults
