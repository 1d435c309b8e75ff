#include "stream/files/misfits.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "stream/batch.hpp"

namespace upwell::files {
namespace {

using duckdb::idx_t;

// A list may have several misfits under one name, and a column may be called as our own fields are.
void keep(Json& entry, const std::string& column, std::string_view text) {
    auto& kept = entry[column];
    if (kept.is_null()) {
        kept = text;
        return;
    }
    if (!kept.is_array()) kept = Json::array({kept});
    kept.push_back(text);
}

}  // namespace

void fail_at(const std::string& path, std::string_view unit, uint64_t place, std::string_view cause) {
    fail(duckdb::ExceptionType::INVALID_INPUT, "{}, {} {}: {}", quote_value(path), unit, place, cause);
}

Json& Misfits::entry(idx_t row, Remedy remedy, std::string_view cause) {
    if (remedy != Remedy::Rescue) fail_at(path_, unit(), places_.at(row), cause);
    auto& found = entries_[row];
    if (found.is_null()) found = {{"_file_path", path_}, {"_" + unit(), places_.at(row)}, {"_error", cause}};
    return found;
}

void Misfits::malformed(idx_t row, std::string_view record, std::string_view cause) {
    keep(entry(row, options_.for_malformed, cause), "_record", record);
}

void Misfits::bad_value(idx_t row, const std::string& column, std::string_view text, std::string_view complaint) {
    const auto cause = fmt::format("the value {} of {} {}", quote_value(std::string(text)), column, complaint);
    keep(entry(row, options_.for_malformed, cause), column, text);
}

void Misfits::new_column(idx_t row, const std::string& column, std::string_view text) {
    if (options_.for_new_columns == Remedy::Ignore) {
        ++ignored_values_;
        return;
    }
    keep(entry(row, options_.for_new_columns, fmt::format("the schema has no column {}", column)), column, text);
}

void Misfits::finish_chunk(duckdb::ClientContext& context, duckdb::Vector& rescued) {
    duckdb::FlatVector::Validity(rescued).SetAllInvalid(places_.size());
    for (const auto& [row, found] : entries_) rescued.SetValue(row, found.dump());
    if (auto* batch = StreamBatch::of(context)) {
        if (!entries_.empty()) batch->count("rescued_records", entries_.size());
        if (ignored_values_ > 0) batch->count("values_outside_schema", ignored_values_);
    }
    places_.clear();
    entries_.clear();
    ignored_values_ = 0;
}

}  // namespace upwell::files
