// Refreshes of partitions. Policy::Partitions recomputes those that the changes can touch. Any that it is told to leave
// are remembered as stale, so the view still has one position.
#include "base/error.hpp"
#include "refresh/refresh.hpp"

namespace upwell {

bool Refresh::is_for_some_partitions() const {
    return request_.only && compiled().definition().policy == Policy::Partitions;
}

void Refresh::refuse_other_partitions_settings(ViewWrite& write) const {
    if (!instance_.has_new_settings(*whole_) || snapshot_->rows->live_rows() == 0 ||
        write.rows().current()->live_rows() > 0)
        return;
    fail(duckdb::ExceptionType::INVALID_INPUT,
         "with this session's settings the query has no row in the partition {}; SET those of that partition",
         instance_.text());
}

std::optional<PartitionSet> Refresh::find_stale_partitions() {
    if (record_.reason) return std::nullopt;
    PartitionSet stale{{position_.stale_partitions.begin(), position_.stale_partitions.end()}};
    try {
        const auto job = new_job(now_micros_);
        const auto& plan = compiled().changed_partitions();
        if (!plan) return stale;
        for (const auto& row : job.execution({plan})->materialize(plan)->GetRows()) {
            stale.values.insert(PartitionSet::text_of(row.GetValue(0)));
            if (row.GetValue(1).IsNull()) continue;
            record_.reason = {"ALL_PARTITIONS", fmt::format("Any partition may depend on the rows of {} that changed.",
                                                            row.GetValue(1).ToString())};
        }
    } catch (const std::exception& error) {
        if (!is_cleaned_up(error) && !may_come_from_rows(error)) throw;
        record_.reason = is_cleaned_up(error) ? expired_by(error) : Reason{"CHANGE_PLAN_FAILED", message_of(error)};
    }
    return record_.reason ? std::nullopt : std::optional(std::move(stale));
}

void Refresh::refresh_partitions() {
    auto stale = find_stale_partitions();
    if (!stale && !request_.only) {
        record_.mode = kFull;
        return;
    }
    if (!stale) sources_ = sources_now(compiled(), versions_);
    auto job = new_job(now_micros_);
    if (!stale) stale = job.all_partitions();

    const auto& table = compiled().table();
    const auto& type = table.schema[table.partition_columns.front()].type;
    auto chosen = request_.extent == Extent::Everything ? request_.only.value() : PartitionSet();
    std::erase_if(stale->values, [&](const std::optional<std::string>& text) {
        const bool is_chosen =
            !request_.only || request_.only->contains(text ? Value(*text).DefaultCastAs(type) : Value(type));
        if (is_chosen) chosen.values.insert(text);
        return is_chosen;
    });
    auto write = new_write(job);
    if (chosen.values.empty() && !chosen.range) {
        record_.mode = kNoData;
        job.set_position(write, *stale);
    } else {
        job.recompute_partitions(write, chosen, *stale, record_);
    }
    commit(write);
}

}  // namespace upwell
