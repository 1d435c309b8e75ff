// Where streams start and end, and the operators that take one row at a time.
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/buffer_manager.hpp>

#include "base/selection.hpp"
#include "base/tasks.hpp"
#include "exec/operators.hpp"
#include "exec/sound_try.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;

class FilterStage : public Stage {
public:
    FilterStage(duckdb::ClientContext& context, const Node& node, Exprs conditions, Outlet outlet)
        : Stage(std::move(outlet)), select_(context, std::move(conditions)) {
        passed_.InitializeEmpty(node.types());
    }

    void push(DataChunk& chunk) override {
        const auto count = select_(chunk);
        if (count == chunk.size()) return emit(chunk);
        passed_.Slice(chunk, select_.passing(), count);
        emit(passed_);
    }

private:
    Selector select_;
    DataChunk passed_;
};

class ProjectStage : public Stage {
public:
    ProjectStage(duckdb::ClientContext& context, Exprs values, Outlet outlet)
        : Stage(std::move(outlet)), evaluate_(context, std::move(values)) {}

    void push(DataChunk& chunk) override { emit(evaluate_(chunk)); }

private:
    Evaluator evaluate_;
};

class Collector : public Consumer {
public:
    Collector(duckdb::ClientContext& context, Rows all, std::shared_ptr<std::mutex> mutex)
        : context_(context), all_(std::move(all)), mutex_(std::move(mutex)) {}

    void push(DataChunk& chunk) override {
        if (!own_) {
            own_ = no_rows_of(context_, chunk.GetTypes());
            own_->InitializeAppend(state_);
        }
        // Appending may flatten the chunk, which is not ours.
        DataChunk alias;
        alias.InitializeEmpty(own_->Types());
        alias.Reference(chunk);
        own_->Append(state_, alias);
    }

    void finish() override {
        const std::scoped_lock lock(*mutex_);
        if (own_) all_->Combine(*own_);
    }

private:
    duckdb::ClientContext& context_;
    Rows all_;
    std::shared_ptr<std::mutex> mutex_;
    Rows own_;
    duckdb::ColumnDataAppendState state_;
};

// Some of the rows of one FileChange.
struct Stretch {
    uint32_t file = 0;
    uint32_t first_row = 0;
    uint64_t count = 0;
};

}  // namespace

size_t thread_count(duckdb::ClientContext& context) {
    return duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads();
}

Expr NarrowedExprs::add(const Expr& expr) {
    if (!expr) return nullptr;
    return rewrite(*expr, [&](const duckdb::Expression& part) -> Expr {
        if (part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF) return nullptr;
        const auto position = *columns_of(part).begin();
        if (std::ranges::find(columns_, position) == columns_.end()) columns_.push_back(position);
        return column(std::ranges::find(columns_, position) - columns_.begin(), part.return_type);
    });
}

Exprs NarrowedExprs::add(const Exprs& exprs) {
    return mapped(exprs, [&](const Expr& expr) { return add(expr); });
}

Evaluator::Evaluator(duckdb::ClientContext& context, Exprs exprs) : exprs_(std::move(exprs)), executor_(context) {
    duckdb::vector<bool> needs_room;
    for (auto& expr : exprs_) {
        expr = with_sound_try(expr);
        executor_.AddExpression(*expr);
        needs_room.push_back(!as_column(expr));
    }
    if (!exprs_.empty()) result_.Initialize(context, types_of(exprs_), needs_room);
}

DataChunk& Evaluator::operator()(DataChunk& input) {
    result_.Reset();
    if (!exprs_.empty()) executor_.Execute(input, result_);
    result_.SetCardinality(input);
    return result_;
}

Selector::Selector(duckdb::ClientContext& context, Exprs conditions) : conditions_(std::move(conditions)) {
    for (auto& condition : conditions_) {
        condition = with_sound_try(condition);
        executors_.push_back(std::make_unique<duckdb::ExpressionExecutor>(context, *condition));
    }
}

idx_t Selector::operator()(DataChunk& input) {
    auto count = input.size();
    for (size_t i = 0; i < executors_.size() && count > 0; i++) {
        duckdb::SelectionVector passed(count);
        const auto before = count;
        count = executors_[i]->SelectExpression(input, passed, before == input.size() ? nullptr : &passing_, before);
        if (count == before) continue;
        put_in_order(passed, count);
        passing_.Initialize(passed);
    }
    return count;
}

Outlet row_stage(Execution& execution, const Node& node, Outlet outlet) {
    const auto* filter = node.as<Filter>();
    auto exprs = mapped(filter != nullptr ? filter->conditions : node.as<Project>()->values,
                        [&](const Expr& expr) { return execution.with_values(expr); });
    return [&context = execution.place().context, &node, exprs = std::move(exprs),
            outlet = std::move(outlet)]() -> ConsumerPtr {
        if (node.is<Filter>()) return std::make_unique<FilterStage>(context, node, exprs, outlet);
        return std::make_unique<ProjectStage>(context, exprs, outlet);
    };
}

void give_one_row(const Outlet& outlet) {
    DataChunk chunk;
    chunk.data.emplace_back(Value::BOOLEAN(true));
    chunk.SetCardinality(1);
    const auto consumer = outlet();
    consumer->push(chunk);
    consumer->finish();
}

void read_changes(Execution& execution, const Node& node, const Outlet& outlet) {
    const auto& op = *node.as<Changes>();
    const auto& place = execution.place();
    const auto& changes = place.storage.changes(*op.relation);
    auto files = std::make_shared<FileSet>(*place.storage.rows(*op.relation, Moment::New));
    files->files = mapped(changes, [](const FileChange& change) { return change.file; });

    // Each batch is one chunk, which may hold rows of many files.
    std::vector<std::vector<Stretch>> batches;
    uint64_t total = 0;
    for (uint32_t file = 0; file < changes.size(); file++) {
        const auto count = changes[file].rows.cardinality();
        for (uint64_t done = 0; done < count;) {
            if (total % STANDARD_VECTOR_SIZE == 0) batches.emplace_back();
            Stretch stretch{file, 0,
                            std::min<uint64_t>(count - done, STANDARD_VECTOR_SIZE - total % STANDARD_VECTOR_SIZE)};
            changes[file].rows.select(done, &stretch.first_row);
            batches.back().push_back(stretch);
            done += stretch.count;
            total += stretch.count;
        }
    }
    execution.count_read(total);

    std::atomic<size_t> taken = 0;
    // From both ends, so that one thread has work while another decodes a new file.
    std::array<std::atomic<size_t>, 2> taken_at_end{};
    run_tasks(place.context, std::min((batches.size() + 1) / 2, thread_count(place.context)), [&](size_t thread) {
        RowReader reader(place.context, place.cache, files, op.columns);
        const auto consumer = outlet();
        DataChunk chunk;
        chunk.InitializeEmpty(node.types());
        duckdb::Vector weights(LogicalType::BIGINT);
        std::vector<RowRef> rows;
        while (taken++ < batches.size()) {
            const auto batch = thread % 2 == 0 ? taken_at_end[0]++ : batches.size() - ++taken_at_end[1];
            place.activity.throw_if_cancelled();
            rows.clear();
            for (const auto& [file, first_row, count] : batches[batch]) {
                std::fill_n(duckdb::FlatVector::GetData<int64_t>(weights) + rows.size(), count, changes[file].weight);
                auto row = changes[file].rows.begin();
                row.move_equalorlarger(first_row);
                for (uint64_t i = 0; i < count; i++, ++row) rows.push_back({file, *row});
            }
            auto& values = reader.read(rows);
            for (idx_t i = 0; i < values.ColumnCount(); i++) chunk.data[i].Reference(values.data[i]);
            chunk.data.back().Reference(weights);
            chunk.SetCardinality(rows.size());
            consumer->push(chunk);
        }
        consumer->finish();
    });
}

Rows no_rows_of(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types) {
    return std::make_shared<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(context), types);
}

Outlet collect_in(duckdb::ClientContext& context, Rows rows) {
    return [&context, rows = std::move(rows), mutex = std::make_shared<std::mutex>()] {
        return std::make_unique<Collector>(context, rows, mutex);
    };
}

}  // namespace upwell
