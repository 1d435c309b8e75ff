#include "refresh/compiled_view.hpp"

#include <duckdb/main/query_result.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "exec/indexes.hpp"
#include "table/types.hpp"

namespace upwell {

CompiledView::CompiledView(Worker& worker, const ObjectName& name, ViewDefinition definition, const Describe& describe)
    : worker_(worker), definition_(std::move(definition)) {
    auto& context = worker_.context();
    Pins::of(context).forget_uses();
    BoundQuery query(context, definition_.query);
    table_ = describe(query.fields());
    for (const auto& [key, use] : Pins::of(context).uses()) {
        objects_.push_back(use.object);
        if (!use.table) continue;
        const auto& table = use.snapshot->definition();
        sources_.push_back({use.object, use.table, use.snapshot->rows->id, table});
        Relation relation{Relation::Kind::Source, sources_.back().id, use.object->name.text(), table.schema};
        if (!table.primary_key.empty()) relation.key = table.primary_key;
        relations_.push_back(std::make_shared<Relation>(std::move(relation)));
    }

    const auto translation = query.translate([&](const FileSet& rows) {
        const auto found = std::ranges::find(relations_, rows.id, &Relation::id);
        ensure(found != relations_.end(), "a query reads a table that it does not name");
        return *found;
    });
    obstacle_ = translation.obstacle;
    may_age_ = translation.may_age;
    if (translation.plan) plan_ = prepare_view(Functions(context), translation.plan, name.text(), table_);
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
        duckdb::vector<std::string> names(view.column_names.begin(), view.column_names.end());
        while (names.size() < fields.size()) names.push_back(fields[names.size()].name);
        duckdb::QueryResult::DeduplicateColumns(names);
        TableDefinition table;
        for (size_t i = 0; i < fields.size(); i++)
            table.schema.push_back({names[i], stored_type(fields[i].type, names[i])});
        for (const auto& name : view.primary_key) {
            const auto found = std::ranges::find_if(
                names, [&](const std::string& other) { return duckdb::StringUtil::CIEquals(name, other); });
            if (found == names.end())
                fail(kError, "the PRIMARY KEY of {} names {}, which is not one of its columns", view.name.text(),
                     quote_name(name));
            const auto position = static_cast<idx_t>(found - names.begin());
            if (std::exchange(table.schema[position].nullable, false)) table.primary_key.push_back(position);
        }
        return table;
    };
}

CompiledView::Describe same_table_as(const ObjectName& name, const TableDefinition& table) {
    return [&](const Fields& fields) {
        const auto refuse = [&](const std::string& difference) {
            fail(duckdb::ExceptionType::BINDER, "the query of {} now gives {}; use CREATE OR REPLACE MATERIALIZED VIEW",
                 name.text(), difference);
        };
        if (fields.size() != table.schema.size())
            refuse(fmt::format("{} columns instead of {}", fields.size(), table.schema.size()));
        for (size_t i = 0; i < fields.size(); i++) {
            const auto& column = table.schema[i];
            if (const auto type = stored_type(fields[i].type, column.name); type != column.type) {
                refuse(fmt::format("{} for {} instead of {}", type.ToString(), quote_name(column.name),
                                   column.type.ToString()));
            }
        }
        return table;
    };
}

}  // namespace upwell
