#include "table/foreign_types.hpp"

#include <fmt/format.h>

#include <duckdb/common/case_insensitive_map.hpp>

#include "base/text.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

constexpr std::string_view kUnreadable = "unsupported: ";

}  // namespace

duckdb::LogicalType unreadable_type(const std::string& what) {
    duckdb::LogicalType type = duckdb::LogicalType::BLOB;
    type.SetAlias(std::string(kUnreadable) + what);
    return type;
}

std::optional<std::string> unreadable_part(const duckdb::LogicalType& type) {
    if (type.HasAlias() && type.GetAlias().starts_with(kUnreadable)) return type.GetAlias().substr(kUnreadable.size());
    for (const auto& [name, part] : parts_of(type)) {
        if (auto what = unreadable_part(part)) return what;
    }
    return std::nullopt;
}

duckdb::LogicalType struct_of(Schema fields, StoredField& stored) {
    if (fields.empty()) return unreadable_type("a struct with no fields");
    if (const auto clash = clashing_names(fields)) return unreadable_type(*clash);
    duckdb::child_list_t<duckdb::LogicalType> parts;
    for (auto& field : fields) {
        parts.emplace_back(field.name, field.type);
        stored.inside.push_back(std::move(field.stored).value());
    }
    return duckdb::LogicalType::STRUCT(std::move(parts));
}

std::optional<std::string> clashing_names(const Schema& columns) {
    duckdb::case_insensitive_set_t names;
    for (const auto& column : columns) {
        if (const auto [earlier, is_new] = names.insert(column.name); !is_new)
            return fmt::format("the names {} and {}, which differ only in case", quote_value(*earlier),
                               quote_value(column.name));
    }
    return std::nullopt;
}

}  // namespace upwell
