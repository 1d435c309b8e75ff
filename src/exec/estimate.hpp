// What a change plan will cost on this machine, from the sizes of the changes and of the tables.
#pragma once

#include "exec/execution.hpp"

namespace upwell {

struct PlanCost {
    double ms = 0;
    // Besides that, to fill the cache beyond what is in proportion to the change, for the sake of later refreshes.
    double invested_ms = 0;
    // For each probe that may be asked a great deal: how many rows make a scan the cheaper way.
    std::map<const Node*, uint64_t> most_rows_to_probe;
};

// A change may cancel, or fail a filter, before it reaches a probe that would multiply it. Counting finds that out by
// running the first operators of a small change. The execution keeps their rows.
enum class FirstRows : uint8_t { Guessed, Counted };

// Where it cannot tell, it guesses low.
PlanCost estimate_cost(Execution& execution, const Nodes& roots, FirstRows first_rows);

}  // namespace upwell
