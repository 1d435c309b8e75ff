#include "table/file_target.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/digest.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "table/delta/header.hpp"
#include "table/delta/replay.hpp"

namespace upwell {
namespace {

// A UUID of version 8, whose layout is its maker's: twelve digits of the base version, this mark, and random ones.
constexpr std::string_view kMark = "-8ee1-";
constexpr size_t kVersionLength = 13;

}  // namespace

NewFiles::NewFiles(FileStorePtr store, int64_t base_version, LeasePtr lease)
    : store_(std::move(store)), base_version_(base_version), lease_(std::move(lease)) {
    lease_->require();
}

NewFiles::~NewFiles() {
    for (const auto& path : paths_) attempt([&] { store_->remove(path); });
}

std::string NewFiles::new_id() const {
    const auto digits = fmt::format("{:012x}", base_version_);
    return fmt::format("{}-{}{}{}", digits.substr(0, 8), digits.substr(8), kMark,
                       unique_id().substr(kVersionLength + kMark.size()));
}

std::optional<int64_t> NewFiles::base_version_in(std::string_view name) {
    const auto mark = name.find(kMark);
    if (mark == std::string_view::npos || mark < kVersionLength) return std::nullopt;
    std::string digits(name.substr(mark - kVersionLength, kVersionLength));
    if (digits[8] != '-') return std::nullopt;
    digits.erase(8, 1);
    int64_t version = 0;
    const auto* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, version, 16).ptr == end ? std::optional(version) : std::nullopt;
}

void NewFiles::add(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    paths_.insert(path);
}

bool NewFiles::release(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return paths_.erase(path) > 0;
}

std::string FileTarget::new_path(const delta::PartitionValues& partition) const {
    const auto name = new_files.new_id() + ".snappy.parquet";
    if (role == FileRole::State) return fmt::format("{}/part-{}", delta::kStateFolder, name);
    const auto inside = partition.empty() ? "" : delta::partition_folder(schema, partition_columns, partition);
    if (role == FileRole::Changes) return fmt::format("{}/{}cdc-{}", delta::kChangeFolder, inside, name);
    return fmt::format("{}part-{}", inside, name);
}

std::string FileTarget::run_prefix() const {
    std::vector<std::string> names;
    for (const auto column : cluster_columns) names.push_back(schema[column].stored_name());
    return digest_text(quote_names(names)) + "-";
}

FileTarget rows_target(duckdb::ClientContext& context, NewFiles& new_files, const delta::Header& header,
                       int64_t position) {
    const auto& table = header.definition;
    return {context,
            new_files,
            header.folder,
            FileRole::Rows,
            table.schema,
            position,
            table.partition_columns,
            table.cluster_columns,
            header.options.indexed_columns};
}

}  // namespace upwell
