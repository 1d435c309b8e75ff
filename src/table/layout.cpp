#include "table/layout.hpp"

#include <ranges>
#include <unordered_map>

#include "base/tasks.hpp"
#include "table/file_reader.hpp"
#include "table/partitions.hpp"

namespace upwell {
namespace {

constexpr uint64_t kSmallFileBytes = uint64_t{4} << 20U;
// A file belongs to the first tier whose limit is above its live rows. Each row is copied about once a tier.
constexpr std::array<uint64_t, 4> kTierLimits{kSmallFileRows, 8 * kSmallFileRows, 64 * kSmallFileRows,
                                              kMaxFileRows / 2};
constexpr size_t kFilesPerMerge = 8;

bool is_small(const DataFilePtr& file) {
    return file->rows() <= kSmallFileRows && file->parquet()->facts().bytes <= kSmallFileBytes;
}

const std::string& run_of(const DataFilePtr& file) { return file->parquet()->facts().sorted_run; }

// How many rows a file counts for. Wide rows count as several, and files that were clustered together count as one.
class Weights {
public:
    explicit Weights(const DataFiles& files) {
        for (const auto& file : files) {
            if (!run_of(file).empty()) runs_[run_of(file)] += own(file);
        }
    }

    uint64_t of(const DataFilePtr& file) const { return run_of(file).empty() ? own(file) : runs_.at(run_of(file)); }
    // Past the last tier for a file that is large enough.
    size_t tier_of(const DataFilePtr& file) const {
        return std::ranges::upper_bound(kTierLimits, of(file)) - kTierLimits.begin();
    }
    static uint64_t own(const DataFilePtr& file) {
        return std::max(file->live_rows(), file->parquet()->facts().bytes / (kMaxFileBytes / kMaxFileRows));
    }

private:
    std::map<std::string_view, uint64_t> runs_;
};

// Files that were clustered together count once.
size_t count_runs(const DataFiles& files) {
    std::set<std::string_view> runs;
    for (const auto& file : files) runs.insert(run_of(file).empty() ? file->parquet()->facts().path : run_of(file));
    return runs.size();
}

bool has_deletions(const DataFilePtr& file) { return file->deleted_rows() > 0; }

// Takes the tier's files out of the list if they are many, with the smaller ones between them so that rows keep
// their order.
DataFiles take_crowded_tier(DataFiles& files, size_t tier, const Weights& weights) {
    const auto in_tier = [&](const DataFilePtr& file) { return weights.tier_of(file) == tier; };
    DataFiles members;
    std::ranges::copy_if(files, std::back_inserter(members), in_tier);
    auto remaining = members.size();
    if (remaining < kFilesPerMerge || count_runs(members) < kFilesPerMerge) return {};
    DataFiles group;
    DataFiles others;
    for (const auto& file : files) {
        const bool lies_between = !group.empty() && remaining > 0 && weights.tier_of(file) < tier;
        (in_tier(file) || lies_between ? group : others).push_back(file);
        if (in_tier(file)) --remaining;
    }
    files = std::move(others);
    return group;
}

}  // namespace

FileGroups groups_for_commit(const FileTarget& target, const DataFiles& files, DeletionVectors vectors) {
    // All small files go into one, to be synced once. In a small table that takes the later files along, for order.
    const bool keeps_order = !target.sorts_rows() && live_rows(files) <= kSmallFileRows;
    // Each row that is copied is a change to the table's views, so many small files get vectors as a large one does.
    uint64_t rows_to_copy = 0;
    for (const auto& file : files) rows_to_copy += is_small(file) && file->has_unwritten_deletions() ? file->rows() : 0;
    const bool copies_small = vectors == DeletionVectors::Forbidden || rows_to_copy <= kFilesPerMerge * kSmallFileRows;
    FileGroups groups;
    DataFiles small;
    for (const auto& file : files) {
        const bool is_new = !file->parquet()->is_written();
        if (is_small(file)) {
            if (is_new || (copies_small && file->has_unwritten_deletions()) || (keeps_order && !small.empty()))
                small.push_back(file);
        } else if (is_new || (file->has_unwritten_deletions() && vectors == DeletionVectors::Forbidden)) {
            groups.push_back({file});
        }
    }
    if (!small.empty()) groups.push_back(std::move(small));
    return groups;
}

FileGroups groups_for_compaction(const DataFiles& files) {
    FileGroups groups;
    auto others = files;
    const Weights weights(files);
    for (size_t tier = kTierLimits.size(); tier-- > 0;) {
        if (auto group = take_crowded_tier(others, tier, weights); !group.empty()) groups.push_back(std::move(group));
    }
    for (const auto& file : others) {
        if (file->deleted_rows() * 10 >= file->rows()) groups.push_back({file});
    }
    return groups;
}

FileGroups groups_for_packing(const DataFiles& files) {
    const Weights weights(files);
    FileGroups groups;
    DataFiles bin;
    uint64_t bin_weight = 0;
    const auto close_bin = [&] {
        if (count_runs(bin) > 1 || std::ranges::any_of(bin, has_deletions)) groups.push_back(bin);
        bin.clear();
        bin_weight = 0;
    };
    for (const auto& file : files) {
        if (weights.tier_of(file) == kTierLimits.size()) {
            if (has_deletions(file)) groups.push_back({file});
            continue;
        }
        if (bin_weight + Weights::own(file) > kMaxFileRows) close_bin();
        bin.push_back(file);
        bin_weight += Weights::own(file);
    }
    close_bin();
    return groups;
}

FileGroups groups_for_clustering(const FileTarget& target, const DataFiles& files) {
    // Sorting a run of this size again with newer rows would cost more than it gains.
    constexpr uint64_t kSettledRows = 64 * kMaxFileRows;
    const Weights weights(files);
    const auto prefix = target.run_prefix();
    const auto is_sorted = [&](const DataFilePtr& file) {
        return run_of(file).starts_with(prefix) && !has_deletions(file);
    };
    auto group = files;
    std::erase_if(group, [&](const DataFilePtr& file) { return is_sorted(file) && weights.of(file) >= kSettledRows; });
    if (count_runs(group) <= 1 && std::ranges::all_of(group, is_sorted)) return {};
    return {group};
}

FileGroups groups_by_partition(const FileTarget& target, const DataFiles& files,
                               const std::function<FileGroups(const DataFiles&)>& choose) {
    if (target.partition_columns.empty()) return choose(files);
    FileGroups groups;
    for (const auto& [key, members] : files_by_partition(files, target.schema, target.partition_columns)) {
        std::ranges::move(choose(members), std::back_inserter(groups));
    }
    return groups;
}

void copy_live_rows(const FileTarget& target, const DataFiles& files, FileSink& sink) {
    const ReadRequest request{target.schema, every_position(target.schema.size())};
    for (const auto& file : files) {
        FileReader(target.context, request, *file).read_all([&](duckdb::DataChunk& chunk) {
            throw_if_interrupted(target.context);
            sink.append(chunk);
        });
    }
}

DataFiles rewrite(const FileTarget& target, const DataFiles& files, const FileGroups& groups) {
    if (groups.empty()) return files;
    std::unordered_map<uint64_t, DataFiles> replacements;
    for (const auto& file : groups | std::views::join) replacements[file->id()];
    run_tasks(target.context, groups.size(), [&](size_t index) {
        const auto& first = groups[index].front();
        auto group_target = target;
        group_target.position = first->parquet()->facts().position;
        FileSink sink(group_target);
        copy_live_rows(target, groups[index], sink);
        replacements.at(first->id()) = sink.finish();
    });
    DataFiles result;
    for (const auto& file : files) {
        if (const auto found = replacements.find(file->id()); found != replacements.end()) {
            result.insert(result.end(), found->second.begin(), found->second.end());
        } else {
            result.push_back(file);
        }
    }
    return result;
}

}  // namespace upwell
