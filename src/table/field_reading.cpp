#include "table/field_reading.hpp"

#include <algorithm>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Vector;

StoredField under_name(const std::string& name, const LogicalType& type) {
    StoredField field{.names = std::vector{name}};
    for (const auto& [inner_name, inner_type] : parts_of(type))
        field.inside.push_back(under_name(inner_name, inner_type));
    return field;
}

template <class Test>
std::optional<idx_t> position_where(const FileFields& fields, const Test& test) {
    const auto found = std::ranges::find_if(fields, test);
    return found == fields.end() ? std::nullopt : std::optional<idx_t>(found - fields.begin());
}

std::optional<idx_t> find_name(const FileFields& fields, const std::string& name) {
    if (const auto exact = position_where(fields, [&](const auto& field) { return field.name == name; })) return exact;
    return position_where(fields, [&](const auto& field) { return duckdb::StringUtil::CIEquals(field.name, name); });
}

bool is_bytes(const LogicalType& type) {
    return type.id() == LogicalTypeId::VARCHAR || type.id() == LogicalTypeId::BLOB;
}

bool is_timestamp(const LogicalType& type) {
    constexpr std::array kTypes{LogicalTypeId::TIMESTAMP, LogicalTypeId::TIMESTAMP_TZ, LogicalTypeId::TIMESTAMP_MS,
                                LogicalTypeId::TIMESTAMP_NS};
    return std::ranges::count(kTypes, type.id()) > 0;
}

// Whether DuckDB's cast gives what every engine's does, or else fails.
bool casts_faithfully(const LogicalType& from, const LogicalType& to) {
    if (from.IsIntegral()) return to.IsNumeric() || to.id() == LogicalTypeId::VARCHAR;
    switch (from.id()) {
        case LogicalTypeId::SQLNULL: return true;
        case LogicalTypeId::FLOAT: return to.id() == LogicalTypeId::DOUBLE;
        case LogicalTypeId::DECIMAL:
            return to.id() == LogicalTypeId::DECIMAL &&
                   duckdb::DecimalType::GetScale(to) >= duckdb::DecimalType::GetScale(from);
        case LogicalTypeId::BLOB: return to.id() == LogicalTypeId::UUID;
        case LogicalTypeId::TIME_TZ: return to.id() == LogicalTypeId::TIME;
        default: return (is_timestamp(from) || from.id() == LogicalTypeId::DATE) && is_timestamp(to);
    }
}

// Older writers store text without saying that it is.
Vector same_bytes(Vector& flat, const LogicalType& type, idx_t count) {
    const auto* values = FlatVector::GetData<duckdb::string_t>(flat);
    for (idx_t row = 0; type.id() == LogicalTypeId::VARCHAR && row < count; ++row) {
        if (!FlatVector::IsNull(flat, row) &&
            !duckdb::Value::StringIsValid(values[row].GetData(), values[row].GetSize()))
            fail(duckdb::ExceptionType::INVALID_INPUT, "a string is not valid UTF-8");
    }
    Vector result(type, nullptr);
    result.Reinterpret(flat);
    return result;
}

}  // namespace

StoredField stored_field(const Column& column) {
    return column.stored ? *column.stored : under_name(column.stored_name(), column.type);
}

std::optional<idx_t> find_field(const ParquetFile& file, const FileFields& fields, const StoredField& wanted) {
    const auto& foreign = file.facts().foreign;
    if (wanted.id && foreign && foreign->field_names) {
        const auto name = foreign->field_names->find(*wanted.id);
        if (name == foreign->field_names->end()) return std::nullopt;
        if (const auto position = find_name(fields, name->second)) return position;
        fail(duckdb::ExceptionType::IO, "{} lacks the field {} of its schema", quote_value(file.location()),
             quote_name(name->second));
    }
    const auto has_id = [](const auto& field) { return !field.identifier.IsNull(); };
    if (wanted.id && std::ranges::any_of(fields, has_id)) {
        return position_where(
            fields, [&](const auto& field) { return has_id(field) && field.GetIdentifierFieldId() == *wanted.id; });
    }
    if (!wanted.names) {
        fail(duckdb::ExceptionType::IO, "{} has no field ids, by which its table finds its columns",
             quote_value(file.location()));
    }
    for (const auto& name : *wanted.names) {
        if (const auto position = find_name(fields, name)) return position;
    }
    return std::nullopt;
}

duckdb::Value absent_value(const StoredField& field, const LogicalType& type) {
    return field.initial_value ? duckdb::Value(*field.initial_value).DefaultCastAs(type) : duckdb::Value(type);
}

FieldReading::FieldReading(duckdb::Value constant)
    : type_(constant.type()), way_(Way::Constant), constant_(std::move(constant)) {}

FieldReading::FieldReading(const ParquetFile& file, const duckdb::MultiFileColumnDefinition& found, LogicalType type,
                           const StoredField& wanted)
    : type_(std::move(type)) {
    if (type_.IsNested() && found.type.id() == type_.id()) {
        plan_parts(file, found, wanted);
    } else if (is_bytes(type_) && is_bytes(found.type) && found.type != type_) {
        way_ = Way::SameBytes;
    } else if (found.type != type_) {
        way_ = Way::Cast;
        if (casts_faithfully(found.type, type_)) return;
        fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "cannot read {}: it holds {} as {}, and its table as {}",
             quote_value(file.location()), quote_name(found.name), found.type.ToString(), type_.ToString());
    }
}

void FieldReading::plan_parts(const ParquetFile& file, const duckdb::MultiFileColumnDefinition& found,
                              const StoredField& wanted) {
    const auto parts = parts_of(type_);
    const bool is_struct = type_.id() == LogicalTypeId::STRUCT;
    // A map is a list of structs.
    const auto& fields = type_.id() == LogicalTypeId::MAP ? found.children.at(0).children : found.children;
    bool is_same = found.type == type_;
    for (idx_t part = 0; part < parts.size(); ++part) {
        const auto& inner = wanted.inside.at(part);
        const auto& type = parts[part].second;
        const auto source = is_struct ? find_field(file, fields, inner) : part;
        parts_.push_back(source ? FieldReading(file, fields.at(*source), type, inner)
                                : FieldReading(absent_value(inner, type)));
        parts_.back().source_ = source.value_or(0);
        is_same = is_same && source == part && parts_.back().is_as_decoded();
    }
    if (is_same) return;
    way_ = is_struct ? Way::Struct : Way::List;
    if (type_.id() != LogicalTypeId::MAP) return;
    FieldReading entry{duckdb::Value(duckdb::ListType::GetChildType(type_))};
    entry.way_ = Way::Struct;
    entry.parts_ = std::exchange(parts_, {});
    parts_.push_back(std::move(entry));
}

Vector FieldReading::read(Vector& decoded, idx_t count) const {
    Vector flat(decoded);
    if (way_ == Way::AsDecoded) return flat;
    flat.Flatten(count);
    if (way_ == Way::SameBytes) return same_bytes(flat, type_, count);
    if (way_ == Way::Struct) return read_struct(flat, count);
    if (way_ == Way::List) return read_list(flat, count);
    Vector result(type_, std::max<idx_t>(count, STANDARD_VECTOR_SIZE));
    duckdb::VectorOperations::DefaultCast(flat, result, count);
    result.Flatten(count);
    return result;
}

Vector FieldReading::read_struct(Vector& flat, idx_t count) const {
    Vector result(type_, std::max<idx_t>(count, STANDARD_VECTOR_SIZE));
    auto& fields = duckdb::StructVector::GetEntries(result);
    for (idx_t field = 0; field < parts_.size(); ++field) {
        const auto& part = parts_[field];
        const auto values = part.way_ == Way::Constant
                                ? Vector(part.constant_)
                                : part.read(*duckdb::StructVector::GetEntries(flat)[part.source_], count);
        duckdb::VectorOperations::Copy(values, *fields[field], count, 0, 0);
    }
    for (idx_t row = 0; row < count; ++row) {
        if (FlatVector::IsNull(flat, row)) FlatVector::SetNull(result, row, true);
    }
    return result;
}

Vector FieldReading::read_list(Vector& flat, idx_t count) const {
    Vector result(type_, std::max<idx_t>(count, STANDARD_VECTOR_SIZE));
    std::copy_n(duckdb::ListVector::GetData(flat), count, duckdb::ListVector::GetData(result));
    FlatVector::SetValidity(result, FlatVector::Validity(flat));
    const auto elements = duckdb::ListVector::GetListSize(flat);
    duckdb::ListVector::Append(result, parts_.front().read(duckdb::ListVector::GetEntry(flat), elements), elements);
    return result;
}

}  // namespace upwell
