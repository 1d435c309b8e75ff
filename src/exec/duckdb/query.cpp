#include "exec/duckdb/query.hpp"

#include <duckdb/execution/physical_operator.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/main/client_config.hpp>
#include <duckdb/parser/statement/logical_plan_statement.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/operator/logical_extension_operator.hpp>

#include "exec/operators.hpp"
#include "plan/functions.hpp"
#include "table/scan_tally.hpp"

namespace upwell {
namespace {

class PhysicalOutlet : public duckdb::PhysicalOperator {
public:
    PhysicalOutlet(duckdb::PhysicalPlan& plan, Exprs values, Outlet outlet)
        : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalType::BOOLEAN}, 0),
          values_(std::move(values)),
          outlet_(std::move(outlet)) {}

    bool IsSink() const override { return true; }
    bool ParallelSink() const override { return true; }
    bool IsSource() const override { return true; }

    duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(duckdb::ExecutionContext& context) const override {
        return duckdb::make_uniq<Local>(context.client, values_);
    }

    duckdb::SinkResultType Sink(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& chunk,
                                duckdb::OperatorSinkInput& input) const override {
        auto& local = input.local_state.Cast<Local>();
        if (!local.consumer) local.consumer = outlet_();
        local.consumer->push(local.evaluate(chunk));
        return duckdb::SinkResultType::NEED_MORE_INPUT;
    }

    duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& /*context*/,
                                          duckdb::OperatorSinkCombineInput& input) const override {
        if (const auto consumer = std::move(input.local_state.Cast<Local>().consumer)) consumer->finish();
        return duckdb::SinkCombineResultType::FINISHED;
    }

    duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& /*chunk*/,
                                             duckdb::OperatorSourceInput& /*input*/) const override {
        return duckdb::SourceResultType::FINISHED;
    }

private:
    struct Local : duckdb::LocalSinkState {
        Local(duckdb::ClientContext& context, const Exprs& values) : evaluate(context, values) {}
        Evaluator evaluate;
        ConsumerPtr consumer;
    };

    Exprs values_;
    Outlet outlet_;
};

class LogicalOutlet : public duckdb::LogicalExtensionOperator {
public:
    LogicalOutlet(duckdb::vector<OwnedExpr> values, Outlet outlet)
        : LogicalExtensionOperator(std::move(values)), outlet_(std::move(outlet)) {
        types = {LogicalType::BOOLEAN};
    }

    duckdb::PhysicalOperator& CreatePlan(duckdb::ClientContext& /*context*/,
                                         duckdb::PhysicalPlanGenerator& planner) override {
        auto& input = planner.CreatePlan(*children[0]);
        auto& sink = planner.Make<PhysicalOutlet>(shared(expressions), outlet_);
        sink.children.push_back(input);
        return sink;
    }

    bool SupportSerialization() const override { return false; }

protected:
    void ResolveTypes() override { types = {LogicalType::BOOLEAN}; }

private:
    Outlet outlet_;
};

}  // namespace

void run_query(duckdb::ClientContext& context, LogicalPlan plan, duckdb::vector<OwnedExpr> values, Optimize optimize,
               const Outlet& outlet) {
    auto root = duckdb::make_uniq<LogicalOutlet>(std::move(values), outlet);
    root->children.push_back(std::move(plan));
    duckdb::ClientConfig::GetConfig(context).enable_optimizer = optimize == Optimize::Yes;
    const auto result = context.Query(duckdb::make_uniq<duckdb::LogicalPlanStatement>(std::move(root)), false);
    if (result->HasError()) result->ThrowError();
}

uint64_t run_whole_query(duckdb::ClientContext& context, LogicalPlan plan, const duckdb::vector<LogicalType>& types,
                         const Outlet& outlet) {
    plan->ResolveOperatorTypes();
    const auto bindings = plan->GetColumnBindings();
    duckdb::vector<OwnedExpr> values;
    for (idx_t i = 0; i < types.size(); i++) {
        auto value = duckdb::make_uniq<duckdb::BoundColumnRefExpression>(plan->types[i], bindings[i]);
        values.push_back(duckdb::BoundCastExpression::AddCastToType(context, std::move(value), types[i]));
    }
    const uint64_t before = ScanTally::of(context).rows;
    run_query(context, std::move(plan), std::move(values), Optimize::Yes, outlet);
    return ScanTally::of(context).rows - before;
}

}  // namespace upwell
