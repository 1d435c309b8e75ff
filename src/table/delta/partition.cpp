#include "table/delta/partition.hpp"

#include "base/error.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/delta/value_text.hpp"

namespace upwell::delta {
namespace {

using duckdb::LogicalTypeId;
using duckdb::StringUtil;
using duckdb::Value;

[[noreturn]] void refuse(const Value& value, const Column& column, std::string_view cause) {
    fail(duckdb::ExceptionType::CONSTRAINT, "the partition column {} cannot hold {}: {}", quote_name(column.name),
         value.ToSQLString(), cause);
}

}  // namespace

std::optional<std::string> encode_partition_value(const Value& value, const Column& column) {
    constexpr auto kYears = "Delta has partitions for the years 1 to 9999";
    if (value.IsNull()) return std::nullopt;
    switch (column.type.id()) {
        case LogicalTypeId::VARCHAR: return duckdb::StringValue::Get(value);
        case LogicalTypeId::DECIMAL: return decimal_text(value);
        case LogicalTypeId::DATE:
            if (!has_four_digit_year(duckdb::DateValue::Get(value))) refuse(value, column, kYears);
            return value.ToString();
        case LogicalTypeId::TIMESTAMP:
        case LogicalTypeId::TIMESTAMP_TZ: {
            const auto time = value.GetValueUnsafe<duckdb::timestamp_t>();
            if (!has_four_digit_year(duckdb::Timestamp::GetDate(time))) refuse(value, column, kYears);
            return column.type.id() == LogicalTypeId::TIMESTAMP ? timestamp_text(time, ' ')
                                                                : timestamp_text(time, 'T') + 'Z';
        }
        default: return value.ToString();
    }
}

Value decode_partition_value(const std::optional<std::string>& text, const Column& column, const std::string& path) {
    if (!text || (text->empty() && column.type.id() != LogicalTypeId::VARCHAR)) return Value(column.type);
    if (column.type.id() == LogicalTypeId::BLOB) return Value::BLOB_RAW(*text);
    Value value(*text);
    if (value.DefaultTryCastAs(column.type)) return value;
    fail_damaged(path, fmt::format("the log gives it {} for {}, which is no {}", quote_value(*text),
                                   quote_name(column.name), column.type.ToString()));
}

std::string partition_folder(const Schema& schema, const Positions& columns, const PartitionValues& values) {
    // File systems allow a name 255 bytes, and object stores a whole path 1,024.
    constexpr size_t kMaxNameBytes = 200;
    constexpr size_t kMaxPathBytes = 600;
    std::string folder;
    for (const auto position : columns) {
        const auto& column = schema[position].stored_name();
        const auto value = values.at(column).value_or("__HIVE_DEFAULT_PARTITION__");
        const auto name = StringUtil::URLEncode(column) + "=" + StringUtil::URLEncode(value);
        const bool is_hidden = name.starts_with('_') || name.starts_with('.');
        if (is_hidden || name.size() > kMaxNameBytes || folder.size() + name.size() > kMaxPathBytes) break;
        folder += name + "/";
    }
    return StringUtil::Replace(folder, "%", "%25");
}

}  // namespace upwell::delta
