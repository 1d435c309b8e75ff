#include "refresh/refresh.hpp"

#include <duckdb/main/valid_checker.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "exec/indexes.hpp"
#include "refresh/cost.hpp"

namespace upwell {
namespace {

using duckdb::ExceptionType;

constexpr auto kOvertaken = "another process refreshed the view first";

// A key that the old rows need not have had cannot be relied on.
bool keeps_key(const TableDefinition& before, const TableDefinition& after) {
    return after.primary_key.empty() ||
           std::ranges::equal(
               before.primary_key, after.primary_key, {}, [&](idx_t at) { return before.schema[at].stored_name(); },
               [&](idx_t at) { return after.schema[at].stored_name(); });
}

}  // namespace

Refresh::Refresh(Workshop& workshop, const Caller& caller, Versions& versions, RefreshRequest request)
    : workshop_(workshop),
      caller_(caller),
      versions_(versions),
      request_(std::move(request)),
      object_(request_.view),
      turn_(workshop, *object_, caller.activity),
      record_{.started_ms = workshop.now_ms(),
              .trigger = caller.trigger,
              .vcluster = caller.vcluster.value_or(object_->options.vcluster)} {}

RefreshRecord Refresh::run(Idle idle, Profile* profile) {
    const Stopwatch stopwatch;
    try {
        run_unrecorded(profile);
    } catch (const std::exception& error) {
        // Losing a race is no failure: the statement runs again.
        if (is_fault(error, Fault::Conflict)) throw;
        if (!workshop_.catalog().latest()->find_by_folder(object_->folder))
            raise_fault(Fault::Conflict,
                        fmt::format("{} was dropped or replaced during its refresh", object_->name.text()));
        record_.rows_inserted = record_.rows_deleted = 0;
        record_.error = message_of(error);
        record_.duration_ms = stopwatch.ms();
        add_to_history();
        duckdb::ErrorData(error).Throw(fmt::format("cannot refresh {}: ", object_->name.text()));
    }
    record_.duration_ms = stopwatch.ms();
    if (record_.mode != kNoData || idle == Idle::Recorded) add_to_history();
    versions_.set(turn_->table, whole_);
    return record_;
}

void Refresh::skip_for(const ObjectName& failed) {
    attempt([&] { read_view(); });
    record_.error = fmt::format("It reads {}, whose refresh failed.", failed.text());
    add_to_history();
}

void Refresh::add_to_history() {
    record_.version = snapshot_ ? snapshot_->version : 0;
    for (const auto& input : position_.inputs) {
        if (input.version) record_.source_versions[input.key.name.text()] = *input.version;
    }
    record_refresh(*turn_->table, record_);
    running_mark_.reset();
    // Once an hour, if no commit in that hour shows that another process has done it.
    const auto hour = record_.started_ms / kMsPerHour;
    if (std::exchange(turn_->history_shortened_hour, hour) != hour && position_hour_ != hour)
        shorten_history(*turn_->table);
}

void Refresh::run_unrecorded(Profile* profile) {
    read_view();
    auto position = position_;
    position.moves_alone &= !request_.waits_for_commit;
    if (request_.extent == Extent::Changes && !instance_.has_new_settings(*whole_) && position.is_settled() &&
        is_level_with_inputs()) {
        record_.mode = kNoData;
        return;
    }
    compile();
    const Slots::Held slot(compiled().worker().pool().refreshes, caller_.activity);
    decide_compiled();
    if (record_.mode == kNoData) return catch_up();
    running_mark_ = mark_running(*turn_->table, record_);
    if (compiled().is_streaming()) return refresh_streams();
    if (record_.mode == kPartition) refresh_partitions();
    if (record_.mode == kIncremental) apply_changes(profile);
    if (record_.mode == kIncremental) attempt([&] { warm_new_files(); });
    if (record_.mode == kFull) recompute();
}

void Refresh::read_view() {
    if (known_ != nullptr) return;
    const auto whole = turn_->table->latest();
    if (request_.partition) instance_ = Instance(*whole, object_->name, *request_.partition, request_.settings);
    record_.partition = instance_.text();
    set_view(whole);
    position_hour_ = position_.now_micros / 1000 / kMsPerHour;
    known_ = &turn_->instance(instance_.id());
}

void Refresh::set_view(SnapshotPtr whole) {
    whole_ = std::move(whole);
    snapshot_ = instance_.seen_in(whole_);
    position_ = position_of(*snapshot_, object_->name);
}

bool Refresh::is_level_with_inputs() {
    const auto catalog = workshop_.catalog().latest();
    return std::ranges::all_of(position_.inputs, [&](const ViewPosition::Input& input) {
        const auto object = input.find_in(*catalog);
        return object && (!input.version || input.is_level_with(*versions_.of(workshop_.catalog().timeline(*object))));
    });
}

void Refresh::compile() {
    read_view();
    const auto is_unchanged = [&](const Source& source) {
        const auto header = versions_.of(source.table)->header;
        return header == source.header || header->revision == source.header->revision;
    };
    const auto catalog = workshop_.catalog().latest();
    auto& pool = workshop_.pool_for(*catalog, caller_, object_->options);
    const auto& definition =
        snapshot_->domains.contains(kDefinitionDomain) ? snapshot_->domains.at(kDefinitionDomain) : "";
    auto& compiled = known_->compiled;
    if (compiled && known_->definition == definition && &compiled->worker().pool() == &pool &&
        compiled->is_current(*catalog) && std::ranges::all_of(compiled->sources(), is_unchanged))
        return;
    compiled = compile_stored_view({workshop_, caller_, versions_, pool}, object_->name, *snapshot_);
    known_->definition = definition;
}

void Refresh::decide() {
    compile();
    decide_compiled();
}

void Refresh::decide_compiled() {
    now_micros_ = workshop_.now_ms() * 1000;
    sources_ = sources_now(compiled(), versions_);
    for (const auto& source : compiled().sources()) check_not_overtaken(source);
    choose_mode();
    if (is_for_some_partitions()) record_.mode = kPartition;
}

void Refresh::choose_mode() {
    record_.mode = kFull;
    if (request_.extent == Extent::Everything && !is_for_some_partitions()) {
        record_.reason = {"REQUESTED", "REFRESH asked for FULL."};
        return;
    }
    if (!position_.is_built) {
        record_.reason = {"CREATED", "It had not been built yet."};
        return;
    }
    if (compiled().is_streaming()) {
        record_.mode = kIncremental;
        return;
    }
    if (instance_.has_new_settings(*whole_))
        return choose_recompute({"SETTINGS_CHANGED", "The partition was built with other values of the settings."});
    refuse_retyped_columns();
    if (const auto& obstacle = compiled().obstacle()) return choose_recompute({obstacle->code, obstacle->sentence});
    std::optional<Reason> reason;
    try {
        reason = find_changes();
    } catch (const std::exception& error) {
        if (!is_cleaned_up(error)) throw;
        reason = expired_by(error);
    }
    if (reason) return choose_recompute(std::move(*reason));

    const auto has_changes = [](const auto& source) { return !source.second.changes.empty(); };
    const auto policy = compiled().definition().policy;
    if (!compiled().moves_alone() && position_.is_settled() && std::ranges::none_of(sources_, has_changes) &&
        (compiled().follows_changes() ? has_same_inputs(position_, *workshop_.catalog().latest()) : is_up_to_date())) {
        record_.mode = kNoData;
    } else if (policy == Policy::Full) {
        record_.reason = {"POLICY_FULL", "The view's refresh policy is FULL."};
    } else if (policy != Policy::Partitions) {
        record_.mode = kIncremental;
    } else if (!compiled().changed_partitions() || compiled().moves_alone()) {
        record_.reason = {"ALL_PARTITIONS",
                          compiled().moves_alone() ? "The query reads the clock." : "The view has only one partition."};
    } else {
        record_.mode = kPartition;
    }
}

Job Refresh::new_job(int64_t before_micros) {
    return {workshop_, caller_, compiled(), sources_, snapshot_, {before_micros, now_micros_}, position_.track};
}

void Refresh::weigh() {
    if (record_.mode != kIncremental || compiled().is_streaming()) return;
    auto job = new_job(position_.now_micros);
    // Whatever fails here, run() would deal with.
    attempt([&] { weigh(job, nullptr); });
}

bool Refresh::weigh(Job& job, Profile* profile) {
    for (const auto& source : compiled().sources()) {
        if (source.object->external) sources_.at(source.id).changes = job.sifted_changes(source);
    }
    record_.estimates = job.weigh_changes(stray_pairs_, profile);
    auto reason = why_recompute_is_cheaper(*record_.estimates);
    if (!reason || compiled().definition().policy != Policy::Auto) return true;
    choose_recompute(std::move(*reason));
    return false;
}

const ViewPosition::Input* Refresh::input_of(const Source& source) const {
    const auto input = std::ranges::find(position_.inputs, source.object->folder, &ViewPosition::Input::identity);
    return input == position_.inputs.end() || !input->version ? nullptr : &*input;
}

void Refresh::check_not_overtaken(const Source& source) const {
    const auto* input = input_of(source);
    const auto& pinned = *sources_.at(source.id).after;
    if (input == nullptr || input->version == pinned.version) return;
    auto& table = *source.table;
    // Versions of an external table need have no order, and it may have been rolled back.
    const bool is_overtaken =
        pinned.mark ? pinned.time_ms != 0 && input->time_ms > pinned.time_ms && table.latest()->mark != pinned.mark
                    : input->version > pinned.version && table.latest()->version >= input->version;
    if (is_overtaken) raise_fault(Fault::Conflict, kOvertaken);
}

void Refresh::refuse_retyped_columns() const {
    const auto& types = compiled().used_types();
    if (types.empty()) return;
    auto earlier = used_types_of(*snapshot_, object_->name);
    for (const auto& source : compiled().sources()) {
        const auto* input = input_of(source);
        if (!types.contains(source.object->folder) || input == nullptr || !input->mark ||
            input->mark->table != sources_.at(source.id).after->mark.value().table)
            continue;
        const auto& before = earlier[source.object->folder];
        for (const auto& [column, type] : types.at(source.object->folder)) {
            if (!before.contains(column) || before.at(column) == type) continue;
            fail(ExceptionType::BINDER,
                 "the column {} of {} has changed its type from {} to {}; if the query still means the same, use "
                 "REFRESH MATERIALIZED VIEW {} FULL",
                 quote_name(std::ranges::find(source.header->definition.schema, column, &Column::stored_name)->name),
                 source.object->name.text(), before.at(column), type, object_->name.text());
        }
    }
}

std::optional<Reason> Refresh::find_start(const Source& source, SourceRange& range) {
    const auto name = source.object->name.text();
    const auto* input = input_of(source);
    if (input == nullptr) return Reason{"SOURCE_REPLACED", name + " is not the table that the view last read."};
    const auto version = input->version.value();
    const auto& mark = range.after->mark;
    if (mark && (!input->mark || input->mark->table != mark->table))
        return Reason{"SOURCE_REPLACED", name + " has been made anew since the view last read it."};
    if (!mark && version > range.after->version)
        return Reason{"SOURCE_REPLACED", name + " is at an earlier version than the view last read."};
    range.lease = source.table->hold(version);
    const auto known = known_->reflected.find(source.object->folder);
    const bool is_known = known != known_->reflected.end() && input->has_read(*known->second);
    const auto before = !range.lease ? nullptr : is_known ? known->second : source.table->at(version);
    if (!before && turn_->table->latest()->version > snapshot_->version) raise_fault(Fault::Conflict, kOvertaken);
    if (!before)
        return Reason{"CHANGES_EXPIRED", fmt::format("The log of {} no longer has version {}.", name, version)};
    if (!input->has_read(*before))
        return Reason{"SOURCE_REPLACED",
                      fmt::format("Version {} of {} is not the one that the view last read.", version, name)};
    range.before = before;
    return std::nullopt;
}

std::optional<Reason> Refresh::find_changes() {
    if (compiled().definition().policy == Policy::Full) return std::nullopt;
    Reason why_plan_differs{"PLAN_CHANGED",
                            "The query has another plan now: a plain view, a macro, a table function's argument, "
                            "the view's policy or Upwell itself changed."};
    for (const auto& source : compiled().sources()) {
        auto& range = sources_.at(source.id);
        if (auto reason = find_start(source, range)) return reason;
        const auto before = range.before;
        Reason redefined{"SOURCE_SCHEMA_CHANGED",
                         fmt::format("The columns or the key of {} changed.", source.object->name.text())};
        const auto& seen = source.header->definition;
        if (!keeps_key(before->definition(), seen)) return redefined;
        if (before->header != source.header &&
            (before->definition().schema != seen.schema || before->definition().primary_key != seen.primary_key))
            why_plan_differs = redefined;
        range.is_redefined =
            before->header != range.after->header && before->rows->schema != versions_.of(source.table)->rows->schema;
        range.before = source.as_seen(before);
        range.changes = source.table->changes(*before, *range.after);
    }
    // Its digest covers the columns that it reads, and no others.
    if (position_.plan != compiled().digest()) return why_plan_differs;
    return std::nullopt;
}

bool Refresh::is_cleaned_up(const std::exception& error) const {
    if (!is_fault(error, Fault::Absent)) return false;
    // A missing file of the lake's own is damage.
    const auto message = duckdb::ErrorData(error).RawMessage();
    const auto is_in = [&](const CatalogObjectPtr& object) {
        return object->is_managed() && message.find(object->folder) != std::string::npos;
    };
    const auto is_external = [](const CatalogObjectPtr& object) { return object->external.has_value(); };
    const auto& read = compiled().objects();
    return !is_in(object_) && std::ranges::none_of(read, is_in) && std::ranges::any_of(read, is_external);
}

bool Refresh::may_come_from_rows(const std::exception& error) {
    const auto type = duckdb::ErrorData(error).Type();
    return type != ExceptionType::INTERRUPT && type != ExceptionType::IO && type != ExceptionType::TRANSACTION &&
           type != ExceptionType::CONSTRAINT && type != ExceptionType::FATAL;
}

Reason Refresh::expired_by(const std::exception& error) {
    return {"CHANGES_EXPIRED",
            fmt::format("Another engine has cleaned up what changed: {}.", duckdb::ErrorData(error).RawMessage())};
}

void Refresh::choose_recompute(Reason reason) {
    record_.mode = kFull;
    record_.reason = std::move(reason);
    if (compiled().definition().policy != Policy::Strict) return;
    fail(ExceptionType::INVALID_INPUT,
         "{} The view's policy is INCREMENTAL STRICT, so it is recomputed only by REFRESH MATERIALIZED VIEW {} FULL.",
         record_.reason->sentence, object_->name.text());
}

void Refresh::apply_changes(Profile* profile) {
    bool has_seen_damage = false;
    while (true) {
        try {
            auto job = new_job(position_.now_micros);
            if (!weigh(job, profile)) return;
            auto write = new_write(job);
            if (job.apply_changes(write, record_) || !has_same_inputs(position_, *workshop_.catalog().latest()))
                return commit(write);
            record_.mode = kNoData;
            if (lags_behind()) commit(write);
            return;
        } catch (const std::exception& error) {
            if (is_fault(error, Fault::CacheDamage) && !std::exchange(has_seen_damage, true)) {
                workshop_.cache().distrust();
                continue;
            }
            if (is_cleaned_up(error)) return choose_recompute(expired_by(error));
            if (!may_come_from_rows(error) || duckdb::ValidChecker::IsInvalidated(*compiled().worker().pool().database))
                throw;
            if (is_fault(error, Fault::Defect)) return choose_recompute({"DEFECT", message_of(error) + "."});
            if (std::exchange(stray_pairs_, StrayPairs::CancelAtOnce) == StrayPairs::CancelLate) continue;
            // If the rows are to blame, the recompute fails in the same way.
            if (compiled().definition().policy == Policy::Strict) throw;
            return choose_recompute({"CHANGE_PLAN_FAILED", message_of(error)});
        }
    }
}

void Refresh::warm_new_files() {
    // Near the cost of a recompute, the next refresh may well be one.
    const auto& estimates = record_.estimates.value();
    if (is_tiny(estimates) || estimates.incremental_ms > estimates.full_ms / 2 || workshop_.cache().is_off()) return;
    auto now = sources_;
    for (auto& [id, range] : now) range.before.reset();
    const Job job(workshop_, caller_, compiled(), now, snapshot_, {now_micros_, now_micros_});
    warm_cache(job.place(), compiled().change_plan(job.place(), StrayPairs::CancelLate).roots(), Warming::NewFiles);
}

bool Refresh::lags_behind() const {
    return std::ranges::any_of(compiled().sources(), [&](const Source& source) {
        const auto& range = sources_.at(source.id);
        if (!range.before) return false;
        // Nothing holds an external table's old versions.
        if (range.after->mark) return !input_of(source)->is_level_with(*range.after);
        return range.after->version - range.before->version >= kMostVersionsBehind || range.is_redefined ||
               !compare_files(range.before->rows->files, range.after->rows->files).empty();
    });
}

void Refresh::catch_up() {
    if (!lags_behind()) return;
    const auto job = new_job(now_micros_);
    auto write = new_write(job);
    job.set_position(write);
    commit(write);
}

void Refresh::recompute() {
    sources_ = sources_now(compiled(), versions_);
    const auto is_stored = [](const CatalogObjectPtr& object) { return object->is_stored(); };
    const bool has_readers = std::ranges::any_of(workshop_.catalog().latest()->dependents(object_->key()), is_stored);
    try {
        if (has_readers) return recompute(OldRows::Keep);
    } catch (const std::exception& error) {
        // A recompute is also how a view whose own files are damaged is mended.
        if (duckdb::ErrorData(error).Type() != ExceptionType::IO) throw;
        if (turn_->table->latest()->version != snapshot_->version) throw;
    }
    recompute(OldRows::Replace);
}

void Refresh::recompute(OldRows old_rows) {
    auto job = new_job(now_micros_);
    auto write = new_write(job);
    job.recompute(write, old_rows, record_);
    refuse_other_partitions_settings(write);
    commit(write);
}

void Refresh::commit(ViewWrite& write) {
    caller_.activity.throw_if_cancelled();
    // A plain view that the query reads may have come to read other tables, which the view must hold from now on.
    if (const auto keys = compiled().dependencies(); keys != object_->dependencies) {
        workshop_.catalog().update(*object_, [&](CatalogObject& view) { view.dependencies = keys; });
    }
    set_view(write.commit({"REFRESH", {{"mode", record_.mode}}}));
    known_->reflected.clear();
    for (const auto& source : compiled().sources())
        known_->reflected[source.object->folder] = sources_.at(source.id).after;
}

}  // namespace upwell
