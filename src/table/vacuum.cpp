#include "table/vacuum.hpp"

#include "base/error.hpp"
#include "base/location.hpp"
#include "table/delta/header.hpp"
#include "table/file_target.hpp"
#include "table/last_changes.hpp"

namespace upwell {
namespace {

// Other engines take no leases, and rely on Delta's default retention instead.
constexpr int64_t kLeastForeignAgeMs = 7 * kMsPerDay;
constexpr int64_t kLeastStagedAgeMs = kMsPerDay;
// They may also be about to commit on top of a version that they have just read.
constexpr int64_t kLeastLogAgeMs = kMsPerHour;

struct FoundFile {
    std::string path;
    std::string name;
    FileStatus status;
};

bool is_staged(const std::string& name) { return name.starts_with('.') && name.ends_with(".tmp"); }

bool is_data(const std::string& name) {
    return !name.starts_with('.') && !name.starts_with('_') &&
           (name.ends_with(".parquet") || (name.starts_with("deletion_vector_") && name.ends_with(".bin")));
}

// Follows no link, and leaves out whatever no Delta writer would have made.
void find_files(FileStore& store, const std::string& folder, const std::string& root, std::vector<FoundFile>& found) {
    const auto entries = store.entries(folder);
    const bool is_log = folder.ends_with("/_delta_log");
    if (folder != root && std::ranges::binary_search(entries, "_delta_log", {}, &FolderEntry::name)) return;
    for (const auto& [name, status] : entries) {
        if (is_log && !is_staged(name)) continue;
        auto path = fmt::format("{}/{}", folder, name);
        const bool is_ours = name == "_delta_log" || name == delta::kStateFolder || name == delta::kChangeFolder;
        const bool is_hidden = name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
        if (status.kind == FileStatus::Kind::Folder && (is_ours || !is_hidden)) {
            find_files(store, path, root, found);
        } else if (status.kind == FileStatus::Kind::File && (is_staged(name) || is_data(name))) {
            found.push_back({std::move(path), name, status});
        }
    }
}

// Of a file that no version has. The lease was read after the file was found.
bool may_be_in_flight(const FoundFile& file, std::optional<int64_t> oldest_leased) {
    if (is_staged(file.name)) return file.status.age_ms() < kLeastStagedAgeMs;
    const auto base = NewFiles::base_version_in(file.name);
    return base ? oldest_leased && *base >= *oldest_leased : file.status.age_ms() < kLeastForeignAgeMs;
}

class Vacuum {
public:
    Vacuum(Table& table, const VacuumRequest& request)
        : table_(table), store_(*table.host().store), request_(request) {}

    FileSizes run() {
        const auto latest = table_.latest();
        delta::header_of(*latest).check_writable();
        const auto& options = latest->options();
        horizon_ = oldest_retained(table_, request_.retention_ms.value_or(options.data_retention_ms));
        std::vector<FoundFile> found;
        find_files(store_, table_.location(), table_.location(), found);
        settle_horizon();

        const auto now_ms = table_.host().clock->now_ms();
        const auto kept =
            files_since(table_, horizon_, now_ms - request_.retention_ms.value_or(options.change_retention_ms));
        FileSizes removed;
        for (const auto& file : found) {
            if (kept.contains(file.path) || may_be_in_flight(file, oldest_leased_)) continue;
            if (!request_.is_dry_run) store_.remove(file.path);
            removed[file.path] = file.status.bytes;
        }
        if (request_.is_dry_run) return removed;
        shorten_log(std::min({horizon_, latest->version - 1, table_.version_at(now_ms - kLeastLogAgeMs).value_or(-1)}));
        for (const auto& lease : table_.keep_folder().expired_leases()) store_.remove(lease.path);
        return removed;
    }

private:
    // Leases come first: a new view has one until it is named, and holds its sources from then on.
    bool lower_horizon_to_needs() {
        const auto before = horizon_;
        oldest_leased_ = table_.keep_folder().oldest_leased();
        horizon_ = std::min(horizon_, oldest_leased_.value_or(horizon_));
        horizon_ = std::min(horizon_, request_.oldest_needed().value_or(horizon_));
        return horizon_ < before;
    }

    void settle_horizon() {
        const auto& folder = table_.keep_folder();
        lower_horizon_to_needs();
        while (!request_.is_dry_run && horizon_ > 0) {
            // Its own marker even if there is one, because another vacuum may take that back.
            const auto marker = folder.new_path(Marker::Horizon, horizon_);
            const auto earlier = folder.list(Marker::Horizon);
            store_.put_if_absent(marker, "", {table_.log().entry_path(table_.latest()->version)});
            if (lower_horizon_to_needs()) {
                store_.remove(marker);
                continue;
            }
            for (const auto& [version, path] : earlier) {
                if (version <= horizon_) store_.remove(path);
            }
            return;
        }
    }

    void shorten_log(int64_t limit) {
        const auto listing = table_.log().list();
        const auto later = std::ranges::upper_bound(listing.checkpoints, limit);
        if (later == listing.checkpoints.begin() || *std::prev(later) <= listing.oldest) return;
        // Read afresh, so that nothing goes if the checkpoint is damaged.
        const auto start = Table(table_.host(), table_.location()).at(*std::prev(later));
        if (!start) return;
        LastChanges(table_, *start).save(table_, *start);
        table_.log().remove_before(start->version);
    }

    Table& table_;
    FileStore& store_;
    const VacuumRequest& request_;
    int64_t horizon_ = 0;
    std::optional<int64_t> oldest_leased_;
};

}  // namespace

FileSizes vacuum(Table& table, const VacuumRequest& request) { return Vacuum(table, request).run(); }

int64_t oldest_retained(Table& table, int64_t retention_ms) {
    if (retention_ms == 0) return table.latest()->version;
    const auto version = table.version_at(table.host().clock->now_ms() - retention_ms);
    return std::max(version.value_or(0), table.keep_folder().horizon());
}

std::set<std::string> files_since(Table& table, int64_t version, int64_t changes_after_ms) {
    auto first = table.at(version);
    for (const auto checkpoint : first ? std::vector<int64_t>() : table.log().list().checkpoints) {
        if (!first && checkpoint > version) first = table.at(checkpoint);
    }
    const auto fail_missing = [&](int64_t missing) {
        raise_fault(Fault::Conflict, fmt::format("the log entry '{}' is missing", table.log().entry_path(missing)));
    };
    if (!first) fail_missing(version);
    const auto& folder = *first->header->folder;
    std::set<std::string> paths;
    const auto keep = [&](const std::vector<delta::FileAction>& files) {
        for (const auto& file : files) {
            paths.insert(normal_path(folder.resolve_uri(file.path)));
            if (file.vector && file.vector->storage_type != "i")
                paths.insert(normal_path(delta::vector_location(folder.location, *file.vector)));
        }
    };
    keep(delta::files_added(delta::summarize(*first)));
    // A gap in the log must not pass for its end.
    for (auto next = first->version, end = table.log().list().newest; next <= end; ++next) {
        const auto commit = table.commit_of(next);
        if (!commit && next > first->version) fail_missing(next);
        if (!commit) continue;
        keep(delta::files_added(*commit));
        if (commit->time_ms > changes_after_ms) keep(commit->change_files);
    }
    return paths;
}

}  // namespace upwell
