#include "refresh/job.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "exec/duckdb/query.hpp"
#include "plan/build.hpp"
#include "refresh/rewritten_rows.hpp"

namespace upwell {
namespace {

// The plan's names are only for EXPLAIN, and need not be unique.
Schema stored_schema(const Relation& state) {
    Schema schema;
    for (const auto& column : state.schema) schema.push_back({fmt::format("c{}", schema.size()), column.type});
    return schema;
}

RelationPtr view_relation(const TableDefinition& table) {
    return std::make_shared<Relation>(Relation::Kind::View, "view", "view", table.schema);
}

Value first_partition_value(const DataFile& file, const TableDefinition& table) {
    return partition_of(file, table.schema, table.partition_columns).values.front();
}

uint64_t rows_of(const SourceRanges& sources) {
    uint64_t rows = 0;
    for (const auto& [id, source] : sources) rows += source.after->rows->live_rows();
    return rows;
}

}  // namespace

Job::Job(Workshop& workshop, const Caller& caller, CompiledView& compiled, const SourceRanges& sources,
         SnapshotPtr view, Clocks clocks, const TrackRecord& track)
    : compiled_(compiled),
      sources_(sources),
      view_(std::move(view)),
      clocks_(clocks),
      shift_(compiled.worker(), caller, clocks.after_micros),
      place_{compiled.worker().context(), workshop.cache(), *this, caller.activity, compiled.worker().settings()},
      costs_(track, rows_of(sources)) {
    for (const auto& source : compiled_.sources()) {
        const auto& range = sources_.at(source.id);
        if (!range.lease) leases_.push_back(source.table->require_hold(range.after->version));
        Pins::of(place_.context).pin(source.table, range.after);
    }
}

std::unique_ptr<Execution> Job::execution(const Nodes& roots) const {
    const auto time = [](int64_t micros) { return Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(micros)); };
    return std::make_unique<Execution>(
        place_, roots,
        std::map<std::string, Value>{{kOldNow, time(clocks_.before_micros)}, {kNewNow, time(clocks_.after_micros)}});
}

FileSetPtr Job::rows(const Relation& relation, Moment moment) {
    if (relation.kind == Relation::Kind::Source) {
        const auto& range = sources_.at(relation.id);
        return (moment == Moment::Old && range.before ? range.before : range.after)->rows;
    }
    if (const auto filled = filled_.find(relation.id); filled != filled_.end()) return filled->second;
    if (view_ && relation.kind == Relation::Kind::View) return view_->rows;
    if (view_ && view_->states.contains(relation.id)) return view_->states.at(relation.id);
    return std::make_shared<FileSet>(relation.id, stored_schema(relation));
}

RowsEdit& Job::edit(const Relation& relation) {
    return relation.kind == Relation::Kind::View ? write_->rows() : write_->state(relation.id, stored_schema(relation));
}

void Job::check_uses() const {
    for (const auto& [key, use] : Pins::of(place_.context).uses()) {
        if (std::ranges::find(compiled_.objects(), use.object) == compiled_.objects().end()) {
            raise_fault(Fault::Conflict, fmt::format("{} was replaced during the refresh", key.name.text()));
        }
    }
}

uint64_t Job::run_query(const std::string& sql, const duckdb::vector<LogicalType>& types, const Outlet& outlet) {
    BoundQuery query(place_.context, sql);
    check_uses();
    return run_whole_query(place_.context, query.release(), types, outlet);
}

uint64_t Job::fill(const Outlet& view_rows) {
    if (!compiled_.keeps_states()) return run_query(view_rows);
    const auto& plan = *compiled_.plan();
    const auto run = execution(mapped(concat(plan.states, {plan.view}), [](const Fill& fill) { return fill.rows; }));
    std::atomic<uint64_t> count = 0;
    for (const auto& [relation, rows] : plan.states) {
        run->run(rows, append_to(edit(*relation), count));
        filled_[relation->id] = edit(*relation).current();
    }
    run->run(plan.view.rows, view_rows);
    return run->rows_read();
}

RowCounts Job::write_difference(const RelationPtr& view, const Rows& rows) {
    const auto fresh = make_node(Work{SIZE_MAX}, {}, scan(view, Moment::Old)->fields);
    const auto apply = apply_difference(Functions(place_.context), view, fresh);
    const auto run = execution({apply});
    run->provide(SIZE_MAX, rows);
    // Where most rows differ, finding each would cost more than it saves anyone.
    if (run->materialize(apply->inputs[1])->Count() <= rows->Count()) return run->apply(apply);
    write_->rows().reset();
    std::atomic<uint64_t> inserted = 0;
    run->run(fresh, append_to(write_->rows(), inserted));
    return {inserted, view_->rows->live_rows()};
}

void Job::recompute(ViewWrite& write, OldRows old_rows, RefreshRecord& record) {
    const Stopwatch stopwatch;
    write_ = &write;
    const auto& table = compiled_.table();
    const auto view = view_relation(table);
    if (view_) {
        for (const auto& [name, state] : view_->states) write.drop_state(name);
    }
    if (old_rows == OldRows::Keep) {
        const auto rows = no_rows_of(place_.context, column_types(table.schema));
        record.rows_read = fill(collect_in(place_.context, rows));
        const auto counts = write_difference(view, rows);
        record.rows_inserted = counts.inserted;
        record.rows_deleted = counts.deleted;
    } else {
        write.rows().reset();
        std::atomic<uint64_t> inserted = 0;
        record.rows_read = fill(append_to(write.rows(), inserted));
        record.rows_inserted = inserted;
        record.rows_deleted = view_ ? view_->rows->live_rows() : 0;
    }
    check_keys();
    costs_.learn_from_recompute(stopwatch.ms());
    set_position(write);
}

void Job::check_keys() {
    const auto& key = compiled_.table().primary_key;
    if (key.empty()) return;
    const auto view = view_relation(compiled_.table());
    filled_[view->id] = write_->rows().current();
    const auto bad_keys = bad_keys_of(Functions(place_.context), scan(view, Moment::Old), key);
    refuse_bad_keys(*execution({bad_keys}), bad_keys);
}

void Job::recompute_partitions(ViewWrite& write, const PartitionSet& chosen, const PartitionSet& stale,
                               RefreshRecord& record) {
    write_ = &write;
    const auto& table = compiled_.table();
    for (const auto& [name, state] : view_->states) write.drop_state(name);
    auto kept = view_->rows->files;
    std::erase_if(kept, [&](const DataFilePtr& file) { return chosen.contains(first_partition_value(*file, table)); });
    record.rows_deleted = view_->rows->live_rows() - live_rows(kept);
    write.rows().reset(std::move(kept));
    std::atomic<uint64_t> inserted = 0;
    const auto condition = chosen.condition(table.schema[table.partition_columns.front()]);
    record.rows_read = run_query(restricted_query(compiled_.definition().query, table.schema, condition),
                                 column_types(table.schema), append_to(write.rows(), inserted));
    record.rows_inserted = inserted;
    check_keys();
    set_position(write, stale);
}

PartitionSet Job::all_partitions() {
    const auto& table = compiled_.table();
    const auto& column = table.schema[table.partition_columns.front()];
    const auto values = no_rows_of(place_.context, {column.type});
    run_query(fmt::format("SELECT DISTINCT {} FROM ({})", PartitionSet::operand(column),
                          restricted_query(compiled_.definition().query, table.schema, "true")),
              {column.type}, collect_in(place_.context, values));
    PartitionSet all;
    for (const auto& row : values->GetRows()) all.values.insert(PartitionSet::text_of(row.GetValue(0)));
    for (const auto& file : view_->rows->files)
        all.values.insert(PartitionSet::text_of(first_partition_value(*file, table)));
    return all;
}

std::vector<FileChange> Job::sifted_changes(const Source& source) const {
    const auto& range = sources_.at(source.id);
    if (compiled_.definition().policy == Policy::Auto && !costs_.is_worth_sifting(rows_to_sift(range.changes)))
        return range.changes;
    return without_rewritten_rows(place_.context, range.after->rows->schema,
                                  {source.used_columns.begin(), source.used_columns.end()}, range.changes);
}

Estimates Job::weigh_changes(StrayPairs stray_pairs, Profile* profile) {
    change_plan_ = &compiled_.change_plan(place_, stray_pairs);
    since_planned_ = {};
    change_run_ = execution(change_plan_->roots());
    if (profile != nullptr) change_run_->record_in(*profile);
    uint64_t changed_rows = 0;
    for (const auto& [id, source] : sources_) {
        for (const auto& change : source.changes) changed_rows += change.rows.cardinality();
    }
    return costs_.weigh(*change_run_, change_plan_->roots(), changed_rows);
}

bool Job::apply_changes(ViewWrite& write, RefreshRecord& record) {
    write_ = &write;
    const auto& plan = *change_plan_;
    const auto run = std::move(change_run_);
    bool has_changed = std::ranges::any_of(sources_, [](const auto& source) { return !source.second.changes.empty(); });
    RowCounts counts;
    for (const auto& apply : plan.view ? concat(plan.states, {plan.view}) : plan.states) {
        counts = run->apply(apply);
        has_changed |= counts.inserted + counts.deleted > 0;
    }
    if (plan.bad_keys) refuse_bad_keys(*run, plan.bad_keys);
    record.rows_inserted = plan.view ? counts.inserted : 0;
    record.rows_deleted = plan.view ? counts.deleted : 0;
    record.rows_read = run->rows_read();
    if (!run->notes().empty())
        record.reason = {"READS_WHOLE_INPUT", fmt::format("In this query, {}.", fmt::join(run->notes(), "; "))};
    costs_.learn_from_changes(since_planned_.ms());
    set_position(write);
    return has_changed;
}

void Job::refuse_bad_keys(Execution& execution, const NodePtr& bad_keys) const {
    const auto& table = compiled_.table();
    const auto keys = execution.materialize(bad_keys);
    if (keys->Count() == 0) return;
    duckdb::DataChunk chunk;
    keys->InitializeScanChunk(chunk);
    duckdb::ColumnDataScanState scan;
    keys->InitializeScan(scan);
    keys->Scan(scan, chunk);
    const auto terms = mapped(every_position(table.primary_key.size()), [&](idx_t i) {
        return fmt::format("{} = {}", quote_name(table.schema[table.primary_key[i]].name),
                           chunk.GetValue(i, 0).ToSQLString());
    });
    fail(duckdb::ExceptionType::CONSTRAINT, "the key ({}) is NULL or repeated, which violates the view's PRIMARY KEY",
         fmt::join(terms, ", "));
}

ViewPosition Job::unbuilt_position(ViewWrite& write) const {
    write.whole().set_domain(kColumnsDomain, compiled_.known_columns());
    if (!compiled_.used_types().empty()) write.whole().set_domain(kTypesDomain, encode(compiled_.used_types()));
    ViewPosition position{.now_micros = clocks_.after_micros, .moves_alone = moves_alone(), .is_built = false};
    for (const auto& object : compiled_.objects())
        position.inputs.push_back({object->key(), ViewPosition::Input::identity_of(*object)});
    return position;
}

void Job::set_unbuilt_position(ViewWrite& write) const { write.set_position(unbuilt_position(write)); }

void Job::set_position(ViewWrite& write, const PartitionSet& stale) const {
    auto position = unbuilt_position(write);
    position.is_built = true;
    position.track = costs_.track();
    position.plan = compiled_.digest();
    position.stale_partitions.assign(stale.values.begin(), stale.values.end());
    for (const auto& source : compiled_.sources()) {
        const auto& read = *sources_.at(source.id).after;
        std::ranges::find(position.inputs, source.object->folder, &ViewPosition::Input::identity)->set_read(read);
        if (const auto* own = dynamic_cast<const Table*>(source.table.get()))
            write.whole().depend_on(own->log().entry_path(read.version));
    }
    write.set_position(position);
}

}  // namespace upwell
