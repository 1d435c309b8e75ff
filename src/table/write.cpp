#include "table/write.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "table/layout.hpp"

namespace upwell {
namespace {

DataFiles written_files(RowsEdit& edit, DeletionVectors vectors) {
    const auto rows = edit.current();
    return rewrite(edit.target(), rows->files, groups_for_commit(rows->files, vectors));
}

// In a commit of its own, which readers of changes pass over.
void compact(duckdb::ClientContext& context, Table& table, const SnapshotPtr& base) {
    const auto groups = groups_for_compaction(base->rows->files);
    if (groups.empty()) return;
    NewFiles new_files(table.host().store);
    const FileTarget target{context,        new_files,          base->header->folder,
                            FileRole::Rows, base->rows->schema, base->version};
    const auto files = rewrite(target, base->rows->files, groups);
    PendingCommit commit(table, base, *base->header, new_files, CommitKind::Compaction);
    commit.set_rows(files);
    commit.persist(context, "OPTIMIZE");
}

}  // namespace

TableWrite::TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base)
    : context_(context),
      table_(std::move(table)),
      base_(std::move(base)),
      header_(*base_->header),
      new_files_(table_->host().store) {
    header_.check_writable();
    rows_ = edit(FileRole::Rows, base_->rows);
}

TableWrite::TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base, TableDefinition definition)
    : context_(context),
      table_(std::move(table)),
      base_(std::move(base)),
      header_(base_ ? *base_->header : delta::new_header(table_->host(), table_->location())),
      new_files_(table_->host().store) {
    header_.check_writable();
    header_.define(std::move(definition));
    rows_ = edit(FileRole::Rows, std::make_shared<FileSet>(header_.metadata.id, header_.definition.schema));
}

std::unique_ptr<RowsEdit> TableWrite::edit(FileRole role, FileSetPtr files) {
    FileTarget target{context_, new_files_, header_.folder, role, files->schema, base_ ? base_->version + 1 : 0};
    return std::make_unique<RowsEdit>(std::move(target), std::move(files));
}

RowsEdit& TableWrite::state(const std::string& name, const Schema& schema) {
    auto& state = states_[name];
    if (!state) {
        const bool continues = base_ && base_->states.contains(name) && !dropped_states_.contains(name);
        state = edit(FileRole::State,
                     continues ? base_->states.at(name)
                               : std::make_shared<FileSet>(delta::state_id(header_.metadata.id, name), schema));
    }
    ensure(state->target().schema == schema, "a state keeps its columns");
    return *state;
}

void TableWrite::drop_state(const std::string& name) {
    states_.erase(name);
    dropped_states_.insert(name);
}

SnapshotPtr TableWrite::commit(const std::string& operation, CommitKind kind) {
    PendingCommit commit(*table_, base_, header_, new_files_, kind);
    const auto vectors = header_.allows_deletion_vectors() ? DeletionVectors::Allowed : DeletionVectors::Forbidden;
    commit.set_rows(written_files(*rows_, vectors));
    for (const auto& name : dropped_states_) {
        if (!states_.contains(name)) commit.drop_state(name);
    }
    for (const auto& [name, state] : states_) {
        // Nothing reads the changes of a state, so its compaction needs no commit of its own.
        const auto files = written_files(*state, DeletionVectors::Allowed);
        commit.set_state(name, state->target().schema, rewrite(state->target(), files, groups_for_compaction(files)));
    }
    for (const auto& [domain, text] : domains_) commit.set_domain(domain, text);
    auto committed = commit.persist(context_, operation);
    // The write has succeeded whatever happens here, and the next one tries again.
    if (committed != base_) attempt([&] { compact(context_, *table_, committed); });
    return committed;
}

}  // namespace upwell
