// From a view's SQL to its plan. DuckDB parses, binds and decorrelates.
#pragma once

#include <duckdb/planner/planner.hpp>

#include "plan/node.hpp"

namespace upwell {

// Why a query has no change plan.
struct Obstacle {
    std::string code;
    std::string sentence;
};

struct Translation {
    // Null if there is an obstacle.
    NodePtr plan;
    std::optional<Obstacle> obstacle;
    // DuckDB works out a table function's arguments as it binds, so the plan may be another tomorrow.
    bool may_age = false;
};

// The placeholder for the time of the refresh.
inline constexpr auto kNow = "now";

// The context has an open transaction throughout.
class BoundQuery {
public:
    // Throws unless the text is one SELECT that binds.
    BoundQuery(duckdb::ClientContext& context, const std::string& sql);

    const Fields& fields() const { return fields_; }

    // Either of these uses the query up.
    duckdb::unique_ptr<duckdb::LogicalOperator> release() { return std::move(planner_.plan); }
    Translation translate(const std::function<RelationPtr(const FileSet&)>& source_of);

private:
    duckdb::ClientContext& context_;
    duckdb::Planner planner_;
    Fields fields_;
};

}  // namespace upwell
