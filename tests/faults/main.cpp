// A sweep spends its time opening engines, one after another, so the tests are shared out among a process per core.
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "../support/no_cloud.hpp"
#include "scratch.hpp"

namespace {

struct Shard {
    pid_t process;
    // A file, so that the reports of the shards do not mingle.
    int output;
};

int core_count() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bool succeeds(const Shard& shard) {
    int status = 0;
    const bool has_ended = shard.process > 0 && waitpid(shard.process, &status, 0) == shard.process;
    std::cout << upwell::faults::content_of("/proc/self/fd/" + std::to_string(shard.output)) << std::flush;
    return has_ended && status == 0;
}

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    const bool runs_everything = GTEST_FLAG_GET(filter) == "*" && !GTEST_FLAG_GET(list_tests);
    if (!runs_everything || std::getenv("GTEST_TOTAL_SHARDS") != nullptr) return RUN_ALL_TESTS();

    const int count = core_count();
    std::vector<Shard> shards;
    for (int index = 0; index < count; ++index) {
        const int output = memfd_create("output", 0);
        shards.push_back({fork(), output});
        if (shards.back().process != 0) continue;
        dup2(output, STDOUT_FILENO);
        setenv("GTEST_TOTAL_SHARDS", std::to_string(count).c_str(), 1);
        setenv("GTEST_SHARD_INDEX", std::to_string(index).c_str(), 1);
        return RUN_ALL_TESTS();
    }
    int failures = 0;
    for (const auto& shard : shards) failures += succeeds(shard) ? 0 : 1;
    std::cout << failures << " of " << count << " shards failed\n";
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
