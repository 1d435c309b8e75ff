// The materialized views that could stand in for parts of one query.
#pragma once

#include "catalog/pins.hpp"
#include "plan/answer.hpp"

namespace upwell {

struct StandIn {
    ObjectUse view;
    // Of its query, translated as relation_of() names the tables, with no column pruned.
    OutlinePtr plan;
};

RelationPtr relation_of(const FileSet& rows);

// Those that read nothing but what the statement has bound, and are current at its snapshots. The smallest is first.
std::vector<StandIn> find_stand_ins(duckdb::ClientContext& context);

}  // namespace upwell
