#include "base/numbered_log.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {

NumberedLog::NumberedLog(FileStorePtr store, std::string folder, const std::string& checkpoint_extension)
    : store_(std::move(store)), folder_(std::move(folder)), checkpoint_suffix_(".checkpoint." + checkpoint_extension) {}

std::string NumberedLog::entry_path(int64_t version) const { return fmt::format("{}/{:020}.json", folder_, version); }

std::string NumberedLog::checkpoint_path(int64_t version) const {
    return fmt::format("{}/{:020}{}", folder_, version, checkpoint_suffix_);
}

NumberedLog::Listing NumberedLog::list() const {
    Listing listing;
    for (const auto& name : store_->list(folder_)) {
        int64_t version = 0;
        const auto [suffix, error] = std::from_chars(name.data(), name.data() + name.size(), version);
        if (error != std::errc() || suffix - name.data() != 20) continue;
        const bool is_checkpoint = suffix == checkpoint_suffix_;
        if (is_checkpoint) listing.checkpoints.push_back(version);
        if (is_checkpoint || std::string_view(suffix) == ".json") listing.newest = version;
    }
    return listing;
}

void fail_damaged(const std::string& path, std::string_view cause) {
    fail(duckdb::ExceptionType::IO, "the file {} is damaged: {}", quote_value(path), cause);
}

void check_format_version(int64_t found, int64_t supported, const std::string& path) {
    if (found <= supported) return;
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED,
         "{} has Upwell's format version {}, and this Upwell reads up to version {}; use a newer Upwell",
         quote_value(path), found, supported);
}

}  // namespace upwell
