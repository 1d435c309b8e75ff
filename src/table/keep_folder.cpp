#include "table/keep_folder.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "table/delta/replay.hpp"

namespace upwell {
namespace {

std::string_view suffix_of(Marker marker) {
    constexpr std::array kSuffixes{".lease", ".horizon", ".changes"};
    return kSuffixes.at(static_cast<size_t>(marker));
}

}  // namespace

KeepFolder::KeepFolder(FileStorePtr store, const std::string& table_location)
    : store_(std::move(store)), folder_(fmt::format("{}/{}/keep", table_location, delta::kStateFolder)) {}

std::string KeepFolder::new_path(Marker marker, int64_t version) const {
    return fmt::format("{}/{:020}.{}{}", folder_, version, unique_id(), suffix_of(marker));
}

std::vector<KeepFolder::File> KeepFolder::list(Marker marker) const {
    std::vector<File> files;
    for (const auto& name : store_->list(folder_)) {
        const auto version = whole_number(name.substr(0, name.find('.')));
        if (version && name.ends_with(suffix_of(marker))) files.push_back({*version, folder_ + "/" + name});
    }
    return files;
}

int64_t KeepFolder::horizon() const {
    const auto files = list(Marker::Horizon);
    return files.empty() ? 0 : files.back().version;
}

std::optional<bool> KeepFolder::is_live(const File& lease) const {
    const auto status = store_->status(lease.path);
    return status ? std::optional(status->age_ms() < Lease::kLifetimeMs) : std::nullopt;
}

std::optional<int64_t> KeepFolder::oldest_leased() const {
    for (const auto& lease : list(Marker::Lease)) {
        if (is_live(lease) == true) return lease.version;
    }
    return std::nullopt;
}

std::vector<KeepFolder::File> KeepFolder::expired_leases() const {
    auto leases = list(Marker::Lease);
    std::erase_if(leases, [&](const File& lease) { return is_live(lease) != false; });
    return leases;
}

void KeepFolder::remove_before(Marker marker, int64_t version) const {
    for (const auto& file : list(marker)) {
        if (file.version < version) store_->remove(file.path);
    }
}

}  // namespace upwell
