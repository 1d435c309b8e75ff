#include "table/history.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

constexpr auto kError = duckdb::ExceptionType::INVALID_INPUT;

}  // namespace

HeldSnapshot hold_latest(Timeline& table) {
    for (auto snapshot = table.latest();;) {
        if (auto lease = table.hold(snapshot->version)) return {snapshot, std::move(lease)};
        const auto version = std::exchange(snapshot, table.latest())->version;
        if (snapshot->version == version) {
            fail(duckdb::ExceptionType::IO, "the log of {} lacks version {}",
                 quote_value(snapshot->header->folder->location), version + 1);
        }
    }
}

HeldSnapshot hold_version(Timeline& table, int64_t version, const std::string& name) {
    const auto newest = table.latest();
    const bool may_have_been = version >= 0 && (version <= newest->version || newest->mark);
    auto lease = may_have_been ? table.hold(version) : nullptr;
    if (auto snapshot = lease ? table.at(version) : nullptr) return {std::move(snapshot), std::move(lease)};
    if (newest->mark) fail(kError, "{0} has no version {1}; DESCRIBE HISTORY {0} lists its versions", name, version);
    fail(kError, "version {} of {} {}; it has the versions {} to {}", version, name,
         may_have_been ? "is past its retention and has been cleaned up" : "does not exist", table.oldest_version(),
         newest->version);
}

int64_t version_as_of(Timeline& table, int64_t time_ms, const std::string& name) {
    const auto asked = [&] { return timestamp_value(time_ms).ToString(); };
    const auto newest = table.latest();
    const auto time_of = [&](int64_t version) { return table.describe(version).value_or(VersionInfo()).time_ms; };
    if (time_ms > std::max(newest->header->folder->host.clock->now_ms(), time_of(newest->version))) {
        fail(kError, "{} has no version as of {}, which is in the future", name, asked());
    }
    if (const auto version = table.version_at(time_ms)) return *version;
    const auto oldest = table.oldest_version();
    fail(kError, "{} has no version as of {}; its oldest is version {}, of {}", name, asked(), oldest,
         timestamp_value(time_of(oldest)).ToString());
}

SnapshotPtr restore(duckdb::ClientContext& context, const TablePtr& table, const Snapshot& earlier) {
    for (const auto& file : earlier.rows->files) {
        // Another engine's VACUUM raises no horizon.
        if (const auto path = file->parquet()->location(); !table->host().store->exists(path)) {
            fail(duckdb::ExceptionType::IO, "cannot restore version {}: its file '{}' is missing", earlier.version,
                 path);
        }
        file->deleted();
    }
    const auto base = table->latest();
    auto definition = earlier.definition();
    if (base->options().maps_columns) {
        for (auto& column : definition.schema) column.physical_name = column.stored_name();
    }
    TableWrite write(context, table, base, std::move(definition));
    write.rows().reset(earlier.rows->files);
    return write.commit({"RESTORE", {{"version", std::to_string(earlier.version)}}});
}

duckdb::Value timestamp_value(int64_t time_ms) {
    return duckdb::Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(duckdb::Timestamp::FromEpochMs(time_ms)));
}

}  // namespace upwell
