#include "stream/files/taken_files.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::files {
namespace {

// No path has a NUL. The tag comes last, so that a key also tells of the file's name and size alone.
std::string key_of(const ListedFile& file) {
    return fmt::format("{}{}{}{}{}", file.relative_path, '\0', file.status.bytes, '\0', file.status.tag);
}

std::string_view name_in(std::string_view key) { return key.substr(0, key.find('\0')); }
std::string_view name_and_size_in(std::string_view key) { return key.substr(0, key.rfind('\0')); }

}  // namespace

std::vector<ListedFile> take_new_files(KeySet& taken, const std::vector<ListedFile>& present, Overwrites overwrites) {
    std::unordered_set<std::string_view> known;
    for (const auto& key : taken.all()) known.insert({name_in(key), name_and_size_in(key)});
    std::vector<ListedFile> files;
    for (const auto& file : present) {
        const auto key = key_of(file);
        if (overwrites == Overwrites::TakeAgain || !known.contains(name_in(key))) {
            if (taken.add({key})) files.push_back(file);
        } else if (overwrites == Overwrites::StopIfResized && !known.contains(name_and_size_in(key))) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "the file {} has changed since its rows were taken; refresh the table in full, or give "
                 "allowOverwrites := true to take such a file again or false to ignore it",
                 quote_value(file.path));
        }
    }
    return files;
}

std::vector<std::string> lost_files(const KeySet& taken, const std::vector<ListedFile>& present) {
    std::unordered_set<std::string> keys;
    for (const auto& file : present) keys.insert(key_of(file));
    std::vector<std::string> lost;
    for (const auto& key : taken.all()) {
        if (!keys.contains(key)) lost.emplace_back(name_in(key));
    }
    std::ranges::sort(lost);
    return lost;
}

}  // namespace upwell::files
