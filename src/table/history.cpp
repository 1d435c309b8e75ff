#include "table/history.hpp"

#include "base/error.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

constexpr auto kError = duckdb::ExceptionType::INVALID_INPUT;

int64_t oldest_version(const Table& table) {
    const auto listing = table.log().list();
    const auto start =
        listing.oldest == 0 || listing.checkpoints.empty() ? listing.oldest : listing.checkpoints.front();
    return std::max(table.keep_folder().horizon(), start);
}

}  // namespace

HeldSnapshot hold_latest(Table& table) {
    for (auto snapshot = table.latest();;) {
        if (auto lease = table.hold(snapshot->version)) return {snapshot, std::move(lease)};
        const auto version = std::exchange(snapshot, table.latest())->version;
        if (snapshot->version == version) {
            fail(duckdb::ExceptionType::IO, "the log entry '{}' is missing", table.log().entry_path(version + 1));
        }
    }
}

HeldSnapshot hold_version(Table& table, int64_t version, const std::string& name) {
    const auto newest = table.latest()->version;
    const bool has_been = version >= 0 && version <= newest;
    auto lease = has_been ? table.hold(version) : nullptr;
    if (auto snapshot = lease ? table.at(version) : nullptr) return {std::move(snapshot), std::move(lease)};
    fail(kError, "version {} of {} {}; it has the versions {} to {}", version, name,
         has_been ? "is past its retention and has been cleaned up" : "does not exist", oldest_version(table), newest);
}

int64_t version_as_of(Table& table, int64_t time_ms, const std::string& name) {
    const auto asked = [&] { return timestamp_value(time_ms).ToString(); };
    const auto newest = table.latest()->version;
    const auto time_of = [&](int64_t version) { return table.commit_of(version).value_or(delta::Commit()).time_ms; };
    if (time_ms > std::max(table.host().clock->now_ms(), time_of(newest))) {
        fail(kError, "{} has no version as of {}, which is in the future", name, asked());
    }
    if (const auto version = table.version_at(time_ms)) return *version;
    const auto oldest = oldest_version(table);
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
