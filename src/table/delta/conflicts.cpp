#include "table/delta/conflicts.hpp"

#include <algorithm>

namespace upwell::delta {
namespace {

bool changes_header(const Commit& commit) { return commit.protocol || commit.metadata; }

bool remove_same_file(const Commit& ours, const Commit& winner) {
    std::set<std::string_view> paths;
    for (const auto& remove : ours.removes) paths.insert(remove.path);
    return std::ranges::any_of(winner.removes, [&](const auto& remove) { return paths.contains(remove.path); });
}

}  // namespace

bool conflicts(const Commit& ours, const Commit& winner) {
    if (changes_header(ours) || changes_header(winner) || remove_same_file(ours, winner)) return true;
    return !ours.is_blind_append && !winner.is_blind_append && ours.changes_content() && winner.changes_content();
}

}  // namespace upwell::delta
