#pragma once

#include <duckdb/execution/physical_operator.hpp>

#include "sql/lake/statement_edit.hpp"

namespace upwell {

// What the input is.
enum class WriteKind : uint8_t {
    Insert,  // the table's columns
    Update,  // the table's columns, and then the id of the row that they replace
    Delete,  // a row id
};

// The end of a pipeline that changes a table, and then the source of the count or of the rows for RETURNING.
class WriteOperator final : public duckdb::PhysicalOperator {
public:
    struct Options {
        WriteKind kind = WriteKind::Insert;
        std::shared_ptr<StatementEdit> edit;
        duckdb::vector<duckdb::LogicalType> row_types;
        bool returns_rows = false;
        bool keeps_order = false;
    };

    WriteOperator(duckdb::PhysicalPlan& plan, Options options);

    std::string GetName() const override;

    bool IsSink() const override { return true; }
    bool ParallelSink() const override { return !options_.keeps_order && !options_.returns_rows; }
    bool SinkOrderDependent() const override { return true; }
    duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(duckdb::ClientContext& context) const override;
    duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(duckdb::ExecutionContext& context) const override;
    duckdb::SinkResultType Sink(duckdb::ExecutionContext& context, duckdb::DataChunk& chunk,
                                duckdb::OperatorSinkInput& input) const override;
    duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& context,
                                          duckdb::OperatorSinkCombineInput& input) const override;
    duckdb::SinkFinalizeType Finalize(duckdb::Pipeline& pipeline, duckdb::Event& event, duckdb::ClientContext& context,
                                      duckdb::OperatorSinkFinalizeInput& input) const override;

    bool IsSource() const override { return true; }
    duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& context, duckdb::DataChunk& chunk,
                                             duckdb::OperatorSourceInput& input) const override;

private:
    Options options_;
};

}  // namespace upwell
