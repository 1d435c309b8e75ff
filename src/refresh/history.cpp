#include "refresh/history.hpp"

#include <duckdb/common/types/date.hpp>
#include <ranges>

#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

constexpr int64_t kKeptMs = 30 * kMsPerDay;
constexpr uint64_t kKeptBytes = 16U << 20U;
constexpr auto kScheduled = "scheduled";

std::string folder_of(const Table& view) { return view.location() + "/_upwell/history"; }
std::string marks_folder(const Table& view) { return view.location() + "/_upwell/running"; }

RefreshRecord decode(const Json& line) {
    RefreshRecord record{.mode = line.at("mode"),
                         .rows_inserted = line.at("inserted"),
                         .rows_deleted = line.at("deleted"),
                         .rows_read = line.at("read"),
                         .started_ms = line.at("startedMs"),
                         .duration_ms = line.at("durationMs"),
                         .version = line.at("version"),
                         .source_versions = line.at("sources")};
    if (line.contains("code")) record.reason = {line.at("code"), line.at("reason")};
    if (line.contains("fullMs")) record.estimates = {line.at("incrementalMs"), line.at("fullMs")};
    if (line.contains("error")) record.error = line.at("error");
    if (line.contains(kScheduled)) record.trigger = Trigger::Schedule;
    record.vcluster = line.value("vcluster", kDefaultVcluster);
    record.partition = line.value("partition", "");
    record.counts = line.value("counts", record.counts);
    return record;
}

void add_records(const std::string& lines, std::vector<RefreshRecord>& records) {
    for (const auto& line : duckdb::StringUtil::Split(lines, '\n'))
        attempt([&] { records.push_back(decode(parse_json(line))); });
}

// A file for each hour, since an object store rewrites what is appended to.
std::string file_name(int64_t time_ms) {
    const auto day = duckdb::Date::ToString(duckdb::Date::EpochToDate(time_ms / 1000));
    return fmt::format("{}T{:02}.jsonl", day, time_ms % kMsPerDay / kMsPerHour);
}

}  // namespace

void record_refresh(const Table& view, const RefreshRecord& record) noexcept {
    attempt([&] {
        Json line{{"mode", record.mode},       {"inserted", record.rows_inserted}, {"deleted", record.rows_deleted},
                  {"read", record.rows_read},  {"startedMs", record.started_ms},   {"durationMs", record.duration_ms},
                  {"version", record.version}, {"sources", record.source_versions}};
        if (record.reason) line.update({{"code", record.reason->code}, {"reason", record.reason->sentence}});
        if (const auto& estimates = record.estimates)
            line.update({{"incrementalMs", estimates->incremental_ms}, {"fullMs", estimates->full_ms}});
        if (record.error) line["error"] = *record.error;
        if (record.trigger == Trigger::Schedule) line[kScheduled] = true;
        if (record.vcluster != kDefaultVcluster) line["vcluster"] = record.vcluster;
        if (!record.partition.empty()) line["partition"] = record.partition;
        if (!record.counts.empty()) line["counts"] = record.counts;
        const auto path = folder_of(view) + "/" + file_name(record.started_ms);
        // The line break comes first, so that a line that a crash cut short spoils no other.
        view.host().store->append(path, "\n" + line.dump(-1, ' ', false, Json::error_handler_t::replace));
    });
}

LeasePtr mark_running(const Table& view, const RefreshRecord& record) {
    return view.host().leases->take(
        view.host().store, fmt::format("{}/{}.{}.{}.{}.{}", marks_folder(view), record.started_ms, record.mode,
                                       record.trigger == Trigger::Schedule ? kScheduled : "manual", this_process(),
                                       path_safe(record.vcluster)));
}

void shorten_history(const Table& view) noexcept {
    attempt([&] {
        auto& store = *view.host().store;
        const auto oldest_name = file_name(view.host().clock->now_ms() - kKeptMs);
        uint64_t newer_bytes = 0;
        const auto files = store.entries(folder_of(view));
        for (const auto& [name, status] : files | std::views::reverse) {
            if (name < oldest_name || newer_bytes > kKeptBytes) store.remove(folder_of(view) + "/" + name);
            newer_bytes += status.bytes;
        }
        for (const auto& [name, status] : store.entries(marks_folder(view))) {
            if (status.age_ms() > kKeptMs) store.remove(marks_folder(view) + "/" + name);
        }
    });
}

std::vector<RefreshRecord> unfinished_refreshes(const Table& view) {
    std::vector<RefreshRecord> records;
    for (const auto& [name, status] : view.host().store->entries(marks_folder(view))) {
        const auto parts = duckdb::StringUtil::Split(name, '.');
        if (parts.size() < 5) continue;
        auto& record =
            records.emplace_back(RefreshRecord{.mode = parts[1],
                                               .started_ms = whole_number(parts[0]).value_or(0),
                                               .trigger = parts[2] == kScheduled ? Trigger::Schedule : Trigger::Manual,
                                               .vcluster = parts[4]});
        record.is_running = status.age_ms() < Lease::kLifetimeMs && !has_ended(parts[3]);
        if (record.is_running)
            record.duration_ms = static_cast<double>(view.host().clock->now_ms() - record.started_ms);
        if (!record.is_running) record.error = "The process ended while it ran this refresh.";
    }
    return records;
}

std::optional<RefreshRecord> last_refresh(const Table& view) {
    constexpr uint64_t kTailBytes = 16U << 10U;
    auto& store = *view.host().store;
    const auto names = store.list(folder_of(view));
    if (names.empty()) return std::nullopt;
    const auto file = store.open(folder_of(view) + "/" + names.back());
    const auto tail = file->read_range(file->size() - std::min(file->size(), kTailBytes), kTailBytes);
    std::vector<RefreshRecord> records;
    for (auto end = tail.size(); records.empty() && end > 0;) {
        const auto start = tail.rfind('\n', end - 1);
        if (start == std::string::npos) return std::nullopt;
        add_records(tail.substr(start, end - start), records);
        end = start;
    }
    return records.empty() ? std::nullopt : std::optional(records.back());
}

std::vector<RefreshRecord> read_history(const Table& view) {
    // A refresh is recorded before its mark goes.
    const auto unfinished = unfinished_refreshes(view);
    std::vector<RefreshRecord> records;
    auto& store = *view.host().store;
    for (const auto& name : store.list(folder_of(view)))
        add_records(store.read(folder_of(view) + "/" + name).value_or(""), records);
    for (const auto& record : unfinished) {
        if (std::ranges::count(records, record.started_ms, &RefreshRecord::started_ms) == 0) records.push_back(record);
    }
    std::ranges::stable_sort(records, {}, &RefreshRecord::started_ms);
    return records;
}

}  // namespace upwell
