// The probe operator: joins a stream of rows to stored rows through an index.
#include "base/error.hpp"
#include "base/selection.hpp"
#include "exec/operators.hpp"
#include "exec/sound_try.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::FlatVector;
using duckdb::SelectionVector;
using duckdb::Vector;
using Output = Probe::Output;

constexpr size_t kBatch = STANDARD_VECTOR_SIZE;
constexpr uint64_t kFewestRowsToNote = 10'000;
constexpr uint64_t kFewestMatchesToNote = 100;

// What all threads share.
struct ProbePlan {
    ProbePlan(Execution& owner, const Node& probe_node) : execution(owner), node(probe_node), op(*node.as<Probe>()) {
        const auto& place = execution.place();
        index =
            open_index(place.context, place.cache, execution.files_of(*node.inputs[1]), index_of(op, place.settings));
        stored_rows = index->files->live_rows();
        for (const auto& key : op.keys) keys.push_back(execution.with_values(key.value));
        const auto or_else = [&](const Expr& expr, const Value& otherwise) {
            return expr ? execution.with_values(expr) : constant(otherwise);
        };
        limits = {or_else(op.limit, Value::BIGINT(op.output == Output::Whether ? 1 : INT64_MAX))};
        for (const auto& bound : op.order ? Exprs{op.lower.value, op.upper.value, op.least_reach} : Exprs{})
            limits.push_back(or_else(bound, Value::BLOB_RAW("")));
        filter = filter_columns.add(op.filter);
        // An ordered index holds whole keys. A hashed one does not, so what it finds is checked.
        for (const auto& key : op.order ? std::vector<Probe::Key>{} : op.keys)
            found_keys.push_back(key_columns.add(key.indexed));
    }

    // A plan cannot tell that a few rows will lead to a whole table, as when they touch every group.
    void count(uint64_t asked, uint64_t read) {
        execution.count_read(read);
        const auto askers = rows_asking += asked;
        const auto total = rows_read += read;
        if (total >= kFewestRowsToNote && total >= stored_rows * 9 / 10 && total >= kFewestMatchesToNote * askers &&
            !is_noted.exchange(true)) {
            execution.note("the changed rows bear on nearly all of " + node.inputs[1]->as<Scan>()->relation->name);
        }
    }

    Execution& execution;
    const Node& node;
    const Probe& op;
    IndexPtr index;
    Exprs keys;
    // The most matches, and for an ordered index the two bounds and the least reach.
    Exprs limits;
    NarrowedExprs filter_columns;
    Exprs filter;
    NarrowedExprs key_columns;
    Exprs found_keys;

private:
    uint64_t stored_rows = 0;
    std::atomic<uint64_t> rows_asking = 0;
    std::atomic<uint64_t> rows_read = 0;
    std::atomic<bool> is_noted = false;
};

class ProbeStage : public Stage {
public:
    ProbeStage(std::shared_ptr<ProbePlan> plan, Outlet outlet)
        : Stage(std::move(outlet)),
          plan_(std::move(plan)),
          op_(plan_->op),
          place_(plan_->execution.place()),
          keys_of_(place_.context, plan_->keys),
          limits_of_(place_.context, plan_->limits),
          passes_filter_(place_.context, plan_->filter),
          found_keys_of_(place_.context, plan_->found_keys),
          filter_reader_(reader(plan_->filter_columns.columns())),
          key_reader_(reader(plan_->key_columns.columns())),
          output_reader_(reader(op_.columns)),
          hashed_(plan_->index),
          ordered_(plan_->index, op_.direction) {
        output_.InitializeEmpty(plan_->node.types());
    }

    void push(DataChunk& left) override {
        auto& keys = keys_of_(left);
        auto& limits = limits_of_(left);
        limits.Flatten();
        start(keys, limits);
        plan_->count(left.size(), 0);
        while (!asking_.empty()) {
            place_.activity.throw_if_cancelled();
            find_candidates(limits);
            plan_->count(0, rows_.size());
            check_candidates(keys);
            for (const auto asker : askers_) {
                wanted_[asker]--;
                found_[asker] = 1;
            }
            if (op_.output != Output::Whether && !rows_.empty()) emit_matches(left);
            // One that reached its limit with rows that then failed the check goes on.
            std::erase_if(paused_, [&](uint32_t asker) { return wanted_[asker] == 0; });
            asking_.insert(asking_.begin(), paused_.begin(), paused_.end());
        }
        if (op_.output == Output::Whether) emit_whether(left);
        if (op_.output == Output::MatchesOrNulls) emit_padded(left);
    }

private:
    RowReader reader(const Positions& columns) const {
        return {place_.context, place_.cache, plan_->index->files, columns};
    }

    void start(DataChunk& keys, DataChunk& limits) {
        const auto count = limits.size();
        const auto* most = FlatVector::GetData<int64_t>(limits.data[0]);
        wanted_.assign(most, most + count);
        found_.assign(count, 0);
        const auto exclude_nulls = [&](Vector& vector) {
            duckdb::UnifiedVectorFormat format;
            vector.ToUnifiedFormat(count, format);
            for (idx_t row = 0; row < count && !format.validity.AllValid(); row++) {
                if (!format.validity.RowIsValid(format.sel->get_index(row))) wanted_[row] = 0;
            }
        };
        for (size_t i = 0; i < op_.keys.size(); i++) {
            if (!op_.keys[i].null_matches) exclude_nulls(keys.data[i]);
        }
        std::ranges::for_each(limits.data, exclude_nulls);
        if (op_.order) {
            ordered_.start(keys);
        } else {
            hashed_.start(keys);
        }
        asking_.resize(count);
        size_t askers = 0;
        for (auto row = static_cast<uint32_t>(count); row-- > 0;) {
            asking_[askers] = row;
            askers += wanted_[row] > 0 && (op_.order || hashed_.may_find(row)) ? 1 : 0;
        }
        asking_.resize(askers);
        sought_ = std::nullopt;
    }

    void seek(uint32_t asker, DataChunk& limits) {
        const auto bound = [&](idx_t at, const Probe::Bound& end) -> OrderedCursor::Bound {
            const auto& bytes = FlatVector::GetData<duckdb::string_t>(limits.data[at])[asker];
            return {{bytes.GetData(), bytes.GetSize()}, end.inclusive};
        };
        ordered_.seek(asker, bound(1, op_.lower), bound(2, op_.upper), bound(3, {}).bytes);
        sought_ = asker;
        RowRef skipped;
        idx_t count = 0;
        while (count < op_.skip && ordered_.next({&skipped, 1}) == 1) count++;
        plan_->count(0, count);
    }

    // Fills a batch from the askers at the back.
    void find_candidates(DataChunk& limits) {
        rows_.resize(std::min(kBatch, 2 * rows_.capacity() + asking_.size() + 64));
        askers_.clear();
        paused_.clear();
        while (!asking_.empty() && askers_.size() < rows_.size()) {
            const auto asker = asking_.back();
            const auto room = std::span(rows_).subspan(askers_.size());
            const auto asked = room.first(std::min<size_t>(room.size(), wanted_[asker]));
            if (op_.order && sought_ != asker) seek(asker, limits);
            const auto count = op_.order ? ordered_.next(asked) : hashed_.next(asker, asked);
            for (size_t i = 0; i < count; i++) askers_.push_back(asker);
            const bool is_at_limit = static_cast<int64_t>(count) == wanted_[asker];
            if (is_at_limit && !op_.order) paused_.push_back(asker);
            if (is_at_limit || count < asked.size()) asking_.pop_back();
        }
        rows_.resize(askers_.size());
    }

    void keep(const SelectionVector& passing, idx_t count) {
        if (count == rows_.size()) return;
        for (idx_t i = 0; i < count; i++) {
            rows_[i] = rows_[passing.get_index(i)];
            askers_[i] = askers_[passing.get_index(i)];
        }
        rows_.resize(count);
        askers_.resize(count);
    }

    SelectionVector askers() const {
        SelectionVector selection(askers_.size());
        std::ranges::copy(askers_, selection.data());
        return selection;
    }

    void check_candidates(DataChunk& keys) {
        if (!rows_.empty() && !op_.filter.empty()) {
            const auto count = passes_filter_(filter_reader_.read(rows_));
            keep(passes_filter_.passing(), count);
        }
        if (rows_.empty() || plan_->found_keys.empty()) return;
        auto& found = found_keys_of_(key_reader_.read(rows_));
        for (idx_t i = 0; i < found.ColumnCount() && !rows_.empty(); i++) {
            Vector asked(keys.data[i], askers(), rows_.size());
            SelectionVector equal(rows_.size());
            SelectionVector unequal(rows_.size());
            const auto count = duckdb::VectorOperations::NotDistinctFrom(asked, found.data[i], nullptr, rows_.size(),
                                                                         &equal, &unequal);
            if (count == rows_.size()) continue;
            put_in_order(equal, count);
            found.Slice(equal, count);
            keep(equal, count);
        }
    }

    // Gives the rows of `left` that are in `askers_`. The probe's own columns are already set.
    void emit_for_askers(DataChunk& left) {
        output_.Slice(left, askers(), askers_.size());
        emit(output_);
    }

    void emit_matches(DataChunk& left) {
        auto& values = output_reader_.read(rows_);
        for (idx_t i = 0; i < values.ColumnCount(); i++) output_.data[left.ColumnCount() + i].Reference(values.data[i]);
        if (op_.output == Output::MatchesOrNulls) output_.data.back().Reference(Value::BOOLEAN(true));
        if (op_.output == Output::Location) {
            Vector locations(LogicalType::BIGINT, rows_.size());
            std::ranges::transform(rows_, FlatVector::GetData<int64_t>(locations), location_of);
            output_.data.back().Reference(locations);
        }
        emit_for_askers(left);
    }

    void emit_padded(DataChunk& left) {
        askers_.clear();
        for (uint32_t row = 0; row < left.size(); row++) {
            if (found_[row] == 0) askers_.push_back(row);
        }
        if (askers_.empty()) return;
        for (auto i = left.ColumnCount(); i < output_.ColumnCount(); i++)
            output_.data[i].Reference(Value(output_.data[i].GetType()));
        output_.data.back().Reference(Value::BOOLEAN(false));
        emit_for_askers(left);
    }

    void emit_whether(DataChunk& left) {
        for (idx_t i = 0; i < left.ColumnCount(); i++) output_.data[i].Reference(left.data[i]);
        Vector answers(LogicalType::BOOLEAN, left.size());
        std::ranges::copy(found_, FlatVector::GetData<bool>(answers));
        output_.data.back().Reference(answers);
        output_.SetCardinality(left);
        emit(output_);
    }

    std::shared_ptr<ProbePlan> plan_;
    const Probe& op_;
    const Workplace& place_;
    Evaluator keys_of_;
    Evaluator limits_of_;
    Selector passes_filter_;
    Evaluator found_keys_of_;
    RowReader filter_reader_;
    RowReader key_reader_;
    RowReader output_reader_;
    HashCursor hashed_;
    OrderedCursor ordered_;
    DataChunk output_;

    // For each left row: how many more matches it may have, and whether it has had one.
    std::vector<int64_t> wanted_;
    std::vector<uint8_t> found_;
    // The left rows whose search is not over, the next last; those at their limit; and the ordered cursor's.
    std::vector<uint32_t> asking_;
    std::vector<uint32_t> paused_;
    std::optional<uint32_t> sought_;
    // The candidates, and the left row of each.
    std::vector<RowRef> rows_;
    std::vector<uint32_t> askers_;
};

}  // namespace

IndexDefinition index_of(const Probe& probe, const std::string& settings) {
    NarrowedExprs narrowed;
    IndexDefinition definition;
    const auto add = [&](const Expr& original) {
        const auto expr = narrowed.add(original);
        definition.identity += (expr ? signature(*expr) : "") + ";";
        if (expr && !as_column(expr)) definition.identity += settings;
        return with_sound_try(expr);
    };
    for (const auto& key : probe.keys) definition.keys.push_back(add(key.indexed));
    definition.order = add(probe.order);
    definition.reach = add(probe.reach);
    definition.only = add(probe.only.empty() ? nullptr : all_of(probe.only));
    definition.columns = narrowed.columns();
    return definition;
}

Positions columns_read_by(const Probe& probe, const IndexDefinition& index) {
    auto columns = columns_of(*all_of(probe.filter));
    columns.insert(probe.columns.begin(), probe.columns.end());
    columns.insert(index.columns.begin(), index.columns.end());
    return {columns.begin(), columns.end()};
}

bool can_scan_for(const Probe& probe) { return !probe.order && !probe.limit && !probe.keys.empty(); }

Outlet probe_stage(Execution& execution, const Node& node, Outlet outlet) {
    return [plan = std::make_shared<ProbePlan>(execution, node), outlet = std::move(outlet)] {
        return std::make_unique<ProbeStage>(plan, outlet);
    };
}

}  // namespace upwell
