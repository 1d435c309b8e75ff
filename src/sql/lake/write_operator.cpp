#include "sql/lake/write_operator.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::idx_t;

struct SharedState final : duckdb::GlobalSinkState {
    std::atomic<int64_t> count = 0;
    // These are for RETURNING, which runs on one thread.
    std::unique_ptr<duckdb::ColumnDataCollection> returned;
    duckdb::ColumnDataScanState scan;
    std::vector<duckdb::row_t> deleted_ids;
};

struct ThreadState final : duckdb::LocalSinkState {
    std::unique_ptr<RowAppender> appender;
};

duckdb::vector<duckdb::LogicalType> output_types(const WriteOperator::Options& options) {
    if (options.returns_rows) return options.row_types;
    return {duckdb::LogicalType::BIGINT};
}

}  // namespace

WriteOperator::WriteOperator(duckdb::PhysicalPlan& plan, Options options)
    : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, output_types(options), 1),
      options_(std::move(options)) {}

std::string WriteOperator::GetName() const {
    if (options_.kind == WriteKind::Insert) return "INSERT";
    return options_.kind == WriteKind::Update ? "UPDATE" : "DELETE";
}

duckdb::unique_ptr<duckdb::GlobalSinkState> WriteOperator::GetGlobalSinkState(duckdb::ClientContext& context) const {
    options_.edit->begin(context);
    auto state = duckdb::make_uniq<SharedState>();
    if (options_.returns_rows) state->returned = std::make_unique<duckdb::ColumnDataCollection>(context, types);
    return state;
}

duckdb::unique_ptr<duckdb::LocalSinkState> WriteOperator::GetLocalSinkState(
    duckdb::ExecutionContext& /*context*/) const {
    auto state = duckdb::make_uniq<ThreadState>();
    state->appender = options_.edit->appender();
    return state;
}

duckdb::SinkResultType WriteOperator::Sink(duckdb::ExecutionContext& /*context*/, DataChunk& chunk,
                                           duckdb::OperatorSinkInput& input) const {
    auto& shared = input.global_state.Cast<SharedState>();
    DataChunk rows;
    rows.InitializeEmpty(chunk.GetTypes());
    rows.Reference(chunk);
    if (options_.kind != WriteKind::Insert) {
        duckdb::SelectionVector claimed(rows.size());
        const idx_t count = options_.edit->claim(rows.data.back(), rows.size(), claimed);
        if (count < rows.size()) rows.Slice(claimed, count);
    }
    shared.count += static_cast<int64_t>(rows.size());
    if (options_.kind == WriteKind::Delete) {
        for (idx_t row = 0; shared.returned && row < rows.size(); ++row) {
            shared.deleted_ids.push_back(rows.GetValue(0, row).GetValue<duckdb::row_t>());
        }
        return duckdb::SinkResultType::NEED_MORE_INPUT;
    }
    if (options_.kind == WriteKind::Update) rows.data.pop_back();
    options_.edit->check_not_null(rows);
    input.local_state.Cast<ThreadState>().appender->append(rows);
    if (shared.returned) shared.returned->Append(rows);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
}

duckdb::SinkCombineResultType WriteOperator::Combine(duckdb::ExecutionContext& /*context*/,
                                                     duckdb::OperatorSinkCombineInput& input) const {
    input.local_state.Cast<ThreadState>().appender->finish();
    return duckdb::SinkCombineResultType::FINISHED;
}

duckdb::SinkFinalizeType WriteOperator::Finalize(duckdb::Pipeline& /*pipeline*/, duckdb::Event& /*event*/,
                                                 duckdb::ClientContext& context,
                                                 duckdb::OperatorSinkFinalizeInput& input) const {
    auto& shared = input.global_state.Cast<SharedState>();
    if (!shared.deleted_ids.empty()) {
        options_.edit->fetch(context, shared.deleted_ids, [&](DataChunk& rows) { shared.returned->Append(rows); });
    }
    if (shared.returned) shared.returned->InitializeScan(shared.scan);
    options_.edit->end(context);
    return duckdb::SinkFinalizeType::READY;
}

duckdb::SourceResultType WriteOperator::GetDataInternal(duckdb::ExecutionContext& /*context*/, DataChunk& chunk,
                                                        duckdb::OperatorSourceInput& /*input*/) const {
    auto& shared = sink_state->Cast<SharedState>();
    if (shared.returned) {
        return shared.returned->Scan(shared.scan, chunk) ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                                         : duckdb::SourceResultType::FINISHED;
    }
    chunk.SetCardinality(1);
    chunk.SetValue(0, 0, duckdb::Value::BIGINT(shared.count));
    return duckdb::SourceResultType::FINISHED;
}

}  // namespace upwell
