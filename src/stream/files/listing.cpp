#include "stream/files/listing.hpp"

#include <fnmatch.h>

#include <set>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell::files {
namespace {

using duckdb::StringUtil;
using Kind = FileStatus::Kind;
using Patterns = std::span<const std::string>;

// As Spark's HadoopFSUtils.shouldFilterOutPathName.
bool is_hidden(const std::string& name) {
    return (name.starts_with('_') && name.find('=') == std::string::npos) || name.starts_with('.') ||
           name.ends_with("._COPYING_");
}

// fnmatch() lacks Hadoop's {a,b}.
bool matches(const std::string& pattern, const std::string& name) {
    const size_t close = pattern.find('}');
    const size_t open = close == std::string::npos ? close : pattern.rfind('{', close);
    if (open == std::string::npos) return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    for (size_t start = open + 1, end = 0; start <= close; start = end + 1) {
        end = std::min(pattern.find(',', start), close);
        if (matches(pattern.substr(0, open) + pattern.substr(start, end - start) + pattern.substr(close + 1), name))
            return true;
    }
    return false;
}

struct Walk {
    void visit_folder(const ListedFile& folder, Patterns patterns) {
        throw_if_interrupted(context);
        // A link may lead back to a folder above it.
        if (!ancestors.insert(folder.path).second) return;
        for (auto& [name, status] : store.entries(folder.path)) {
            if (is_hidden(name)) continue;
            const auto relative = folder.relative_path.empty() ? name : folder.relative_path + "/" + name;
            const ListedFile entry{folder.path + "/" + name, relative, std::move(status)};
            if (!patterns.empty()) {
                visit_if_matching(entry, name, patterns);
            } else if (options.subfolders != Subfolders::PartitionsOnly || entry.status.kind != Kind::Folder ||
                       name.find('=') != std::string::npos) {
                visit(entry, name, {});
            }
        }
        ancestors.erase(folder.path);
    }

    void visit_if_matching(const ListedFile& entry, const std::string& name, Patterns patterns) {
        if (patterns.front() == "**" && patterns.size() > 1) {
            visit_if_matching(entry, name, patterns.subspan(1));
            visit(entry, name, patterns);
        } else if (matches(patterns.front(), name)) {
            visit(entry, name, patterns.subspan(1));
        }
    }

    void visit(ListedFile entry, const std::string& name, Patterns patterns) {
        if (entry.status.kind == Kind::Other) {
            entry.path = absolute_location(entry.path, "a link");
            guard(context, entry.path);
            entry.status = store.status(entry.path).value_or(entry.status);
        }
        if (entry.status.kind == Kind::Folder) visit_folder(entry, patterns);
        if (entry.status.kind == Kind::File && entry.status.bytes > 0 && patterns.empty() &&
            matches(options.name_pattern, name))
            found.insert({entry.relative_path, entry});
    }

    duckdb::ClientContext& context;
    FileStore& store;
    const Guard& guard;
    const FileOptions& options;
    std::set<std::string> ancestors;
    std::map<std::string, ListedFile> found;
};

}  // namespace

std::vector<ListedFile> list_files(duckdb::ClientContext& context, FileStore& store, const Guard& guard,
                                   const std::string& path, const FileOptions& options) {
    size_t wildcard = path.find_first_of("*?[{");
    if (wildcard != std::string::npos && path.find("://") == std::string::npos) {
        // A file may have brackets in its name.
        const auto literal = absolute_location(path, "the files");
        guard(context, literal);
        if (store.exists(literal)) wildcard = std::string::npos;
    }
    const size_t root_end = wildcard == std::string::npos ? path.size() : path.rfind('/', wildcard) + 1;
    const auto root =
        absolute_location(wildcard != std::string::npos && root_end == 0 ? "." : path.substr(0, root_end), "the files");
    guard(context, root);
    const auto patterns = StringUtil::Split(path.substr(root_end), '/');
    const bool is_bucket = is_in_s3(root) && root.find('/', kS3Scheme.size()) == std::string::npos;
    const auto status = is_bucket ? std::nullopt : store.status(root);
    if (!status && !is_in_s3(root)) fail(duckdb::ExceptionType::IO, "there is no file or folder {}", quote_value(root));

    Walk walk{context, store, guard, options};
    walk.visit({root, "", status.value_or(FileStatus{.kind = Kind::Folder})}, root.substr(root.rfind('/') + 1),
               patterns);
    std::vector<ListedFile> files;
    for (auto& [name, file] : walk.found) files.push_back(std::move(file));
    return files;
}

std::vector<std::pair<std::string, std::string>> partition_values(const ListedFile& file, const FileOptions& options) {
    std::vector<std::pair<std::string, std::string>> values;
    if (options.subfolders == Subfolders::NoneIsPartition) return values;
    for (const auto& folder : StringUtil::Split(file.relative_path.substr(0, file.relative_path.rfind('/') + 1), '/')) {
        const size_t sign = folder.find('=');
        if (sign == 0 || sign == std::string::npos) continue;
        auto name = StringUtil::URLDecode(folder.substr(0, sign));
        const auto value = StringUtil::URLDecode(folder.substr(sign + 1));
        const auto is_it = [&](const std::string& wanted) { return StringUtil::CIEquals(wanted, name); };
        if (options.partition_columns && std::ranges::none_of(*options.partition_columns, is_it)) continue;
        values.emplace_back(std::move(name), value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
    }
    return values;
}

}  // namespace upwell::files
