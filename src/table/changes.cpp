#include "table/changes.hpp"

namespace upwell {
namespace {

RowBitmap live_in(const DataFile& file) {
    RowBitmap rows;
    rows.addRange(0, file.rows());
    return rows -= file.deleted();
}

// Joins each file's transitions where one starts as the one before ended.
std::vector<delta::FileTransition> join(const std::vector<delta::FileTransition>& transitions) {
    std::vector<delta::FileTransition> joined;
    std::unordered_map<uint64_t, size_t> last_of_file;
    for (const auto& transition : transitions) {
        const auto id = (transition.before ? transition.before : transition.after)->id();
        const auto last = last_of_file.find(id);
        // They do not meet if a compaction removed the file in between, and a later commit brought it back.
        if (last != last_of_file.end() && !joined[last->second].after == !transition.before) {
            joined[last->second].after = transition.after;
        } else {
            last_of_file[id] = joined.size();
            joined.push_back(transition);
        }
    }
    return joined;
}

}  // namespace

std::vector<FileChange> net_changes(const std::vector<delta::FileTransition>& transitions) {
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
