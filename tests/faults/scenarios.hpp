#pragma once

#include <string>
#include <vector>

namespace upwell::faults {

// Each piece of SQL may be several statements.
struct Scenario {
    std::string name;
    // Without any the lake is absent, and creating it meets the faults too.
    std::string set_up;
    // Meets the faults. It must be atomic.
    std::string statement;
    // Texts in the paths or contents of the files that the statement writes, to show that it does what the name says.
    std::vector<std::string> writes;
    // Runs once the lake is in the new state. The views must then follow it without a recompute.
    std::string next_change;
    // Its rows are part of the state. It must work in the old state and in the new.
    std::string extra_query;
    // Of the clock, for everything after the set-up.
    int days_ahead = 0;
};

const std::vector<Scenario>& scenarios();

}  // namespace upwell::faults
