#include "refresh/history.hpp"

#include <duckdb/common/types/date.hpp>

#include "base/json.hpp"
#include "base/tasks.hpp"

namespace upwell {
namespace {

std::string folder_of(const Table& view) { return view.location() + "/_upwell/history"; }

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
    return record;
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
        const auto day = duckdb::Date::ToString(duckdb::Date::EpochToDate(record.started_ms / 1000));
        // A file for each hour, since an object store rewrites what is appended to.
        const auto path =
            fmt::format("{}/{}T{:02}.jsonl", folder_of(view), day, record.started_ms % kMsPerDay / kMsPerHour);
        // The line break comes first, so that a line that a crash cut short spoils no other.
        view.host().store->append(path, "\n" + line.dump(-1, ' ', false, Json::error_handler_t::replace));
    });
}

std::vector<RefreshRecord> read_history(const Table& view) {
    std::vector<RefreshRecord> records;
    auto& store = *view.host().store;
    for (const auto& name : store.list(folder_of(view))) {
        for (const auto& line :
             duckdb::StringUtil::Split(store.read(folder_of(view) + "/" + name).value_or(""), '\n')) {
            attempt([&] { records.push_back(decode(parse_json(line))); });
        }
    }
    std::ranges::stable_sort(records, {}, &RefreshRecord::started_ms);
    return records;
}

}  // namespace upwell
