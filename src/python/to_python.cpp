#include "python/to_python.hpp"

#include <datetime.h>

#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/time.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/scalar/variant_utils.hpp>
#include <vector>

namespace upwell::python {
namespace {

namespace nb = nanobind;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Vector;
using Objects = std::vector<nb::object>;

nb::object own(PyObject* created) {
    if (created == nullptr) throw nb::python_error();
    return nb::steal(created);
}

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

nb::object text(std::string_view value) { return nb::str(value.data(), value.size()); }

template <class Convert>
Objects each_row(Vector& column, idx_t count, const Convert& convert) {
    Objects objects(count);
    for (idx_t row = 0; row < count; ++row) {
        objects[row] = FlatVector::IsNull(column, row) ? nb::none() : nb::object(convert(row));
    }
    return objects;
}

template <class T, class Convert>
Objects each_value(Vector& column, idx_t count, const Convert& convert) {
    const auto* values = FlatVector::GetData<T>(column);
    return each_row(column, count, [&](idx_t row) { return convert(values[row]); });
}

template <class T>
Objects numbers(Vector& column, idx_t count) {
    return each_value<T>(column, count, [](T value) { return nb::cast(value); });
}

Vector cast(Vector& column, idx_t count, const LogicalType& type) {
    Vector result(type, count);
    duckdb::VectorOperations::DefaultCast(column, result, count);
    result.Flatten(count);
    return result;
}

Objects strings(Vector& column, idx_t count) {
    auto texts = cast(column, count, LogicalType::VARCHAR);
    return each_value<duckdb::string_t>(
        texts, count, [](const duckdb::string_t& value) { return text({value.GetData(), value.GetSize()}); });
}

Objects parsed(Vector& column, idx_t count, nb::handle parse) {
    const auto texts = strings(column, count);
    return each_row(column, count, [&](idx_t row) { return parse(texts[row]); });
}

// Values that Python's types cannot hold, such as the year 10000 or 24:00, are given as text.
template <class T, class Convert>
Objects temporal(Vector& column, idx_t count, const Convert& convert) {
    return each_row(column, count, [&](idx_t row) {
        if (PyObject* created = convert(FlatVector::GetData<T>(column)[row])) return nb::steal(created);
        PyErr_Clear();
        return text(column.GetValue(row).ToString());
    });
}

PyObject* new_date(duckdb::date_t date) {
    if (date == duckdb::date_t::infinity()) return PyDate_FromDate(9999, 12, 31);
    if (date == duckdb::date_t::ninfinity()) return PyDate_FromDate(1, 1, 1);
    int32_t year = 0, month = 0, day = 0;
    duckdb::Date::Convert(date, year, month, day);
    return PyDate_FromDate(year, month, day);
}

PyObject* new_time(duckdb::dtime_t time, nb::handle zone) {
    int32_t hour = 0, minute = 0, second = 0, micros = 0;
    duckdb::Time::Convert(time, hour, minute, second, micros);
    return PyDateTimeAPI->Time_FromTime(hour, minute, second, micros, zone.ptr(), PyDateTimeAPI->TimeType);
}

PyObject* new_time_with_offset(duckdb::dtime_tz_t time) {
    const auto offset = own(PyDelta_FromDSU(0, time.offset(), 0));
    return new_time(time.time(), own(PyTimeZone_FromOffset(offset.ptr())));
}

PyObject* new_datetime(duckdb::timestamp_t timestamp, nb::handle zone) {
    if (timestamp == duckdb::timestamp_t::infinity())
        return PyDateTime_FromDateAndTime(9999, 12, 31, 23, 59, 59, 999999);
    if (timestamp == duckdb::timestamp_t::ninfinity()) return PyDateTime_FromDateAndTime(1, 1, 1, 0, 0, 0, 0);
    const auto parts = duckdb::Timestamp::GetComponents(timestamp);
    PyObject* created = PyDateTimeAPI->DateTime_FromDateAndTime(parts.year, parts.month, parts.day, parts.hour,
                                                                parts.minute, parts.second, parts.microsecond,
                                                                zone.ptr(), PyDateTimeAPI->DateTimeType);
    if (created == nullptr || zone.is_none()) return created;
    return PyObject_CallMethod(zone.ptr(), "fromutc", "N", created);
}

Objects datetimes(Vector& column, idx_t count, duckdb::timestamp_t (*to_micros)(int64_t), nb::handle zone) {
    return temporal<duckdb::timestamp_t>(column, count, [&](duckdb::timestamp_t value) {
        return new_datetime(duckdb::Timestamp::IsFinite(value) ? to_micros(value.value) : value, zone);
    });
}

nb::object timedelta(duckdb::interval_t interval) {
    using duckdb::Interval;
    const int64_t days = (int64_t{interval.months} * Interval::DAYS_PER_MONTH) + interval.days;
    return nb::handle(reinterpret_cast<PyObject*>(PyDateTimeAPI->DeltaType))(days, 0, interval.micros);
}

nb::list slice(const Objects& items, duckdb::list_entry_t entry) {
    nb::list list;
    for (idx_t i = 0; i < entry.length; ++i) list.append(items[entry.offset + i]);
    return list;
}

nb::object tuple_at(const std::vector<Objects>& columns, idx_t row) {
    auto tuple = own(PyTuple_New(std::ssize(columns)));
    for (size_t i = 0; i < columns.size(); ++i) PyTuple_SET_ITEM(tuple.ptr(), i, columns[i][row].inc_ref().ptr());
    return tuple;
}

bool is_hashable(const LogicalType& type) {
    if (type.id() != LogicalTypeId::UNION) return !type.IsNested();
    for (idx_t member = 0; member < duckdb::UnionType::GetMemberCount(type); ++member) {
        if (!is_hashable(duckdb::UnionType::GetMemberType(type, member))) return false;
    }
    return true;
}

class Converter {
public:
    explicit Converter(std::string time_zone) : time_zone_(std::move(time_zone)) {}

    Objects convert(Vector& column, idx_t count) const {
        using duckdb::Timestamp;
        if (count == 0) return {};
        column.Flatten(count);
        switch (column.GetType().id()) {
            case LogicalTypeId::BOOLEAN: return numbers<bool>(column, count);
            case LogicalTypeId::TINYINT: return numbers<int8_t>(column, count);
            case LogicalTypeId::SMALLINT: return numbers<int16_t>(column, count);
            case LogicalTypeId::INTEGER: return numbers<int32_t>(column, count);
            case LogicalTypeId::BIGINT: return numbers<int64_t>(column, count);
            case LogicalTypeId::UTINYINT: return numbers<uint8_t>(column, count);
            case LogicalTypeId::USMALLINT: return numbers<uint16_t>(column, count);
            case LogicalTypeId::UINTEGER: return numbers<uint32_t>(column, count);
            case LogicalTypeId::UBIGINT: return numbers<uint64_t>(column, count);
            case LogicalTypeId::FLOAT: return numbers<float>(column, count);
            case LogicalTypeId::DOUBLE: return numbers<double>(column, count);
            case LogicalTypeId::HUGEINT:
            case LogicalTypeId::UHUGEINT: return parsed(column, count, imported("builtins", "int"));
            case LogicalTypeId::DECIMAL: return parsed(column, count, imported("decimal", "Decimal"));
            case LogicalTypeId::UUID: return parsed(column, count, imported("uuid", "UUID"));
            case LogicalTypeId::BLOB:
            case LogicalTypeId::GEOMETRY:
                return each_value<duckdb::string_t>(column, count, [](const duckdb::string_t& value) {
                    return nb::bytes(value.GetData(), value.GetSize());
                });
            case LogicalTypeId::DATE: return temporal<duckdb::date_t>(column, count, new_date);
            case LogicalTypeId::TIME:
                return temporal<duckdb::dtime_t>(column, count, [](auto time) { return new_time(time, nb::none()); });
            case LogicalTypeId::TIME_NS:
                return temporal<duckdb::dtime_ns_t>(column, count,
                                                    [](auto time) { return new_time(time.time(), nb::none()); });
            case LogicalTypeId::TIME_TZ: return temporal<duckdb::dtime_tz_t>(column, count, new_time_with_offset);
            case LogicalTypeId::TIMESTAMP_SEC: return datetimes(column, count, Timestamp::FromEpochSeconds, nb::none());
            case LogicalTypeId::TIMESTAMP_MS: return datetimes(column, count, Timestamp::FromEpochMs, nb::none());
            case LogicalTypeId::TIMESTAMP:
                return datetimes(column, count, Timestamp::FromEpochMicroSeconds, nb::none());
            case LogicalTypeId::TIMESTAMP_NS:
                return datetimes(column, count, Timestamp::FromEpochNanoSeconds, nb::none());
            case LogicalTypeId::TIMESTAMP_TZ:
                return datetimes(column, count, Timestamp::FromEpochMicroSeconds,
                                 imported("pytz", "timezone")(time_zone_.c_str()));
            case LogicalTypeId::INTERVAL: return each_value<duckdb::interval_t>(column, count, timedelta);
            case LogicalTypeId::LIST: return lists(column, count);
            case LogicalTypeId::ARRAY: return arrays(column, count);
            case LogicalTypeId::MAP: return maps(column, count);
            case LogicalTypeId::STRUCT: return structs(column, count);
            case LogicalTypeId::UNION: return unions(column, count);
            case LogicalTypeId::VARIANT: return variants(column, count);
            default: return strings(column, count);
        }
    }

private:
    Objects lists(Vector& column, idx_t count) const {
        const auto items = convert(ListVector::GetEntry(column), ListVector::GetListSize(column));
        return each_value<duckdb::list_entry_t>(column, count, [&](auto entry) { return slice(items, entry); });
    }

    Objects arrays(Vector& column, idx_t count) const {
        const idx_t size = duckdb::ArrayType::GetSize(column.GetType());
        const auto items = convert(duckdb::ArrayVector::GetEntry(column), count * size);
        return each_row(column, count, [&](idx_t row) { return nb::tuple(slice(items, {row * size, size})); });
    }

    // Keys that cannot be in a dict give {"key": [...], "value": [...]}.
    Objects maps(Vector& column, idx_t count) const {
        const auto keys = convert(duckdb::MapVector::GetKeys(column), ListVector::GetListSize(column));
        const auto values = convert(duckdb::MapVector::GetValues(column), ListVector::GetListSize(column));
        const bool hashable = is_hashable(duckdb::MapType::KeyType(column.GetType()));
        return each_value<duckdb::list_entry_t>(column, count, [&](duckdb::list_entry_t entry) {
            nb::dict map;
            if (hashable) {
                for (idx_t i = entry.offset; i < entry.offset + entry.length; ++i) map[keys[i]] = values[i];
            } else {
                map["key"] = slice(keys, entry);
                map["value"] = slice(values, entry);
            }
            return map;
        });
    }

    Objects structs(Vector& column, idx_t count) const {
        std::vector<Objects> fields;
        for (const auto& field : duckdb::StructVector::GetEntries(column)) fields.push_back(convert(*field, count));
        if (!fields.empty() && duckdb::StructType::IsUnnamed(column.GetType())) {
            return each_row(column, count, [&](idx_t row) { return tuple_at(fields, row); });
        }
        Objects names;
        for (const auto& field : duckdb::StructType::GetChildTypes(column.GetType()))
            names.push_back(text(field.first));
        return each_row(column, count, [&](idx_t row) {
            nb::dict record;
            for (size_t i = 0; i < names.size(); ++i) record[names[i]] = fields[i][row];
            return record;
        });
    }

    Objects unions(Vector& column, idx_t count) const {
        std::vector<Objects> members;
        for (idx_t member = 0; member < duckdb::UnionType::GetMemberCount(column.GetType()); ++member) {
            members.push_back(convert(duckdb::UnionVector::GetMember(column, member), count));
        }
        const auto* tags = FlatVector::GetData<duckdb::union_tag_t>(duckdb::UnionVector::GetTags(column));
        return each_row(column, count, [&](idx_t row) { return members[tags[row]][row]; });
    }

    Objects variants(Vector& column, idx_t count) const {
        duckdb::RecursiveUnifiedVectorFormat format;
        Vector::RecursiveToUnifiedFormat(column, count, format);
        const duckdb::UnifiedVariantVectorData data(format);
        return each_row(column, count, [&](idx_t row) {
            Vector value(duckdb::VariantUtils::ConvertVariantToValue(data, row, 0));
            return convert(value, 1).front();
        });
    }

    std::string time_zone_;
};

}  // namespace

nb::list rows_to_python(duckdb::DataChunk& chunk, const std::string& time_zone) {
    if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
    const Converter converter(time_zone);
    std::vector<Objects> columns;
    for (auto& column : chunk.data) columns.push_back(converter.convert(column, chunk.size()));
    nb::list rows;
    for (idx_t row = 0; row < chunk.size(); ++row) rows.append(tuple_at(columns, row));
    return rows;
}

}  // namespace upwell::python
