#include "table/timeline.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/error.hpp"

namespace upwell {
namespace {

// Another engine may have called something a compaction that was none.
bool adds_up(const std::vector<FileChange>& changes, const Snapshot& from, const Snapshot& to) {
    auto rows = from.rows->live_rows();
    for (const auto& change : changes) rows += change.weight * change.rows.cardinality();
    return rows == to.rows->live_rows();
}

std::vector<FileChange> with_all_files(std::vector<FileChange> changes, const Snapshot& to) {
    std::unordered_set<uint64_t> present;
    for (const auto& file : to.rows->files) present.insert(file->id());
    for (const auto& change : changes) {
        const auto& file = *change.file->parquet();
        if (present.insert(file.id()).second && !file.folder().host.store->exists(file.location()))
            fail_absent(file.location());
    }
    return changes;
}

}  // namespace

std::optional<int64_t> Timeline::version_at(int64_t time_ms) {
    const auto versions = std::views::iota(int64_t{0}, latest()->version + 1);
    const auto later = std::ranges::partition_point(versions, [&](int64_t version) {
        const auto commit = describe(version);
        return !commit || commit->time_ms <= time_ms;
    });
    const int64_t version = (later - versions.begin()) - 1;
    return describe(version) ? std::optional(version) : std::nullopt;
}

LeasePtr Timeline::require_hold(int64_t version) {
    if (auto lease = hold(version)) return lease;
    raise_fault(Fault::Conflict, fmt::format("version {} of a table has been cleaned up", version));
}

std::optional<std::vector<FileTransition>> Timeline::walk(const Snapshot& from, const Snapshot& to) {
    std::vector<int64_t> versions;
    for (std::optional version = to.version; version != from.version; version = previous(*version)) {
        if (!version) return std::nullopt;
        versions.push_back(*version);
    }
    if (from.mark) {
        const auto start = at(from.version);
        if (!start || start->mark != from.mark) return std::nullopt;
    }
    std::vector<FileTransition> transitions;
    auto snapshot = std::make_shared<const Snapshot>(from);
    for (; !versions.empty(); versions.pop_back()) {
        if (versions.size() > 1 && can_leap_to(versions.back()) && can_leap_to(versions[versions.size() - 2])) continue;
        const auto next = step(snapshot, versions.back());
        // Files of a schema in between could not be read with either end's.
        if (!next || (next->changes_schema && !next->transitions.empty())) return std::nullopt;
        transitions.insert(transitions.end(), next->transitions.begin(), next->transitions.end());
        snapshot = next->snapshot;
    }
    return snapshot->mark == to.mark ? std::optional(std::move(transitions)) : std::nullopt;
}

std::vector<FileChange> Timeline::changes(const Snapshot& from, const Snapshot& to) {
    const auto between_ends = [&] { return net_changes(compare_files(from.rows->files, to.rows->files)); };
    if (!to.mark) {
        ensure(from.version <= to.version, "changes run forwards");
        const auto transitions = walk(from, to);
        return transitions ? net_changes(*transitions) : between_ends();
    }
    try {
        if (const auto transitions = walk(from, to)) {
            if (auto found = net_changes(*transitions); adds_up(found, from, to))
                return with_all_files(std::move(found), to);
        }
    } catch (const std::exception& error) {
        // The two ends may not need the file.
        if (!is_fault(error, Fault::Absent)) throw;
    }
    return with_all_files(between_ends(), to);
}

}  // namespace upwell
