#include "table/delta/replay.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/delta/header.hpp"
#include "table/delta/schema.hpp"
#include "table/delta/statistics.hpp"
#include "table/file_reader.hpp"

namespace upwell::delta {
namespace {

int64_t position_of(const DataFilePtr& file) { return file->parquet()->facts().position; }

uint64_t variant_of(const FileAction& add) { return digest(std::to_string(add.time_ms), add.bytes); }

// Makes the files and states that one commit names.
class Resolver {
public:
    Resolver(TableFolderPtr folder, int64_t version, const KnownFiles& known)
        : folder_(std::move(folder)), version_(version), known_(known) {}

    uint64_t id(const FileAction& action) const { return ParquetFile::id_of(*folder_, action.path); }

    // `earlier` is the same file with other deletions, or null.
    DataFilePtr file(const FileAction& add, DataFilePtr earlier) const {
        if (const auto found = known_.find(id(add)); found != known_.end()) earlier = found->second;
        const auto& foreign = earlier ? earlier->parquet()->facts().foreign : nullptr;
        if (!earlier || (foreign && foreign->variant != variant_of(add)))
            return std::make_shared<DataFile>(new_file(add), add.vector);
        return earlier->vector() == add.vector ? earlier : std::make_shared<DataFile>(earlier->parquet(), add.vector);
    }

    // `earlier` may be null.
    FileSetPtr state(const std::string& name, const std::string& text, const FileSetPtr& earlier) const {
        KnownFiles earlier_files;
        if (earlier) {
            for (const auto& file : earlier->files) earlier_files[file->parquet()->path_id()] = file;
        }
        const auto listing = parse_json(text);
        FileSet state{state_id(folder_->table_id, name), decode_schema(listing.at("schema"), ColumnMapping::None)};
        for (const auto& entry : listing.at("files")) {
            const auto add = decode_file_action(entry);
            state.files.push_back(file(add, earlier_files[id(add)]));
        }
        return std::make_shared<FileSet>(std::move(state));
    }

private:
    ParquetFilePtr new_file(const FileAction& add) const {
        const auto rows = decode_row_count(add.statistics);
        check_row_count(add.path, rows.value_or(0));
        if (add.bytes == 0) fail_damaged(folder_->location, "its log gives no size for " + quote_value(add.path));
        ParquetFile::Facts facts{
            add.path,       rows.value_or(0), add.bytes, add.time_ms,   add.position.value_or(version_),
            add.statistics, add.partition,    add.seal,  add.sorted_run};
        if (!add.position || !rows) {
            facts.foreign = std::make_shared<ForeignFacts>(variant_of(add), !rows);
            // They may leave out the deleted rows, which another version has.
            if (add.vector) facts.statistics = rows ? encode_statistics(*rows) : "";
        }
        return std::make_shared<ParquetFile>(folder_, std::move(facts));
    }

    TableFolderPtr folder_;
    int64_t version_;
    const KnownFiles& known_;
};

// What one commit says about one file.
struct Mention {
    std::vector<const FileAction*> removes;
    const FileAction* add = nullptr;

    // Null if it leaves the file as it is, since a `remove` names a deletion vector too.
    const FileAction* deciding(const DataFile& file) const {
        const auto& vector = file.vector();
        const auto found = std::ranges::find_if(removes, [&](const FileAction* remove) {
            const auto& named = remove->vector;
            return named && vector ? named->path_or_inline == vector->path_or_inline && named->offset == vector->offset
                                   : !named && !vector;
        });
        return add != nullptr || found == removes.end() ? add : *found;
    }
};

DataFiles next_files(const DataFiles& before, const Commit& commit, const Resolver& resolver,
                     std::vector<FileTransition>& transitions) {
    std::unordered_map<uint64_t, Mention> mentions;
    for (const auto& remove : commit.removes) mentions[resolver.id(remove)].removes.push_back(&remove);
    for (const auto& add : commit.adds) mentions[resolver.id(add)].add = &add;

    DataFiles files;
    files.reserve(before.size() + commit.adds.size());
    for (const auto& file : before) {
        const auto mention = mentions.extract(file->parquet()->path_id());
        const auto* action = mention ? mention.mapped().deciding(*file) : nullptr;
        if (action == nullptr) {
            files.push_back(file);
            continue;
        }
        const auto after = action == mention.mapped().add ? resolver.file(*action, file) : nullptr;
        if (after) files.push_back(after);
        if (!action->changes_data) continue;
        const bool is_rewritten = after && after->id() != file->id();
        transitions.push_back({file, is_rewritten ? nullptr : after});
        if (is_rewritten) transitions.push_back({nullptr, after});
    }
    for (const auto& add : commit.adds) {
        if (mentions.erase(resolver.id(add)) == 0) continue;
        const auto file = resolver.file(add, nullptr);
        files.insert(std::ranges::upper_bound(files, position_of(file), {}, position_of), file);
        if (add.changes_data) transitions.push_back({nullptr, file});
    }
    return files;
}

void apply_domains(Snapshot& snapshot, const Commit& commit, const Resolver& resolver) {
    for (const auto& [domain, text] : commit.domains) {
        if (domain.starts_with(kStateDomainPrefix)) {
            const auto name = domain.substr(kStateDomainPrefix.size());
            if (text) {
                snapshot.states[name] = resolver.state(name, *text, snapshot.states[name]);
            } else {
                snapshot.states.erase(name);
            }
        } else if (text) {
            snapshot.domains[domain] = *text;
        } else {
            snapshot.domains.erase(domain);
        }
    }
}

uint64_t digest_of(const DataFiles& files) {
    uint64_t sum = 0;
    for (const auto& file : files) {
        const auto& vector = file->vector();
        sum += vector ? digest(vector->path_or_inline, file->id() + vector->offset.value_or(0)) : file->id();
    }
    return sum;
}

}  // namespace

std::shared_ptr<const TableHeader> Replay::next_header(const Snapshot& before, const Commit& commit,
                                                       const std::string& path) const {
    if (!before.header && !(commit.protocol && commit.metadata)) fail_damaged(path, "it lacks the protocol or schema");
    if (!commit.protocol && !commit.metadata && commit.applications.empty()) return before.header;
    auto header = decode_header(host_, location_, commit.protocol ? *commit.protocol : header_of(before).protocol,
                                commit.metadata ? *commit.metadata : header_of(before).metadata,
                                external_id_ ? Owner::Other : Owner::Upwell);
    header.applications = commit.applications;
    if (before.header) {
        // Files are told apart by the folder's id, so it stays even if another writer gives the table a new one.
        header.folder = before.header->folder;
        header.applications.insert(header_of(before).applications.begin(), header_of(before).applications.end());
    }
    return std::make_shared<Header>(std::move(header));
}

Step Replay::apply(const SnapshotPtr& before, int64_t version, const Commit& commit, const std::string& path,
                   const KnownFiles& known) const {
    try {
        auto snapshot = before ? std::make_shared<Snapshot>(*before) : std::make_shared<Snapshot>();
        snapshot->version = version;
        snapshot->time_ms = commit.time_ms;
        snapshot->header = next_header(*snapshot, commit, path);
        const Resolver resolver(snapshot->header->folder, version, known);
        Step step{snapshot};
        if (commit.metadata || !commit.adds.empty() || !commit.removes.empty()) {
            const DataFiles none;
            snapshot->rows = std::make_shared<FileSet>(
                external_id_.value_or(header_of(*snapshot).metadata.id), snapshot->definition().schema,
                next_files(before ? before->rows->files : none, commit, resolver, step.transitions));
            step.changes_schema = commit.metadata && before && before->rows->schema != snapshot->rows->schema;
        }
        if (external_id_) {
            snapshot->mark = {header_of(*snapshot).metadata.id, digest_of(snapshot->rows->files)};
        } else {
            apply_domains(*snapshot, commit, resolver);
        }
        return step;
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
}

FileAction add_action(const DataFile& file) {
    ensure(file.parquet()->is_written() && !file.has_unwritten_deletions(), "the log names only what is written");
    const auto& facts = file.parquet()->facts();
    const auto statistics = facts.foreign ? encode_statistics(file.rows()) : facts.statistics;
    return {.path = facts.path,
            .bytes = facts.bytes,
            .time_ms = facts.modified_ms,
            .vector = file.vector(),
            .partition = facts.partition,
            .statistics = file.vector() ? loosen_statistics(statistics) : statistics,
            .position = facts.foreign ? std::nullopt : std::optional(facts.position),
            .seal = facts.seal,
            .sorted_run = facts.sorted_run};
}

std::string encode_state(const Schema& schema, const DataFiles& files) {
    Json listing;
    listing["schema"] = encode_schema(schema);
    auto& entries = listing["files"] = Json::array();
    for (const auto& file : files) entries.push_back(encode_add(add_action(*file)));
    return listing.dump();
}

std::string state_id(const std::string& table_id, const std::string& name) { return table_id + "/" + name; }

std::vector<FileAction> files_added(const Commit& commit) {
    auto files = commit.adds;
    for (const auto& [domain, text] : commit.domains) {
        if (!text || !domain.starts_with(kStateDomainPrefix)) continue;
        const auto listing = parse_json(*text);
        for (const auto& entry : listing.at("files")) files.push_back(decode_file_action(entry));
    }
    return files;
}

Commit summarize(const Snapshot& snapshot) {
    Commit summary{.protocol = header_of(snapshot).protocol,
                   .metadata = header_of(snapshot).metadata,
                   .domains = {snapshot.domains.begin(), snapshot.domains.end()},
                   .applications = header_of(snapshot).applications};
    for (const auto& file : snapshot.rows->files) summary.adds.emplace_back(add_action(*file)).changes_data = false;
    for (const auto& [name, state] : snapshot.states) {
        summary.domains[std::string(kStateDomainPrefix) + name] = encode_state(state->schema, state->files);
    }
    return summary;
}

}  // namespace upwell::delta
