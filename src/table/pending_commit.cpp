#include "table/pending_commit.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"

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
      vectors_(vector_folder(base_)) {}

void PendingCommit::set_rows(const DataFiles& files) {
    const DataFiles none;
    const bool changes_data = kind_ != CommitKind::Compaction;
    if (std::ranges::any_of(files, &DataFile::has_unwritten_deletions)) header_.enable_deletion_vectors();
    for (const auto& [before, after] : delta::compare_files(base_ ? base_->rows->files : none, pack_deletions(files))) {
        if (before) {
            auto& remove = commit_.removes.emplace_back(delta::add_action(*before));
            remove.time_ms = commit_.time_ms;
            remove.changes_data = changes_data;
        }
        if (after) {
            commit_.adds.emplace_back(delta::add_action(*after)).changes_data = changes_data;
            named_files_[after->id()] = after;
        }
    }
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
    commit_.domains[domain] = text;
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
    if (!base_ || header_.protocol != base_->header->protocol) commit_.protocol = header_.protocol;
    if (!base_ || header_.metadata != base_->header->metadata) commit_.metadata = header_.metadata;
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

SnapshotPtr PendingCommit::persist(duckdb::ClientContext& context, const std::string& operation) {
    add_header_actions();
    if (!commit_.has_actions()) return base_;
    commit_.operation = operation;
    commit_.is_blind_append = kind_ == CommitKind::BlindAppend && commit_.removes.empty() && commit_.domains.empty();
    const auto paths = release_new_paths();
    SnapshotPtr committed;
    try {
        committed = table_.append(base_, commit_, named_files_, paths);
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
