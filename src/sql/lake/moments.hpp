// The versions that a user's values mean.
#pragma once

#include "table/table.hpp"

namespace upwell {

// In these `what` is for the error.

int64_t to_version(const duckdb::Value& value, std::string_view what);
// Since 1970, and rounded down. Text without an offset is in the session's time zone.
int64_t to_time_ms(duckdb::ClientContext& context, const duckdb::Value& value, std::string_view what);

// The unit is VERSION or TIMESTAMP. The name is for errors.
int64_t version_named(duckdb::ClientContext& context, Timeline& table, const std::string& name, const std::string& unit,
                      const duckdb::Value& value);

}  // namespace upwell
