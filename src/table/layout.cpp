#include "table/layout.hpp"

#include <ranges>
#include <unordered_map>

#include "base/tasks.hpp"
#include "table/file_reader.hpp"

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

bool must_be_written(const DataFilePtr& file) {
    return !file->parquet()->is_written() || file->has_unwritten_deletions();
}

// Past the last tier for a file that is large enough. Wide rows count as several.
size_t tier_of(const DataFilePtr& file) {
    const uint64_t weight =
        std::max(file->live_rows(), file->parquet()->facts().bytes / (kMaxFileBytes / kMaxFileRows));
    return std::ranges::upper_bound(kTierLimits, weight) - kTierLimits.begin();
}

// Takes the tier's files out of the list if they are many, with the smaller ones between them so that rows keep
// their order.
DataFiles take_crowded_tier(DataFiles& files, size_t tier) {
    const auto in_tier = [tier](const DataFilePtr& file) { return tier_of(file) == tier; };
    auto remaining = static_cast<size_t>(std::ranges::count_if(files, in_tier));
    if (remaining < kFilesPerMerge) return {};
    DataFiles group;
    DataFiles others;
    for (const auto& file : files) {
        const bool lies_between = !group.empty() && remaining > 0 && tier_of(file) < tier;
        (in_tier(file) || lies_between ? group : others).push_back(file);
        if (in_tier(file)) --remaining;
    }
    files = std::move(others);
    return group;
}

}  // namespace

FileGroups groups_for_commit(const DataFiles& files, DeletionVectors vectors) {
    // All small files go into one, to be synced once. In a small table that takes the later files along, for order.
    const bool keeps_order = live_rows(files) <= kSmallFileRows;
    FileGroups groups;
    DataFiles small;
    for (const auto& file : files) {
        if (is_small(file)) {
            if (must_be_written(file) || (keeps_order && !small.empty())) small.push_back(file);
        } else if (must_be_written(file) && (vectors == DeletionVectors::Forbidden || !file->parquet()->is_written())) {
            groups.push_back({file});
        }
    }
    if (!small.empty()) groups.push_back(std::move(small));
    return groups;
}

FileGroups groups_for_compaction(const DataFiles& files) {
    FileGroups groups;
    auto others = files;
    for (size_t tier = kTierLimits.size(); tier-- > 0;) {
        if (auto group = take_crowded_tier(others, tier); !group.empty()) groups.push_back(std::move(group));
    }
    for (const auto& file : others) {
        if (file->deleted_rows() * 10 >= file->rows()) groups.push_back({file});
    }
    return groups;
}

void copy_live_rows(const FileTarget& target, const DataFiles& files, FileSink& sink) {
    const ReadRequest request{target.schema, column_positions(target.schema)};
    for (const auto& file : files) {
        FileReader(target.context, request, *file).read_all([&](duckdb::DataChunk& chunk) {
            if (target.context.IsInterrupted()) throw duckdb::InterruptException();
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
