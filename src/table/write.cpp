#include "table/write.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "table/compaction.hpp"
#include "table/layout.hpp"

namespace upwell {
namespace {

DataFiles written_files(RowsEdit& edit, DeletionVectors vectors) {
    const auto rows = edit.current();
    return rewrite(edit.target(), rows->files, groups_for_commit(edit.target(), rows->files, vectors));
}

// Of a table that has no commit yet too.
int64_t version_of(const SnapshotPtr& base) { return base ? base->version : 0; }

}  // namespace

TableWrite::TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base)
    : context_(context),
      table_(std::move(table)),
      base_(std::move(base)),
      header_(delta::header_of(*base_)),
      new_files_(table_->host().store, version_of(base_), table_->require_hold(version_of(base_))) {
    header_.check_writable();
    start_rows(base_->rows);
}

TableWrite::TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base, TableDefinition definition)
    : context_(context),
      table_(std::move(table)),
      base_(std::move(base)),
      header_(base_ ? delta::header_of(*base_) : delta::new_header(table_->host(), table_->location())),
      new_files_(table_->host().store, version_of(base_), table_->require_hold(version_of(base_))) {
    header_.check_writable();
    header_.define(std::move(definition));
    start_rows(std::make_shared<FileSet>(header_.metadata.id, header_.definition.schema));
}

void TableWrite::start_rows(FileSetPtr files) {
    rows_ = std::make_unique<RowsEdit>(rows_target(context_, new_files_, header_, base_ ? base_->version + 1 : 0),
                                       std::move(files));
}

RowsEdit& TableWrite::state(const std::string& name, const Schema& schema) {
    auto& state = states_[name];
    if (!state) {
        const bool continues = base_ && base_->states.contains(name) && !dropped_states_.contains(name);
        ensure(!continues || base_->states.at(name)->schema == schema, "a state keeps its columns");
        // Each commit that changes a state lists all its files, so their entries are kept short: no statistics.
        FileTarget target{context_, new_files_, header_.folder, FileRole::State, schema, rows_->target().position};
        state = std::make_unique<RowsEdit>(
            std::move(target), continues
                                   ? base_->states.at(name)
                                   : std::make_shared<FileSet>(delta::state_id(header_.metadata.id, name), schema));
    }
    return *state;
}

void TableWrite::drop_state(const std::string& name) {
    states_.erase(name);
    dropped_states_.insert(name);
}

DataFiles TableWrite::final_rows() {
    const auto& target = rows_->target();
    const bool forbids_vectors = options().deletion_vectors == false;
    auto files = written_files(*rows_, forbids_vectors ? DeletionVectors::Forbidden : DeletionVectors::Allowed);
    if (!options().optimize_write) return files;
    auto fresh = files;
    std::erase_if(fresh, [&](const DataFilePtr& file) { return file->parquet()->facts().position != target.position; });
    return rewrite(target, files, groups_by_partition(target, fresh, groups_for_packing));
}

SnapshotPtr TableWrite::commit(Operation operation, CommitKind kind) {
    PendingCommit commit(*table_, base_, header_, new_files_, kind);
    commit.set_rows(context_, final_rows());
    for (const auto& name : dropped_states_) {
        if (!states_.contains(name)) commit.drop_state(name);
    }
    for (const auto& [name, state] : states_) {
        // Nothing reads the changes of a state, so its compaction needs no commit of its own.
        const auto files = written_files(*state, DeletionVectors::Allowed);
        commit.set_state(name, state->target().schema, rewrite(state->target(), files, groups_for_compaction(files)));
    }
    for (const auto& [domain, text] : domains_) commit.set_domain(domain, text);
    auto committed = commit.persist(context_, std::move(operation), prerequisites_);
    // The write has succeeded whatever happens here, and the next one tries again.
    if (committed != base_) attempt([&] { compact_after_commit(context_, *table_, base_, committed); });
    return committed;
}

}  // namespace upwell
