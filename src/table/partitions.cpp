#include "table/partitions.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace upwell {

std::string Partition::key() const {
    std::string text;
    for (const auto& value : values) text += (text.empty() ? "" : ", ") + value.ToSQLString();
    return text;
}

std::string Partition::text(const TableDefinition& table) const {
    std::string text;
    for (size_t part = 0; part < values.size(); ++part) {
        const auto& column = table.schema[table.partition_columns[part]];
        const auto value = delta::encode_partition_value(values[part], column);
        const bool is_bare = column.type.IsNumeric() || column.type == duckdb::LogicalType::BOOLEAN;
        text += fmt::format("{}{} = {}", part == 0 ? "" : ", ", quote_name(column.name),
                            !value    ? "NULL"
                            : is_bare ? *value
                                      : quote_value(*value));
    }
    return text;
}

Partition partition_of(const DataFile& file, const Schema& schema, const Positions& columns) {
    Partition partition;
    for (const auto position : columns) {
        const auto& column = schema[position];
        partition.values.push_back(file.parquet()->partition_value(column).value_or(duckdb::Value(column.type)));
    }
    return partition;
}

std::map<std::string, DataFiles> files_by_partition(const DataFiles& files, const Schema& schema,
                                                    const Positions& columns) {
    std::map<std::string, DataFiles> partitions;
    for (const auto& file : files) partitions[partition_of(*file, schema, columns).key()].push_back(file);
    return partitions;
}

}  // namespace upwell
