#include "table/pending_commit.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "table/change_feed.hpp"
#include "table/changes.hpp"
#include "table/file_sink.hpp"

namespace upwell {
namespace {

std::string state_domain(const std::string& name) { return std::string(delta::kStateDomainPrefix) + name; }

// Another engine's VACUUM would remove a file of vectors that only a state uses, if it could see it.
std::string vector_folder(const SnapshotPtr& base) { return !base || !base->states.empty() ? delta::kStateFolder : ""; }

}  // namespace

PendingCommit::PendingCommit(Table& table, SnapshotPtr base, delta::Header header, NewFiles& new_files, CommitKind kind)
    : table_(table),
      base_(std::move(base)),
      header_(std::move(header)),
      new_files_(new_files),
      kind_(kind),
      commit_{.time_ms = table.host().clock->now_ms()},
      vectors_(vector_folder(base_), new_files.new_id()) {}

void PendingCommit::set_rows(duckdb::ClientContext& context, const DataFiles& files) {
    const DataFiles none;
    const bool changes_data = kind_ != CommitKind::Compaction;
    const auto transitions = compare_files(base_ ? base_->rows->files : none, pack_deletions(files));
    for (const auto& [before, after] : transitions) {
        if (before) {
            auto& remove = commit_.removes.emplace_back(delta::add_action(*before));
            remove.time_ms = commit_.time_ms;
            remove.changes_data = changes_data;
        }
        if (after) {
            commit_.adds.emplace_back(delta::add_action(*after)).changes_data = changes_data;
            named_files_[after->id()] = after;
            if (after->vector()) header_.enable_deletion_vectors();
        }
    }
    if (changes_data && header_.options.change_feed && base_) add_change_files(context, transitions);
}

void PendingCommit::add_change_files(duckdb::ClientContext& context, const std::vector<FileTransition>& transitions) {
    // Readers work out the change of whole files that only come or only go, and some get deletion vectors wrong.
    const auto has_vector = [](const delta::FileAction& file) { return file.vector.has_value(); };
    const bool is_plain = (commit_.adds.empty() || commit_.removes.empty()) &&
                          std::ranges::none_of(commit_.adds, has_vector) &&
                          std::ranges::none_of(commit_.removes, has_vector);
    const auto& table = header_.definition;
    if (is_plain || !keeps_columns(base_->rows->schema, table.schema)) return;

    auto schema = with_change_columns(table.schema);
    schema.resize(table.schema.size() + 1);
    const FileTarget target{context, new_files_, header_.folder, FileRole::Changes, schema, 0, table.partition_columns};
    FileSink sink(target);
    read_row_changes(context, table, net_changes(transitions), [&](duckdb::DataChunk& rows) { sink.append(rows); });
    for (const auto& file : sink.finish()) {
        commit_.change_files.emplace_back(delta::add_action(*file)).changes_data = false;
        named_files_[file->id()] = file;
    }
    if (!commit_.change_files.empty()) return;
    for (auto& add : commit_.adds) add.changes_data = false;
    for (auto& remove : commit_.removes) remove.changes_data = false;
}

void PendingCommit::set_state(const std::string& name, const Schema& schema, const DataFiles& files) {
    if (base_ && base_->states.contains(name)) {
        const auto& before = *base_->states.at(name);
        if (before.files == files && before.schema == schema) return;
    }
    const auto packed = pack_deletions(files);
    for (const auto& file : packed) named_files_[file->id()] = file;
    commit_.domains[state_domain(name)] = delta::encode_state(schema, packed);
}

void PendingCommit::drop_state(const std::string& name) {
    if (base_ && base_->states.contains(name)) commit_.domains[state_domain(name)] = std::nullopt;
}

void PendingCommit::set_domain(const std::string& domain, const std::string& text) {
    ensure(!domain.starts_with(delta::kStateDomainPrefix), "a domain is not named like a state");
    if (base_ && base_->domains.contains(domain) && base_->domains.at(domain) == text) return;
    // No text is no domain.
    commit_.domains[domain] = text.empty() ? std::nullopt : std::optional(text);
}

DataFiles PendingCommit::pack_deletions(DataFiles files) {
    for (auto& file : files) {
        if (!file->has_unwritten_deletions()) continue;
        // The new file shares the bitmap, and keeps the old one alive for it.
        const std::shared_ptr<const RowBitmap> deleted(file, &file->deleted());
        file = std::make_shared<DataFile>(file->parquet(), vectors_.add(*deleted), deleted);
    }
    return files;
}

void PendingCommit::add_header_actions() {
    if (!commit_.domains.empty()) header_.enable_domains();
    if (!base_ || header_.protocol != delta::header_of(*base_).protocol) commit_.protocol = header_.protocol;
    if (!base_ || header_.metadata != delta::header_of(*base_).metadata) commit_.metadata = header_.metadata;
}

std::vector<std::string> PendingCommit::release_new_paths() {
    std::vector<std::string> paths;
    if (!vectors_.empty()) {
        const auto& path = paths.emplace_back(header_.folder->resolve(vectors_.path()));
        new_files_.add(path);
        table_.host().store->write(path, vectors_.content());
    }
    for (const auto& [id, file] : named_files_) paths.push_back(file->parquet()->location());
    std::erase_if(paths, [&](const std::string& path) { return !new_files_.release(path); });
    return paths;
}

SnapshotPtr PendingCommit::persist(duckdb::ClientContext& context, Operation operation,
                                   std::vector<std::string> after) {
    add_header_actions();
    if (!commit_.has_actions()) return base_;
    commit_.operation = std::move(operation.name);
    commit_.parameters = std::move(operation.parameters);
    commit_.is_blind_append = kind_ == CommitKind::BlindAppend && commit_.removes.empty() && commit_.domains.empty();
    const auto paths = release_new_paths();
    after.insert(after.end(), paths.begin(), paths.end());
    SnapshotPtr committed;
    try {
        new_files_.lease()->require();
        committed = table_.append(base_, commit_, named_files_, after);
    } catch (const std::exception& error) {
        if (is_fault(error, Fault::Conflict)) {
            for (const auto& path : paths) new_files_.add(path);
        }
        throw;
    }
    attempt([&] { table_.checkpoint_if_due(context); });
    return committed;
}

}  // namespace upwell
