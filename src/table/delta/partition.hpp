// How the log spells a file's partition.
#pragma once

#include <duckdb/common/types/value.hpp>

#include "table/schema.hpp"

namespace upwell::delta {

// By the columns' stored names. NULL has no text.
using PartitionValues = std::map<std::string, std::optional<std::string>>;

// Refuses a value that other engines would not read back.
std::optional<std::string> encode_partition_value(const duckdb::Value& value, const Column& column);
// The path is for errors.
duckdb::Value decode_partition_value(const std::optional<std::string>& text, const Column& column,
                                     const std::string& path);

// A relative URI that ends in a slash, or nothing. Only people read it: the values are in the log.
std::string partition_folder(const Schema& schema, const Positions& columns, const PartitionValues& values);

}  // namespace upwell::delta
