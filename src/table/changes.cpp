#include "table/changes.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace upwell {
namespace {

RowBitmap live_in(const DataFile& file) {
    RowBitmap rows;
    rows.addRange(0, file.rows());
    return rows -= file.deleted();
}

bool is_same(const DataFilePtr& a, const DataFilePtr& b) { return a && b ? a->deletes_as(*b) : a == b; }

// Joins each file's transitions where one starts as the one before ended.
std::vector<FileTransition> join(const std::vector<FileTransition>& transitions) {
    std::vector<FileTransition> joined;
    std::unordered_map<uint64_t, size_t> last_of_file;
    for (const auto& transition : transitions) {
        const auto id = (transition.before ? transition.before : transition.after)->id();
        const auto last = last_of_file.find(id);
        // They do not meet if a compaction has touched the file in between.
        if (last != last_of_file.end() && is_same(joined[last->second].after, transition.before)) {
            joined[last->second].after = transition.after;
        } else {
            last_of_file[id] = joined.size();
            joined.push_back(transition);
        }
    }
    return joined;
}

}  // namespace

std::vector<FileTransition> compare_files(const DataFiles& before, const DataFiles& after) {
    // Most commits touch only the end of the list.
    const auto [first_before, first_after] = std::ranges::mismatch(before, after);
    std::unordered_map<uint64_t, DataFilePtr> unmatched;
    for (const auto& file : std::span(first_before, before.end())) unmatched[file->id()] = file;
    std::vector<FileTransition> transitions;
    for (const auto& file : std::span(first_after, after.end())) {
        const auto match = unmatched.extract(file->id());
        const auto earlier = match ? match.mapped() : nullptr;
        if (!earlier || !earlier->deletes_as(*file)) transitions.push_back({earlier, file});
    }
    for (const auto& file : std::span(first_before, before.end())) {
        if (unmatched.contains(file->id())) transitions.push_back({file, nullptr});
    }
    return transitions;
}

std::vector<FileChange> net_changes(const std::vector<FileTransition>& transitions) {
    std::vector<FileChange> changes;
    const auto emit = [&](const DataFilePtr& file, RowBitmap rows, int weight) {
        if (!rows.isEmpty()) changes.push_back({file, std::move(rows), weight});
    };
    for (const auto& [before, after] : join(transitions)) {
        if (before && after) {
            emit(before, after->deleted() - before->deleted(), -1);
            emit(after, before->deleted() - after->deleted(), +1);
        } else if (before) {
            emit(before, live_in(*before), -1);
        } else if (after) {
            emit(after, live_in(*after), +1);
        }
    }
    return changes;
}

}  // namespace upwell
