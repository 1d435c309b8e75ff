#pragma once

#include <duckdb/common/type_visitor.hpp>

namespace upwell {

// Binding has put each collation into the expressions that it bears on, so a column's type has no more use for it.
inline duckdb::LogicalType without_collation(const duckdb::LogicalType& type) {
    const auto is_collated = [](const duckdb::LogicalType& part) {
        return part.id() == duckdb::LogicalTypeId::VARCHAR && !duckdb::StringType::GetCollation(part).empty();
    };
    if (!duckdb::TypeVisitor::Contains(type, is_collated)) return type;
    return duckdb::TypeVisitor::VisitReplace(
        type, [&](const duckdb::LogicalType& part) { return is_collated(part) ? duckdb::LogicalType::VARCHAR : part; });
}

}  // namespace upwell
