#include "sql/lake/schema.hpp"

#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/alter_info.hpp>
#include <duckdb/parser/parsed_data/create_function_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>

#include "sql/lake/database.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

using duckdb::CatalogType;

// Nothing for a type of entry that the lake does not hold.
std::optional<ObjectKind> kind_of(CatalogType type) {
    switch (type) {
        case CatalogType::TABLE_ENTRY: return ObjectKind::Table;
        case CatalogType::VIEW_ENTRY: return ObjectKind::View;
        case CatalogType::MACRO_ENTRY:
        case CatalogType::SCALAR_FUNCTION_ENTRY:
        case CatalogType::AGGREGATE_FUNCTION_ENTRY: return ObjectKind::Macro;
        case CatalogType::TABLE_MACRO_ENTRY:
        case CatalogType::TABLE_FUNCTION_ENTRY: return ObjectKind::TableMacro;
        default: return std::nullopt;
    }
}

}  // namespace

LakeSchema::Entry LakeSchema::LookupEntry(Transaction transaction, const duckdb::EntryLookupInfo& lookup) {
    const auto kind = kind_of(lookup.GetCatalogType());
    if (!kind) return nullptr;
    auto& lake = LakeTransaction::of(transaction.GetContext());
    const auto object = lake.names()->find({name_space(*kind), {name, lookup.GetEntryName()}});
    if (!object) return nullptr;
    // DuckDB hands a plain view's moment on to the tables in it.
    if (const auto moment = lookup.GetAtClause(); moment && object->is_stored())
        return &lake.past_entry(*this, object, *moment);
    return &lake.bound_entry(*this, object);
}

duckdb::SimilarCatalogEntry LakeSchema::GetSimilarEntry(Transaction transaction,
                                                        const duckdb::EntryLookupInfo& lookup) {
    duckdb::SimilarCatalogEntry best;
    for (const auto& object : objects(transaction.GetContext(), lookup.GetCatalogType())) {
        const double score = duckdb::StringUtil::SimilarityRating(object->name.name, lookup.GetEntryName());
        if (score <= best.score) continue;
        best.score = score;
        best.name = object->name.name;
    }
    return best;
}

void LakeSchema::Scan(duckdb::ClientContext& context, CatalogType wanted, const Visitor& visit) {
    for (const auto& object : objects(context, wanted)) visit(LakeTransaction::of(context).listed_entry(*this, object));
}

std::vector<CatalogObjectPtr> LakeSchema::objects(duckdb::ClientContext& context, CatalogType wanted) const {
    std::vector<CatalogObjectPtr> found;
    const auto kind = kind_of(wanted);
    if (!kind) return found;
    const auto state = LakeTransaction::of(context).names();
    for (const auto& [key, object] : state->objects) {
        if (key.space == name_space(*kind) && key.name.schema == name) found.push_back(object);
    }
    return found;
}

LakeSchema::Entry LakeSchema::CreateTable(Transaction transaction, duckdb::BoundCreateTableInfo& info) {
    auto& lake = LakeTransaction::of(transaction.GetContext());
    const ObjectName table{name, info.Base().table};
    if (may_create(*lake.names(), ObjectKind::Table, table, if_exists(info.Base()))) {
        const auto& clauses = StatementNotes::of(transaction.GetContext()).clauses;
        lake.create(table, to_definition(info.Base(), clauses), if_exists(info.Base()), "CREATE TABLE");
    }
    return nullptr;
}

LakeSchema::Entry LakeSchema::CreateView(Transaction transaction, duckdb::CreateViewInfo& info) {
    require_no_transaction(transaction.GetContext(), "CREATE VIEW");
    create_from_sql(transaction.GetContext(),
                    {.kind = ObjectKind::View,
                     .name = {name, info.view_name},
                     .sql = info.sql.empty() ? info.ToString() : info.sql},
                    info);
    return nullptr;
}

LakeSchema::Entry LakeSchema::CreateFunction(Transaction transaction, duckdb::CreateFunctionInfo& info) {
    require_no_transaction(transaction.GetContext(), "CREATE MACRO");
    if (info.type != CatalogType::MACRO_ENTRY && info.type != CatalogType::TABLE_MACRO_ENTRY) {
        refuse_unsupported("a native function");
    }
    // Not the user's text, because the binder has folded the parameters' defaults.
    create_from_sql(transaction.GetContext(),
                    {.kind = *kind_of(info.type), .name = {name, info.name}, .sql = info.ToString()}, info);
    return nullptr;
}

void LakeSchema::create_from_sql(duckdb::ClientContext& context, CatalogObject object, const duckdb::CreateInfo& info) {
    for (const auto& [key, use] : Pins::of(context).uses()) object.dependencies.push_back(key);
    catalog.Cast<LakeDatabase>().names().create(object, if_exists(info));
}

void LakeSchema::DropEntry(duckdb::ClientContext& context, duckdb::DropInfo& info) {
    require_no_transaction(context, "DROP");
    catalog.Cast<LakeDatabase>().names().drop(kind_of(info.type).value(), {name, info.name}, if_missing(info),
                                              dependents(info));
}

void LakeSchema::Scan(CatalogType /*wanted*/, const Visitor& /*visit*/) {
    refuse_unsupported("listing a schema outside a transaction");
}

LakeSchema::Entry LakeSchema::CreateIndex(Transaction /*transaction*/, duckdb::CreateIndexInfo& /*info*/,
                                          duckdb::TableCatalogEntry& /*table*/) {
    refuse_unsupported("CREATE INDEX");
}

LakeSchema::Entry LakeSchema::CreateSequence(Transaction /*transaction*/, duckdb::CreateSequenceInfo& /*info*/) {
    refuse_unsupported("CREATE SEQUENCE", "CREATE TEMP SEQUENCE makes one for this session");
}

LakeSchema::Entry LakeSchema::CreateTableFunction(Transaction /*transaction*/,
                                                  duckdb::CreateTableFunctionInfo& /*info*/) {
    refuse_unsupported("a native function");
}

LakeSchema::Entry LakeSchema::CreateCopyFunction(Transaction /*transaction*/,
                                                 duckdb::CreateCopyFunctionInfo& /*info*/) {
    refuse_unsupported("a native function");
}

LakeSchema::Entry LakeSchema::CreatePragmaFunction(Transaction /*transaction*/,
                                                   duckdb::CreatePragmaFunctionInfo& /*info*/) {
    refuse_unsupported("a native function");
}

LakeSchema::Entry LakeSchema::CreateCollation(Transaction /*transaction*/, duckdb::CreateCollationInfo& /*info*/) {
    refuse_unsupported("a collation");
}

LakeSchema::Entry LakeSchema::CreateType(Transaction /*transaction*/, duckdb::CreateTypeInfo& /*info*/) {
    refuse_unsupported("CREATE TYPE", "CREATE TEMP TYPE makes one for this session");
}

void LakeSchema::Alter(Transaction /*transaction*/, duckdb::AlterInfo& info) {
    const bool is_comment =
        info.type == duckdb::AlterType::SET_COMMENT || info.type == duckdb::AlterType::SET_COLUMN_COMMENT;
    refuse_unsupported(is_comment ? "a comment on this kind of object" : "this kind of ALTER");
}

}  // namespace upwell
