#include "table/delta/replay.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/delta/header.hpp"
#include "table/delta/schema.hpp"
#include "table/delta/statistics.hpp"

namespace upwell::delta {
namespace {

int64_t position_of(const DataFilePtr& file) { return file->parquet()->facts().position; }

// Makes the files and states that one commit names.
class Resolver {
public:
    Resolver(TableFolderPtr folder, int64_t version, const KnownFiles& known)
        : folder_(std::move(folder)), version_(version), known_(known) {}

    uint64_t id(const FileAction& action) const { return ParquetFile::id_of(*folder_, action.path); }

    // `earlier` is the same file with other deletions, or null.
    DataFilePtr file(const FileAction& add, DataFilePtr earlier) const {
        if (const auto found = known_.find(id(add)); found != known_.end()) earlier = found->second;
        if (!earlier) return std::make_shared<DataFile>(new_file(add), add.vector);
        return earlier->vector() == add.vector ? earlier : std::make_shared<DataFile>(earlier->parquet(), add.vector);
    }

    // `earlier` may be null.
    FileSetPtr state(const std::string& name, const std::string& text, const FileSetPtr& earlier) const {
        KnownFiles earlier_files;
        if (earlier) {
            for (const auto& file : earlier->files) earlier_files[file->id()] = file;
        }
        const auto listing = parse_json(text);
        FileSet state{state_id(folder_->table_id, name), decode_schema(listing.at("schema"))};
        for (const auto& entry : listing.at("files")) {
            const auto add = decode_file_action(entry);
            state.files.push_back(file(add, earlier_files[id(add)]));
        }
        return std::make_shared<FileSet>(std::move(state));
    }

private:
    ParquetFilePtr new_file(const FileAction& add) const {
        const auto rows = decode_row_count(add.statistics);
        const bool is_relative = !add.path.starts_with('/') && add.path.find(":/") == std::string::npos;
        if (!rows || *rows > std::numeric_limits<uint32_t>::max() || add.bytes == 0 || !is_relative) {
            fail(duckdb::ExceptionType::NOT_IMPLEMENTED,
                 "cannot read the Delta table {}: the file {} needs a relative path, a size, and a count of rows "
                 "below 2^32",
                 quote_value(folder_->location), quote_value(add.path));
        }
        // Other writers' bounds may ignore NaN, or be rounded inwards.
        auto statistics = add.position ? add.statistics : encode_statistics(*rows);
        return std::make_shared<ParquetFile>(
            folder_, ParquetFile::Facts{add.path, *rows, add.bytes, add.time_ms, add.position.value_or(version_),
                                        std::move(statistics), add.partition, add.seal, add.sorted_run});
    }

    TableFolderPtr folder_;
    int64_t version_;
    const KnownFiles& known_;
};

// What one commit says about one file.
struct Mention {
    const FileAction* remove = nullptr;
    const FileAction* add = nullptr;
};

DataFiles next_files(const DataFiles& before, const Commit& commit, const Resolver& resolver,
                     std::vector<FileTransition>& transitions) {
    std::unordered_map<uint64_t, Mention> mentions;
    for (const auto& remove : commit.removes) mentions[resolver.id(remove)].remove = &remove;
    for (const auto& add : commit.adds) mentions[resolver.id(add)].add = &add;

    DataFiles files;
    files.reserve(before.size() + commit.adds.size());
    for (const auto& file : before) {
        const auto mention = mentions.extract(file->id());
        if (!mention) {
            files.push_back(file);
            continue;
        }
        const auto [remove, add] = mention.mapped();
        const auto after = add != nullptr ? resolver.file(*add, file) : nullptr;
        if (after) files.push_back(after);
        if ((add != nullptr ? add : remove)->changes_data) transitions.push_back({file, after});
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

}  // namespace

std::shared_ptr<const Header> Replay::next_header(const Snapshot& before, const Commit& commit,
                                                  const std::string& path) const {
    if (!before.header && !(commit.protocol && commit.metadata)) fail_damaged(path, "it lacks the protocol or schema");
    if (!commit.protocol && !commit.metadata && commit.applications.empty()) return before.header;
    auto header = decode_header(host_, location_, commit.protocol ? *commit.protocol : before.header->protocol,
                                commit.metadata ? *commit.metadata : before.header->metadata);
    // Files are told apart by the folder's id, so it stays even if another writer gives the table a new one.
    if (before.header) header.folder = before.header->folder;
    header.applications = commit.applications;
    if (before.header)
        header.applications.insert(before.header->applications.begin(), before.header->applications.end());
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
                snapshot->header->metadata.id, snapshot->definition().schema,
                next_files(before ? before->rows->files : none, commit, resolver, step.transitions));
            step.changes_schema = commit.metadata && before && before->rows->schema != snapshot->rows->schema;
        }
        apply_domains(*snapshot, commit, resolver);
        return step;
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
}

std::vector<FileTransition> compare_files(const DataFiles& before, const DataFiles& after) {
    // Most commits touch only the end of the list.
    const auto [first_before, first_after] = std::ranges::mismatch(before, after);
    KnownFiles unmatched;
    for (const auto& file : std::span(first_before, before.end())) unmatched[file->id()] = file;
    std::vector<FileTransition> transitions;
    for (const auto& file : std::span(first_after, after.end())) {
        const auto match = unmatched.extract(file->id());
        const auto earlier = match ? match.mapped() : nullptr;
        if (!earlier || earlier->vector() != file->vector()) transitions.push_back({earlier, file});
    }
    for (const auto& file : std::span(first_before, before.end())) {
        if (unmatched.contains(file->id())) transitions.push_back({file, nullptr});
    }
    return transitions;
}

FileAction add_action(const DataFile& file) {
    ensure(file.parquet()->is_written() && !file.has_unwritten_deletions(), "the log names only what is written");
    const auto& facts = file.parquet()->facts();
    return {.path = facts.path,
            .bytes = facts.bytes,
            .time_ms = facts.modified_ms,
            .vector = file.vector(),
            .partition = facts.partition,
            .statistics = file.vector() ? loosen_statistics(facts.statistics) : facts.statistics,
            .position = facts.position,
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
    Commit summary{.protocol = snapshot.header->protocol,
                   .metadata = snapshot.header->metadata,
                   .domains = {snapshot.domains.begin(), snapshot.domains.end()},
                   .applications = snapshot.header->applications};
    for (const auto& file : snapshot.rows->files) summary.adds.emplace_back(add_action(*file)).changes_data = false;
    for (const auto& [name, state] : snapshot.states) {
        summary.domains[std::string(kStateDomainPrefix) + name] = encode_state(state->schema, state->files);
    }
    return summary;
}

}  // namespace upwell::delta
