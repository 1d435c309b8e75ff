// Between the fields of one Parquet file and the columns of its table, whose names and types may have changed since.
#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>

#include "table/parquet_file.hpp"

namespace upwell {

using FileFields = duckdb::vector<duckdb::MultiFileColumnDefinition>;

// How files name the column.
StoredField stored_field(const Column& column);
// Nothing if the file is older than the field.
std::optional<duckdb::idx_t> find_field(const ParquetFile& file, const FileFields& fields, const StoredField& wanted);
// What the field is in a file that lacks it.
duckdb::Value absent_value(const StoredField& field, const duckdb::LogicalType& type);

// Turns what the decoder gives for one field into the table's type. Immutable.
class FieldReading {
public:
    // Refuses a change of type that could alter a value.
    FieldReading(const ParquetFile& file, const duckdb::MultiFileColumnDefinition& found, duckdb::LogicalType type,
                 const StoredField& wanted);

    bool is_as_decoded() const { return way_ == Way::AsDecoded; }
    duckdb::Vector read(duckdb::Vector& decoded, duckdb::idx_t count) const;

private:
    enum class Way : uint8_t { AsDecoded, Cast, SameBytes, Struct, List, Constant };

    explicit FieldReading(duckdb::Value constant);
    void plan_parts(const ParquetFile& file, const duckdb::MultiFileColumnDefinition& found, const StoredField& wanted);
    duckdb::Vector read_struct(duckdb::Vector& flat, duckdb::idx_t count) const;
    duckdb::Vector read_list(duckdb::Vector& flat, duckdb::idx_t count) const;

    duckdb::LogicalType type_;
    Way way_ = Way::AsDecoded;
    // Its place among the decoded fields of the struct around it.
    duckdb::idx_t source_ = 0;
    duckdb::Value constant_;
    std::vector<FieldReading> parts_;
};

}  // namespace upwell
