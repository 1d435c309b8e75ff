#include "sql/lake/entries.hpp"

#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/parser/constraints/unique_constraint.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_update.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/error.hpp"
#include "cache/key_lookup.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

template <class Info>
duckdb::unique_ptr<Info> parse_create(const CatalogObject& object) {
    duckdb::Parser parser;
    parser.ParseQuery(object.sql);
    auto* create =
        parser.statements.size() == 1 ? dynamic_cast<duckdb::CreateStatement*>(parser.statements[0].get()) : nullptr;
    if (create == nullptr || dynamic_cast<Info*>(create->info.get()) == nullptr) {
        fail(duckdb::ExceptionType::IO, "the catalog has a damaged definition of {}", object.name.text());
    }
    return duckdb::unique_ptr_cast<duckdb::CreateInfo, Info>(std::move(create->info));
}

std::shared_ptr<duckdb::CatalogEntry> make_macro(duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& parent,
                                                 const CatalogObject& object) {
    const auto info = parse_create<duckdb::CreateMacroInfo>(object);
    for (const auto& overload : info->macros) {
        for (auto& type : overload->types) duckdb::Binder::CreateBinder(context)->BindLogicalType(type);
    }
    if (object.kind == ObjectKind::Macro) {
        return std::make_shared<duckdb::ScalarMacroCatalogEntry>(parent.catalog, parent, *info);
    }
    return std::make_shared<duckdb::TableMacroCatalogEntry>(parent.catalog, parent, *info);
}

}  // namespace

duckdb::unique_ptr<duckdb::CreateViewInfo> view_info(const CatalogObject& view) {
    auto info = parse_create<duckdb::CreateViewInfo>(view);
    info->catalog.clear();
    info->schema = view.name.schema == kDefaultSchema ? "" : view.name.schema;
    info->view_name = view.name.name;
    info->on_conflict = duckdb::OnCreateConflict::ERROR_ON_CONFLICT;
    if (!view.comment.empty()) info->comment = view.comment;
    return info;
}

std::shared_ptr<duckdb::CatalogEntry> make_entry(duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& parent,
                                                 const ObjectUse& use) {
    const auto& object = *use.object;
    if (object.kind == ObjectKind::View) {
        return std::make_shared<duckdb::ViewCatalogEntry>(parent.catalog, parent, *view_info(object));
    }
    if (!object.is_stored()) return make_macro(context, parent, object);
    duckdb::CreateTableInfo info(parent, object.name.name);
    info.tags["kind"] = object.kind_text();
    if (use.snapshot) describe_table(use.snapshot->definition(), info);
    return std::make_shared<LakeTable>(parent, info, use.object);
}

LakeTable::LakeTable(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, CatalogObjectPtr object)
    : TableCatalogEntry(parent.catalog, parent, info), object_(std::move(object)) {}

duckdb::TableFunction LakeTable::GetScanFunction(duckdb::ClientContext& context,
                                                 duckdb::unique_ptr<duckdb::FunctionData>& bind_data) {
    bind_data = scan_data(past_rows_ ? past_rows_ : LakeTransaction::of(context).read(*object_), shared_from_this());
    return past_rows_ ? time_travel_function() : scan_function();
}

duckdb::unique_ptr<duckdb::BaseStatistics> LakeTable::GetStatistics(duckdb::ClientContext& /*context*/,
                                                                    duckdb::column_t /*column*/) {
    return nullptr;
}

duckdb::TableStorageInfo LakeTable::GetStorageInfo(duckdb::ClientContext& context) {
    duckdb::TableStorageInfo info;
    if (columns.empty()) return info;
    info.cardinality = LakeTransaction::of(context).glance(object_).snapshot->rows->live_rows();
    if (!HasPrimaryKey()) return info;
    // ON CONFLICT looks for this.
    duckdb::IndexInfo key{.is_unique = true, .is_primary = true, .is_foreign = false};
    for (const auto column : key_columns()) key.column_set.insert(column.index);
    info.index_info.push_back(std::move(key));
    return info;
}

void LakeTable::BindUpdateConstraints(duckdb::Binder& /*binder*/, duckdb::LogicalGet& get,
                                      duckdb::LogicalProjection& projection, duckdb::LogicalUpdate& update,
                                      duckdb::ClientContext& /*context*/) {
    update.update_is_del_and_insert = std::ranges::any_of(key_columns(), [&](duckdb::LogicalIndex column) {
        return std::ranges::count(update.columns, column.index, &duckdb::PhysicalIndex::index) > 0;
    });
    duckdb::physical_index_set_t all;
    for (const auto& column : columns.Physical()) all.insert(column.Physical());
    duckdb::LogicalUpdate::BindExtraColumns(*this, get, projection, update, all);
}

std::optional<std::vector<RowFinder::Row>> LakeTable::find(duckdb::ClientContext& context, const FileSetPtr& rows,
                                                           const ReadRequest& request) const {
    Positions key;
    for (const auto column : key_columns()) key.push_back(column.index);
    return find_by_key(context, LakeDatabase::of(*context.db).cache(), rows, key, request);
}

std::vector<duckdb::LogicalIndex> LakeTable::key_columns() const {
    const auto key = GetPrimaryKey();
    if (!key) return {};
    return key->Cast<duckdb::UniqueConstraint>().GetLogicalIndexes(columns);
}

}  // namespace upwell
