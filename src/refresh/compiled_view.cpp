#include "refresh/compiled_view.hpp"

#include <duckdb/common/enum_util.hpp>
#include <duckdb/main/query_result.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "exec/indexes.hpp"
#include "incremental/partition_lineage.hpp"
#include "stream/plan.hpp"
#include "table/types.hpp"

namespace upwell {

namespace {

SnapshotPtr relabelled(const Snapshot& snapshot, std::shared_ptr<const TableHeader> header) {
    auto result = std::make_shared<Snapshot>(snapshot);
    result->rows = std::make_shared<FileSet>(snapshot.rows->id, header->definition.schema, snapshot.rows->files);
    result->header = std::move(header);
    return result;
}

// The given ones, and then the query's own.
duckdb::vector<std::string> names_for(const Fields& fields, const std::vector<std::string>& given) {
    duckdb::vector<std::string> names(given.begin(), given.end());
    while (names.size() < fields.size()) names.push_back(fields[names.size()].name);
    duckdb::QueryResult::DeduplicateColumns(names);
    return names;
}

}  // namespace

SnapshotPtr Source::as_seen(const SnapshotPtr& snapshot) const {
    const bool is_same = snapshot->header == header || snapshot->rows->schema == header->definition.schema;
    return is_same ? snapshot : relabelled(*snapshot, header);
}

SnapshotPtr with_only(const SnapshotPtr& snapshot, const std::vector<std::string>& stored_names) {
    const auto& schema = snapshot->rows->schema;
    std::unordered_map<std::string_view, idx_t> positions;
    for (const auto& column : schema) positions.emplace(column.stored_name(), positions.size());
    Positions kept;
    for (const auto& name : stored_names) {
        if (positions.contains(name)) kept.push_back(positions.at(name));
    }
    // Other engines move columns as they add one. In our own tables only a replacement does, which means it.
    if (!snapshot->mark) std::ranges::sort(kept);
    if (kept == every_position(schema.size()) || kept.empty()) return snapshot;
    auto header = std::make_shared<TableHeader>(*snapshot->header);
    header->definition = header->definition.with_columns(kept);
    return relabelled(*snapshot, std::move(header));
}

CompiledView::CompiledView(std::shared_ptr<Worker> worker, const ObjectName& name, ViewDefinition definition,
                           const Describe& describe)
    : worker_(std::move(worker)), definition_(std::move(definition)) {
    auto& context = worker_->context();
    Pins::of(context).forget_uses();
    BoundQuery query(context, definition_.query);
    table_ = describe(query.fields());
    KnownColumns known_columns;
    for (const auto& [key, use] : Pins::of(context).uses()) {
        objects_.push_back(use.object);
        if (!use.table) continue;
        const auto& table = use.snapshot->definition();
        sources_.push_back({use.object, use.table, use.snapshot->rows->id, use.snapshot->header});
        known_columns[use.object->folder] = stored_names(table.schema);
        Relation relation{Relation::Kind::Source, sources_.back().id, use.object->name.text(), table.schema};
        if (!table.primary_key.empty()) relation.key = table.primary_key;
        relations_.push_back(std::make_shared<Relation>(std::move(relation)));
    }

    known_columns_ = encode(known_columns);
    if (is_streaming()) {
        require_appendable(*query.release());
        return;
    }
    const auto translation = query.translate([&](const FileSet& rows) {
        const auto found = std::ranges::find(relations_, rows.id, &Relation::id);
        ensure(found != relations_.end(), "a query reads a table that it does not name");
        return *found;
    });
    obstacle_ = translation.obstacle;
    may_age_ = translation.may_age;
    if (translation.plan) plan_ = prepare_view(Functions(context), translation.plan, name.text(), table_);
    // A key of the query would hold only within each partition.
    if (plan_ && table_.primary_key.empty() && definition_.parameters.empty())
        table_.inferred_key = plan_->view.relation->key;
    if (plan_) note_used_columns();
    if (plan_ && definition_.policy == Policy::Partitions && !table_.partition_columns.empty()) {
        const auto column = table_.partition_columns.front();
        changed_partitions_ =
            upwell::changed_partitions(Functions(context), translation.plan, column, table_.schema[column].type);
    }
}

std::optional<uint64_t> CompiledView::digest() const {
    if (is_streaming()) return 0;
    if (!follows_changes()) return std::nullopt;
    return plan()->plan->digest + (keeps_states() ? 0 : 1);
}

void CompiledView::note_used_columns() {
    for (const auto& node : inputs_first({plan()->plan})) {
        const auto* scan = node->as<Scan>();
        const auto source =
            scan != nullptr ? std::ranges::find(sources_, scan->relation->id, &Source::id) : sources_.end();
        if (source == sources_.end()) continue;
        source->used_columns.insert(scan->columns.begin(), scan->columns.end());
        if (!source->object->external) continue;
        for (const auto position : scan->columns) {
            const auto& column = scan->relation->schema[position];
            // A struct that gains a field is still the same column.
            used_types_[source->object->folder][column.stored_name()] =
                column.type.IsNested() ? duckdb::EnumUtil::ToString(column.type.id()) : column.type.ToString();
        }
    }
}

bool CompiledView::is_current(const CatalogState& catalog) const {
    return !may_age_ && std::ranges::all_of(objects_, [&](const CatalogObjectPtr& object) {
        return catalog.find(object->key()) == object;
    });
}

const ChangePlan& CompiledView::change_plan(const Workplace& place, StrayPairs stray_pairs) {
    const auto sizes = mapped(relations_, [&](const RelationPtr& relation) {
        return SampledStatistics::size_class(place.storage.rows(*relation, Moment::Old)->live_rows());
    });
    if (std::exchange(size_classes_, sizes) != sizes) change_plans_.clear();
    if (const auto known = change_plans_.find(stray_pairs); known != change_plans_.end()) return known->second;
    SampledStatistics statistics(place);
    auto plan = derive_change_plan(Functions(place.context), plan_.value(), statistics, stray_pairs);
    return change_plans_[stray_pairs] = std::move(plan);
}

CompiledView::Describe new_table_for(const NewView& view) {
    return [&view](const Fields& fields) {
        constexpr auto kError = duckdb::ExceptionType::BINDER;
        if (view.column_names.size() > fields.size()) {
            fail(kError, "{} names {} columns, and its query has {}", view.name.text(), view.column_names.size(),
                 fields.size());
        }
        const auto names = names_for(fields, view.column_names);
        TableDefinition table;
        for (size_t i = 0; i < fields.size(); i++)
            table.schema.push_back({names[i], stored_type(fields[i].type, names[i])});
        table.primary_key = existing_columns(table.schema, view.primary_key, "the PRIMARY KEY of " + view.name.text());
        for (const auto position : table.primary_key) table.schema[position].nullable = false;
        view.clauses.apply_to(table);
        // Each partition that is bound to settings has keys of its own.
        for (const auto column : table.partition_columns) {
            auto& key = table.primary_key;
            if (view.definition.parameters.empty() || key.empty() || std::ranges::count(key, column) > 0) continue;
            key.push_back(column);
            table.schema[column].nullable = false;
        }
        check_definition(table);
        return table;
    };
}

CompiledView::Describe same_table_as(const ObjectName& name, const TableDefinition& table, size_t renamed_columns) {
    return [&name, &table, renamed_columns](const Fields& fields) {
        const auto refuse = [&](const std::string& difference) {
            fail(duckdb::ExceptionType::BINDER, "the query of {} now gives {}; use CREATE OR REPLACE MATERIALIZED VIEW",
                 name.text(), difference);
        };
        if (fields.size() != table.schema.size())
            refuse(fmt::format("{} columns instead of {}", fields.size(), table.schema.size()));
        const auto names =
            names_for(fields, names_at(table.schema, every_position(std::min(renamed_columns, fields.size()))));
        for (size_t i = 0; i < fields.size(); i++) {
            const auto& column = table.schema[i];
            if (!duckdb::StringUtil::CIEquals(names[i], column.name)) {
                refuse(fmt::format("the column {} instead of {}", quote_name(names[i]), quote_name(column.name)));
            }
            if (const auto type = stored_type(fields[i].type, column.name); type != column.type) {
                refuse(fmt::format("{} for {} instead of {}", type.ToString(), quote_name(column.name),
                                   column.type.ToString()));
            }
        }
        return table;
    };
}

}  // namespace upwell
