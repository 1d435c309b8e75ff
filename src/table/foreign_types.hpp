// The types of other engines' tables. A column of one that Upwell lacks is an error only when it is read.
#pragma once

#include "table/schema.hpp"

namespace upwell {

// `what` is for the error, such as "the type variant".
duckdb::LogicalType unreadable_type(const std::string& what);
// Of such a type, at any depth.
std::optional<std::string> unreadable_part(const duckdb::LogicalType& type);

// Also gives `stored` the fields' own.
duckdb::LogicalType struct_of(Schema fields, StoredField& stored);
// A phrase that names two columns which SQL cannot tell apart, if there are such.
std::optional<std::string> clashing_names(const Schema& columns);

}  // namespace upwell
