#include "refresh/streaming.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "exec/duckdb/query.hpp"
#include "refresh/refresh.hpp"
#include "stream/plan.hpp"

namespace upwell {

BatchScope::BatchScope(duckdb::ClientContext& context, StreamBatch::Purpose purpose, const SnapshotPtr& table)
    : context_(context) {
    const bool is_stored = table && table->domains.contains(kStreamsDomain);
    batch_ = duckdb::make_shared_ptr<StreamBatch>(
        context, purpose, table, is_stored ? parse_json(table->domains.at(kStreamsDomain)) : Json::object());
    context_.registered_state->Insert(StreamBatch::kName, batch_);
}

BatchScope::~BatchScope() { context_.registered_state->Remove(StreamBatch::kName); }

void refuse_loss(const Site& site, const ObjectName& name, const SnapshotPtr& table, std::string_view consent) {
    if (table->rows->live_rows() == 0) return;
    const auto definition = definition_of(*table, name);
    Worker worker(site.pool, definition.settings.script());
    const Worker::Shift shift(worker, site.caller, site.workshop.now_ms() * 1000);
    site.versions.pin_in(worker.context());
    const BatchScope batch(worker.context(), StreamBatch::Purpose::Audit, table);
    try {
        const BoundQuery query(worker.context(), definition.query);
    } catch (const std::exception& error) {
        site.caller.activity.throw_if_cancelled();
        batch->report_loss(fmt::format("Its sources cannot be checked: {}.", duckdb::ErrorData(error).RawMessage()));
    }
    if (batch->has_left_source()) batch->report_loss("It has rows of a source that its query no longer reads.");
    if (batch->losses().empty()) return;
    fail(duckdb::ExceptionType::INVALID_INPUT,
         "building {} anew may lose rows that its sources no longer have. {} To go ahead, {}.", name.text(),
         fmt::join(batch->losses(), " "), consent);
}

bool Job::append_batch(const ObjectName& name, ViewWrite& write, OldRows old_rows, RefreshRecord& record) {
    write_ = &write;
    const auto& table = compiled_.table();
    const auto earlier = old_rows == OldRows::Keep ? view_ : nullptr;
    const BatchScope batch(place_.context, StreamBatch::Purpose::Read, earlier);
    BoundQuery query(place_.context, compiled_.definition().query);
    check_uses();
    // Files may have other columns than when the query was compiled.
    same_table_as(name, table, compiled_.definition().renamed_columns)(query.fields());
    auto plan = query.release();
    const bool has_moved = batch->has_moved();
    if (!earlier && view_) {
        for (const auto& [id, state] : view_->states) write.drop_state(id);
        write.rows().reset();
    }
    if (has_moved) {
        fence_first_seen(plan);
        std::atomic<uint64_t> inserted = 0;
        record.rows_read = run_whole_query(place_.context, std::move(plan), column_types(table.schema),
                                           append_to(write.rows(), inserted));
        record.rows_inserted = inserted;
        record.rows_deleted = batch->removed_rows();
        record.counts = batch->counts();
    }
    if (has_moved || !earlier) write.whole().set_domain(kStreamsDomain, batch->finish(write.whole()).dump());
    if (!earlier && view_) record.rows_deleted = view_->rows->live_rows();
    if (has_moved) check_keys();
    reads_outside_ = batch->reads_outside();
    set_position(write);
    return has_moved;
}

void Refresh::refresh_streams() {
    if (request_.extent == Extent::Everything && request_.rebuild != Rebuild::AllowLoss) {
        refuse_loss({workshop_, caller_, versions_, compiled().worker().pool()}, object_->name, snapshot_,
                    "add ALLOW LOSS after FULL");
    }
    auto job = new_job(now_micros_);
    auto write = new_write(job);
    const bool has_moved =
        job.append_batch(object_->name, write, record_.mode == kFull ? OldRows::Replace : OldRows::Keep, record_);
    if (record_.mode == kFull) return commit(write);
    if (record_.rows_read + record_.rows_inserted == 0 && record_.counts.empty()) record_.mode = kNoData;
    if (has_moved || !is_level_with_inputs() || position_.moves_alone != job.moves_alone()) commit(write);
}

}  // namespace upwell
