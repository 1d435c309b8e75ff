#include "table/sorter.hpp"

#include <duckdb/common/sorting/sort.hpp>
#include <duckdb/execution/physical_operator_states.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/parallel/thread_context.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <numeric>

#include "base/sort_keys.hpp"
#include "base/tasks.hpp"

namespace upwell {

using duckdb::DataChunk;
using duckdb::idx_t;

// DuckDB's sort. It looks up functions, which takes a transaction, and a commit runs after its own has ended.
struct Sorter::Large {
    Large(duckdb::DatabaseInstance& database, const duckdb::vector<duckdb::LogicalType>& types)
        : connection(database), thread(*connection.context), execution(*connection.context, thread, nullptr) {
        auto& context = *connection.context;
        duckdb::vector<duckdb::BoundOrderByNode> order;
        order.emplace_back(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST,
                           duckdb::make_uniq<duckdb::BoundReferenceExpression>(types.back(), types.size() - 1));
        context.transaction.SetAutoCommit(false);
        sort = std::make_unique<duckdb::Sort>(context, order, types, duckdb::vector<idx_t>());
        shared = sort->GetGlobalSinkState(context);
        own = sort->GetLocalSinkState(execution);
    }

    void add(DataChunk& rows) {
        duckdb::OperatorSinkInput input{*shared, *own, interrupt};
        sort->Sink(execution, rows, input);
    }

    void finish(DataChunk& chunk, const std::function<void(DataChunk&)>& consume) {
        duckdb::OperatorSinkCombineInput combine{*shared, *own, interrupt};
        sort->Combine(execution, combine);
        duckdb::OperatorSinkFinalizeInput finalize{*shared, interrupt};
        sort->Finalize(execution.client, finalize);
        const auto source = sort->GetGlobalSourceState(execution.client, *shared);
        const auto reader = sort->GetLocalSourceState(execution, *source);
        duckdb::OperatorSourceInput input{*source, *reader, interrupt};
        for (auto state = duckdb::SourceResultType::HAVE_MORE_OUTPUT; state != duckdb::SourceResultType::FINISHED;) {
            chunk.Reset();
            state = sort->GetData(execution, chunk, input);
            if (chunk.size() > 0) consume(chunk);
        }
    }

    duckdb::Connection connection;
    duckdb::ThreadContext thread;
    duckdb::ExecutionContext execution;
    duckdb::InterruptState interrupt;
    std::unique_ptr<duckdb::Sort> sort;
    duckdb::unique_ptr<duckdb::GlobalSinkState> shared;
    duckdb::unique_ptr<duckdb::LocalSinkState> own;
};

Sorter::Sorter(duckdb::ClientContext& context, duckdb::vector<duckdb::LogicalType> types)
    : context_(context), types_(std::move(types)) {
    types_.emplace_back(duckdb::LogicalType::BLOB);
    few_.Initialize(context, types_);
}

Sorter::~Sorter() = default;

void Sorter::add(DataChunk& rows, const std::function<void(idx_t, std::string&)>& key_of) {
    throw_if_interrupted(context_);
    DataChunk keyed;
    for (auto& column : rows.data) keyed.data.emplace_back(column);
    auto& keys = keyed.data.emplace_back(duckdb::LogicalType::BLOB);
    keyed.SetCardinality(rows);
    std::string key;
    for (idx_t row = 0; row < rows.size(); ++row) {
        key.clear();
        key_of(row, key);
        duckdb::FlatVector::GetData<duckdb::string_t>(keys)[row] = duckdb::StringVector::AddStringOrBlob(keys, key);
    }
    if (!large_ && few_.size() + rows.size() <= few_.GetCapacity()) return few_.Append(keyed);
    if (!large_) {
        large_ = std::make_unique<Large>(*context_.db, types_);
        large_->add(few_);
    }
    large_->add(keyed);
}

void Sorter::finish(const std::function<void(DataChunk&)>& consume) {
    const auto pass = [&](DataChunk& chunk) {
        throw_if_interrupted(context_);
        chunk.Flatten();
        consume(chunk);
    };
    if (large_) return large_->finish(few_, pass);
    if (few_.size() == 0) return;
    duckdb::SelectionVector order(few_.size());
    const std::span rows(order.data(), few_.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](idx_t row) { return SortKeys::bytes_at(few_.data.back(), row); });
    few_.Slice(order, few_.size());
    pass(few_);
}

}  // namespace upwell
