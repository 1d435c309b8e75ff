#include "sql/macros.hpp"

#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parser.hpp>

namespace upwell {

void register_macros(duckdb::DatabaseInstance& database, const std::string& schema, std::span<const Macro> macros) {
    for (auto macro = macros.begin(); macro != macros.end();) {
        duckdb::CreateMacroInfo info(duckdb::CatalogType::MACRO_ENTRY);
        info.schema = schema;
        info.name = macro->name;
        info.temporary = info.internal = true;
        for (; macro != macros.end() && macro->name == info.name; ++macro) {
            auto& overload = *info.macros.emplace_back(duckdb::make_uniq<duckdb::ScalarMacroFunction>(
                std::move(duckdb::Parser::ParseExpressionList(macro->body).at(0))));
            for (const auto& name : duckdb::StringUtil::Split(macro->parameters, ", ")) {
                if (!name.empty()) overload.parameters.push_back(duckdb::make_uniq<duckdb::ColumnRefExpression>(name));
            }
        }
        duckdb::ExtensionLoader(database, "upwell").RegisterFunction(info);
    }
}

}  // namespace upwell
