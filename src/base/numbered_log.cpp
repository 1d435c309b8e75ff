#include "base/numbered_log.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

constexpr size_t kDigits = 20;

std::optional<int64_t> version_of(const std::string& name) {
    int64_t version = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), version);
    return error == std::errc() && end == name.data() + kDigits && version >= 0 ? std::optional(version) : std::nullopt;
}

}  // namespace

NumberedLog::NumberedLog(FileStorePtr store, std::string folder, const std::string& checkpoint_extension)
    : store_(std::move(store)), folder_(std::move(folder)), checkpoint_suffix_(".checkpoint." + checkpoint_extension) {}

std::string NumberedLog::entry_path(int64_t version) const { return fmt::format("{}/{:020}.json", folder_, version); }

std::string NumberedLog::checkpoint_path(int64_t version) const {
    return fmt::format("{}/{:020}{}", folder_, version, checkpoint_suffix_);
}

NumberedLog::Listing NumberedLog::list() const {
    Listing listing;
    for (const auto& name : store_->list(folder_)) {
        const auto version = version_of(name);
        if (!version) continue;
        const auto suffix = std::string_view(name).substr(kDigits);
        if (suffix == ".json") listing.entries.push_back(*version);
        if (suffix == checkpoint_suffix_) listing.checkpoints.push_back(*version);
        if (suffix != checkpoint_suffix_ && suffix != ".json") {
            listing.others.emplace_back(*version, suffix);
            continue;
        }
        if (listing.oldest < 0) listing.oldest = *version;
        listing.newest = *version;
    }
    return listing;
}

bool NumberedLog::has(int64_t version) const {
    return store_->exists(entry_path(version)) || store_->exists(checkpoint_path(version));
}

void NumberedLog::remove_before(int64_t version) const {
    for (const auto& name : store_->list(folder_)) {
        if (version_of(name).value_or(version) < version) store_->remove(folder_ + "/" + name);
    }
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
