#include <duckdb/execution/aggregate_hashtable.hpp>

#include "exec/operators.hpp"

namespace upwell {
namespace {

void append_selected(duckdb::DataChunk& chunk, const duckdb::SelectionVector& rows, idx_t count,
                     duckdb::ColumnDataCollection& target) {
    duckdb::DataChunk selected;
    selected.InitializeEmpty(target.Types());
    selected.Slice(chunk, rows, count);
    target.Append(selected);
}

class DistinctAgenda : public Agenda {
public:
    DistinctAgenda(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types)
        : context_(context), seen_(context, duckdb::BufferAllocator::Get(context), types) {}

    void add(duckdb::ColumnDataCollection& rows) override {
        duckdb::Vector addresses(LogicalType::POINTER);
        duckdb::SelectionVector unseen(STANDARD_VECTOR_SIZE);
        for (auto& chunk : rows.Chunks()) {
            const auto count = seen_.FindOrCreateGroups(chunk, addresses, unseen);
            if (count == 0) continue;
            if (!next_) next_ = no_rows_of(context_, rows.Types());
            append_selected(chunk, unseen, count, *next_);
        }
    }

    Rows take() override { return std::exchange(next_, nullptr); }

private:
    duckdb::ClientContext& context_;
    duckdb::GroupedAggregateHashTable seen_;
    Rows next_;
};

class LevelAgenda : public Agenda {
public:
    LevelAgenda(duckdb::ClientContext& context, idx_t level_column) : context_(context), level_column_(level_column) {}

    void add(duckdb::ColumnDataCollection& rows) override {
        for (auto& chunk : rows.Chunks()) {
            std::map<int64_t, std::vector<duckdb::sel_t>> by_level;
            const auto* levels = duckdb::FlatVector::GetData<int64_t>(chunk.data[level_column_]);
            for (duckdb::sel_t row = 0; row < chunk.size(); row++) by_level[levels[row]].push_back(row);
            for (auto& [level, positions] : by_level) {
                auto& pending = levels_[level];
                if (!pending) pending = no_rows_of(context_, rows.Types());
                append_selected(chunk, duckdb::SelectionVector(positions.data()), positions.size(), *pending);
            }
        }
    }

    Rows take() override { return levels_.empty() ? nullptr : levels_.extract(levels_.begin()).mapped(); }

private:
    duckdb::ClientContext& context_;
    idx_t level_column_;
    std::map<int64_t, Rows> levels_;
};

}  // namespace

std::unique_ptr<Agenda> make_agenda(duckdb::ClientContext& context, const Node& iterate) {
    if (const auto level = iterate.as<Iterate>()->level) return std::make_unique<LevelAgenda>(context, *level);
    return std::make_unique<DistinctAgenda>(context, iterate.types());
}

}  // namespace upwell
