#include "exec/execution.hpp"

#include <duckdb/planner/expression/bound_parameter_expression.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "exec/duckdb/lower.hpp"
#include "exec/operators.hpp"

namespace upwell {
namespace {

// Below this much work, waking another thread costs more than it saves.
constexpr double kFewestRowsToShare = 4096;
constexpr uint64_t kMostRowsToIndexOnce = 2048;

bool only_reads_table(const Node& node) {
    return node.is<Filter>() || node.is<Project>() ? only_reads_table(*node.inputs[0]) : node.is<Scan>();
}

// Whether the node has no rows if this input has none.
bool needs_rows_of(const Node& node, size_t input) {
    if (const auto* op = node.as<Aggregate>()) return !op->groups.empty();
    if (const auto* op = node.as<OuterJoin>()) return input == 0 && op->keeps == OuterJoin::Keeps::Left;
    return node.is<Join>() || (input == 0 && !node.is<Union>() && !node.is<Scan>());
}

}  // namespace

Execution::Execution(const Workplace& place, const Nodes& roots, std::map<std::string, Value> placeholders)
    : place_(place), placeholders_(std::move(placeholders)) {
    for (const auto& node : inputs_first(roots)) {
        for (const auto& input : node->inputs) readers_[input.get()]++;
    }
    for (const auto& root : roots) readers_[root.get()]++;
}

bool Execution::scans_instead(const Node& node) {
    const auto most = most_rows_to_probe_.find(&node);
    return most == most_rows_to_probe_.end() ? lacks_index(node) : materialize(node.inputs[0])->Count() > most->second;
}

// Without a cache, an index would be built for one use. A join that scans the files gives the same rows for less.
bool Execution::lacks_index(const Node& node) const {
    const auto* probe = node.as<Probe>();
    if (probe == nullptr || !place_.cache.is_off() || !can_scan_for(*probe)) return false;
    return place_.storage.rows(*node.inputs[1]->as<Scan>()->relation, Moment::Old)->live_rows() > kMostRowsToIndexOnce;
}

bool Execution::streams(const Node& node) {
    if ((node.scans && !node.follows_change) || scans_instead(node)) return false;
    return node.is<Filter>() || node.is<Project>() || node.is<Union>() || node.is<Probe>() || node.is<Changes>() ||
           node.is<OneRow>();
}

bool Execution::is_computed_apart(const Node& node) const {
    const auto is_ours = [&](idx_t loop) { return rounds_.contains(loop); };
    if (!std::ranges::all_of(node.open_loops, is_ours)) return false;
    if (node.follows_change || node.is<Constant>() || node.is<Work>()) return true;
    const auto readers = readers_.find(&node);
    return readers != readers_.end() && readers->second > 1 && node.scans && !only_reads_table(node);
}

bool Execution::is_known_empty(const NodePtr& node) {
    if (const auto known = results_.find(node); known != results_.end()) return known->second->Count() == 0;
    if (node->is<NoRows>()) return true;
    if (const auto* op = node->as<Changes>()) return place_.storage.changes(*op->relation).empty();
    if (!streams(*node) || readers_[node.get()] > 1) return is_computed_apart(*node) && materialize(node)->Count() == 0;
    if (node->is<Union>())
        return std::ranges::all_of(node->inputs, [&](const NodePtr& input) { return is_known_empty(input); });
    return !node->inputs.empty() && is_known_empty(node->inputs[0]);
}

void Execution::run(const NodePtr& node, const Outlet& outlet) {
    const bool is_kept =
        results_.contains(node) || (is_computed_apart(*node) && (readers_[node.get()] > 1 || !streams(*node)));
    if (!is_kept || node->is<Changes>()) return produce(node, outlet);
    feed(materialize(node), outlet);
}

Rows Execution::materialize(const NodePtr& node) {
    if (const auto* work = node->as<Work>()) return rounds_.at(work->id);
    if (const auto known = results_.find(node); known != results_.end()) return known->second;
    if (const auto* op = node->as<Note>()) {
        auto rows = materialize(node->inputs[0]);
        if (rows->Count() > 0) note(op->text);
        return rows;
    }
    auto rows = no_rows_of(place_.context, node->types());
    const auto outer_fan_out = std::exchange(fan_out_, 1);
    produce(node, collect_in(place_.context, rows));
    fan_out_ = outer_fan_out;
    return results_[node] = rows;
}

void Execution::produce(const NodePtr& node, const Outlet& outlet) {
    place_.activity.throw_if_cancelled();
    if (node->is<NoRows>()) return;
    const Profile::Span span(profile_, *node);
    const auto measured = profile_ != nullptr ? profile_->counting(*node, outlet) : outlet;
    if (node->is<Iterate>()) return iterate(node, measured);
    if (streams(*node)) return stream(node, measured);
    compute(node, measured);
}

void Execution::stream(const NodePtr& node, const Outlet& outlet) {
    if (node->is<Changes>()) return read_changes(*this, *node, outlet);
    if (node->is<OneRow>()) return give_one_row(outlet);
    if (node->is<Union>()) {
        for (const auto& input : node->inputs) run(input, outlet);
        return;
    }
    if (is_known_empty(node->inputs[0])) return;
    const auto* probe = node->as<Probe>();
    const auto stage = probe != nullptr ? probe_stage(*this, *node, outlet) : row_stage(*this, *node, outlet);
    const auto outer_fan_out = fan_out_;
    if (probe != nullptr) fan_out_ = 1 + fan_out_ * probe->fan_out;
    run(node->inputs[0], profile_ != nullptr ? profile_->timing(*node, stage) : stage);
    fan_out_ = outer_fan_out;
}

void Execution::compute(const NodePtr& node, const Outlet& outlet) {
    for (size_t i = 0; i < node->inputs.size(); i++) {
        const auto& input = node->inputs[i];
        if (needs_rows_of(*node, i) && is_computed_apart(*input) &&
            (is_known_empty(input) || materialize(input)->Count() == 0))
            return;
    }
    if (!node->inputs.empty() && is_computed_apart(*node->inputs[0])) {
        if (node->is<Aggregate>() && aggregate_few_rows(*this, *node, *materialize(node->inputs[0]), outlet)) return;
    }
    run_in_duckdb(*this, node, outlet);
}

void Execution::feed(const Rows& rows, const Outlet& outlet) {
    if (rows->Count() == 0) return;
    const auto threads =
        static_cast<double>(rows->Count()) * fan_out_ < kFewestRowsToShare ? 1 : thread_count(place_.context);
    // A few rows that each lead to many are dealt out in slices.
    const bool deals_slices = rows->ChunkCount() < 4 * threads;
    duckdb::ColumnDataParallelScanState shared;
    rows->InitializeScan(shared);
    run_tasks(place_.context, threads, [&](size_t thread) {
        const auto consumer = outlet();
        duckdb::DataChunk chunk;
        rows->InitializeScanChunk(chunk);
        duckdb::ColumnDataLocalScanState local;
        duckdb::ColumnDataScanState own;
        rows->InitializeScan(own);
        while (deals_slices ? rows->Scan(own, chunk) : rows->Scan(shared, local, chunk)) {
            place_.activity.throw_if_cancelled();
            if (deals_slices && threads > 1) {
                const auto first = chunk.size() * thread / threads;
                chunk.Slice(first, chunk.size() * (thread + 1) / threads - first);
            }
            if (chunk.size() > 0) consumer->push(chunk);
        }
        consumer->finish();
    });
}

void Execution::iterate(const NodePtr& node, const Outlet& outlet) {
    const auto& op = *node->as<Iterate>();
    const auto pending = make_agenda(place_.context, *node);
    pending->add(*materialize(node->inputs[0]));
    while (const auto round = pending->take()) {
        feed(round, outlet);
        rounds_[op.id] = round;
        pending->add(*materialize(node->inputs[1]));
        std::erase_if(results_, [&](const auto& result) { return result.first->open_loops.contains(op.id); });
        rounds_.erase(op.id);
    }
}

RowCounts Execution::apply(const NodePtr& apply) {
    if (const auto done = applied_.find(apply.get()); done != applied_.end()) return done->second;
    const Profile::Span span(profile_, *apply);
    const auto files = files_of(*apply->inputs[0]);
    if (is_known_empty(apply->inputs[1])) return applied_[apply.get()] = {};
    const auto change = materialize(apply->inputs[1]);
    const auto locations = materialize(apply->inputs[2]);
    const auto& relation = *apply->as<Apply>()->relation;
    return applied_[apply.get()] =
               write_change(place_.context, relation, *files, *change, *locations, place_.storage.edit(relation));
}

FileSetPtr Execution::files_of(const Node& scan) {
    const auto& op = *scan.as<Scan>();
    if (scan.inputs.empty()) return place_.storage.rows(*op.relation, op.moment);
    const auto& step = scan.inputs[0];
    if (const auto known = versions_.find(step.get()); known != versions_.end()) return known->second;
    const auto counts = apply(step);
    // A later change to the same state finds its rows in this version, so it cannot have come first.
    return versions_[step.get()] = counts.inserted + counts.deleted == 0 ? files_of(*step->inputs[0])
                                                                         : place_.storage.edit(*op.relation).current();
}

void Execution::note(const std::string& text) {
    const std::scoped_lock lock(notes_mutex_);
    notes_.insert(text);
}

Expr Execution::with_values(const Expr& expr) const {
    if (!has_placeholder(*expr)) return expr;
    return rewrite(*expr, [&](const duckdb::Expression& part) -> Expr {
        if (part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_PARAMETER) return nullptr;
        return constant(placeholders_.at(part.Cast<duckdb::BoundParameterExpression>().identifier));
    });
}

}  // namespace upwell
