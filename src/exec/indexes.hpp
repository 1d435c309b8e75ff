// What change plans need of the cache.
#pragma once

#include "exec/execution.hpp"
#include "incremental/view_plan.hpp"

namespace upwell {

// The second leaves out what is mostly missing of a source, which the cost model has found not worth making.
enum class Warming : uint8_t { Everything, NewFiles };

// Builds the indexes and decodes the columns that the plans may read, so that the next refresh need not.
void warm_cache(const Workplace& place, const Nodes& plans, Warming warming);

// Estimates from a sample of each relation's rows. One is made again only when the relation has grown or shrunk a lot.
class SampledStatistics : public Statistics {
public:
    explicit SampledStatistics(const Workplace& place) : place_(place) {}

    double rows_per_key(const Relation& relation, const Exprs& keys) override;
    double share_passing(const Relation& relation, const Exprs& conditions) override;

    // Differs between row counts that call for other estimates.
    static int size_class(uint64_t rows);

private:
    using Measure = std::function<double(duckdb::Vector& values, idx_t count, uint64_t rows)>;

    double estimate(const Relation& relation, const Expr& value, const Measure& measure);

    const Workplace& place_;
};

}  // namespace upwell
