#include "catalog/object.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>

#include "base/text.hpp"

namespace upwell {
namespace {

std::weak_ordering compare_without_case(const std::string& left, const std::string& right) {
    return std::lexicographical_compare_three_way(
        left.begin(), left.end(), right.begin(), right.end(), [](char a, char b) {
            return duckdb::StringUtil::CharacterToLower(a) <=> duckdb::StringUtil::CharacterToLower(b);
        });
}

}  // namespace

std::string ObjectName::text() const {
    return schema == kDefaultSchema ? quote_name(name) : quote_name(schema) + "." + quote_name(name);
}

std::string ObjectName::sql() const { return kLakeDatabase + ("." + quote_name(schema)) + "." + quote_name(name); }

std::weak_ordering ObjectName::operator<=>(const ObjectName& other) const {
    const auto by_schema = compare_without_case(schema, other.schema);
    return std::is_neq(by_schema) ? by_schema : compare_without_case(name, other.name);
}

std::string_view kind_name(ObjectKind kind) {
    switch (kind) {
        case ObjectKind::Table: return "table";
        case ObjectKind::MaterializedView: return "materialized view";
        case ObjectKind::View: return "view";
        case ObjectKind::Macro: return "macro";
        case ObjectKind::TableMacro: break;
    }
    return "table macro";
}

NameSpace name_space(ObjectKind kind) {
    if (kind == ObjectKind::Macro) return NameSpace::Macros;
    return kind == ObjectKind::TableMacro ? NameSpace::TableMacros : NameSpace::Relations;
}

}  // namespace upwell
