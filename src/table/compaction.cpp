#include "table/compaction.hpp"

#include "base/text.hpp"
#include "table/clauses.hpp"
#include "table/layout.hpp"
#include "table/pending_commit.hpp"

namespace upwell {
namespace {

using ChooseGroups = std::function<FileGroups(const FileTarget&, const DataFiles& partition)>;

OptimizeResult lay_out(duckdb::ClientContext& context, Table& table, const SnapshotPtr& base,
                       const OptimizeRequest& request, const ChooseGroups& choose, Operation operation) {
    delta::header_of(*base).check_writable();
    NewFiles new_files(table.host().store, base->version, table.require_hold(base->version));
    auto target = rows_target(context, new_files, delta::header_of(*base), base->version);
    if (!request.z_order.empty()) target.cluster_columns = request.z_order;
    const auto groups =
        groups_by_partition(target, request.files, [&](const DataFiles& files) { return choose(target, files); });
    const auto files = rewrite(target, base->rows->files, groups);
    PendingCommit commit(table, base, delta::header_of(*base), new_files, CommitKind::Compaction);
    commit.set_rows(context, files);
    OptimizeResult result{.version = commit.persist(context, std::move(operation))->version};
    for (const auto& [before, after] : compare_files(base->rows->files, files)) {
        if (before) result.removed.push_back(before);
        if (after) result.added.push_back(after);
    }
    return result;
}

// Only these can have become crowded.
DataFiles files_of_touched_partitions(const SnapshotPtr& before, const Snapshot& after) {
    if (!before || after.definition().partition_columns.empty()) return after.rows->files;
    std::set<delta::PartitionValues> touched;
    for (const auto& transition : compare_files(before->rows->files, after.rows->files)) {
        if (transition.after) touched.insert(transition.after->parquet()->facts().partition);
    }
    auto files = after.rows->files;
    std::erase_if(files,
                  [&](const DataFilePtr& file) { return !touched.contains(file->parquet()->facts().partition); });
    return files;
}

}  // namespace

void compact_after_commit(duckdb::ClientContext& context, Table& table, const SnapshotPtr& before,
                          const SnapshotPtr& base) {
    if (!base->options().auto_compact) return;
    const OptimizeRequest request{files_of_touched_partitions(before, *base)};
    // Nothing is due in one partition if nothing is in all of them together.
    if (groups_for_compaction(request.files).empty()) return;
    const auto choose = [](const FileTarget&, const DataFiles& files) { return groups_for_compaction(files); };
    lay_out(context, table, base, request, choose, {"OPTIMIZE", {{"auto", "true"}}});
}

OptimizeResult optimize(duckdb::ClientContext& context, Table& table, const SnapshotPtr& base,
                        const OptimizeRequest& request) {
    Operation operation("OPTIMIZE");
    if (!request.z_order.empty()) {
        auto clustered = base->definition();
        clustered.cluster_columns = request.z_order;
        check_definition(clustered);
        operation.parameters["zOrderBy"] = quote_names(names_at(clustered.schema, request.z_order));
    }
    const auto choose = [&](const FileTarget& target, const DataFiles& files) -> FileGroups {
        if (request.rewrites_all && !files.empty()) return {files};
        return target.cluster_columns.empty() ? groups_for_packing(files) : groups_for_clustering(target, files);
    };
    return lay_out(context, table, base, request, choose, std::move(operation));
}

}  // namespace upwell
