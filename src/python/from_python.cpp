#include "python/from_python.hpp"

#include <datetime.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/common/types/time.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <optional>

#include "base/error.hpp"

namespace upwell::python {
namespace {

namespace nb = nanobind;
using duckdb::LogicalType;
using duckdb::Value;

constexpr int kMaxNesting = 64;  // stops a list that holds itself

Value null() { return Value(LogicalType::SQLNULL); }

std::string text_of(nb::handle object) {
    const nb::str text(object);
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (data == nullptr) throw nb::python_error();
    return {data, static_cast<size_t>(size)};
}

// A module that was never imported has no instances.
bool is_instance(nb::handle object, const char* module, const char* type) {
    PyObject* loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
    return loaded != nullptr && nb::isinstance(object, nb::handle(loaded).attr(type));
}

Value integer(nb::handle object) {
    if (int32_t small = 0; nb::try_cast(object, small)) return Value::INTEGER(small);
    if (int64_t large = 0; nb::try_cast(object, large)) return Value::BIGINT(large);
    Value digits(text_of(object));
    if (digits.DefaultTryCastAs(LogicalType::HUGEINT)) return digits;
    return digits.DefaultCastAs(LogicalType::BIGNUM);
}

// Exact where a DECIMAL can hold it, as with a literal.
Value decimal(nb::handle object) {
    if (nb::cast<bool>(object.attr("is_finite")())) {
        const auto parts = object.attr("as_tuple")();
        const auto exponent = nb::cast<int64_t>(parts.attr("exponent"));
        const auto digits = static_cast<int64_t>(nb::tuple(parts.attr("digits")).size());
        const int64_t scale = std::max<int64_t>(-exponent, 0);
        const int64_t width = scale > digits ? scale + 1 : digits + std::max<int64_t>(exponent, 0);
        if (width <= duckdb::Decimal::MAX_WIDTH_DECIMAL) {
            return Value(text_of(object.attr("__format__")("f")))
                .DefaultCastAs(LogicalType::DECIMAL(static_cast<uint8_t>(width), static_cast<uint8_t>(scale)));
        }
    }
    return Value::DOUBLE(nb::cast<double>(nb::float_(object)));
}

duckdb::date_t date_of(nb::handle object) {
    return duckdb::Date::FromDate(PyDateTime_GET_YEAR(object.ptr()), PyDateTime_GET_MONTH(object.ptr()),
                                  PyDateTime_GET_DAY(object.ptr()));
}

duckdb::dtime_t time_of(nb::handle object) {
    const auto part = [&](const char* name) { return nb::cast<int32_t>(object.attr(name)); };
    return duckdb::Time::FromTime(part("hour"), part("minute"), part("second"), part("microsecond"));
}

duckdb::interval_t interval_of(nb::handle delta) {
    const int64_t seconds = PyDateTime_DELTA_GET_SECONDS(delta.ptr());
    return {.months = 0,
            .days = PyDateTime_DELTA_GET_DAYS(delta.ptr()),
            .micros = (seconds * duckdb::Interval::MICROS_PER_SEC) + PyDateTime_DELTA_GET_MICROSECONDS(delta.ptr())};
}

std::optional<int64_t> utc_offset_micros(nb::handle object) {
    const auto offset = object.attr("utcoffset")();
    if (offset.is_none()) return std::nullopt;
    return duckdb::Interval::GetMicro(interval_of(offset));
}

Value timestamp(nb::handle object) {
    if (is_instance(object, "pandas.api.typing", "NaTType")) return null();
    const auto local = duckdb::Timestamp::FromDatetime(date_of(object), time_of(object));
    const auto offset = utc_offset_micros(object);
    return offset ? Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(local.value - *offset)) : Value::TIMESTAMP(local);
}

Value time(nb::handle object) {
    const auto offset = utc_offset_micros(object);
    if (!offset) return Value::TIME(time_of(object));
    return Value::TIMETZ({time_of(object), static_cast<int32_t>(*offset / duckdb::Interval::MICROS_PER_SEC)});
}

Value convert(nb::handle object, int depth);

Value list(nb::handle items, int depth) {
    duckdb::vector<Value> values;
    LogicalType type = LogicalType::SQLNULL;
    for (const auto item : items) {
        values.push_back(convert(item, depth + 1));
        type = LogicalType::ForceMaxLogicalType(type, values.back().type());
    }
    return Value::LIST(type, std::move(values));
}

Value map(nb::handle key_items, nb::handle value_items, int depth) {
    const auto keys = list(key_items, depth);
    const auto values = list(value_items, depth);
    return Value::MAP(duckdb::ListType::GetChildType(keys.type()), duckdb::ListType::GetChildType(values.type()),
                      duckdb::ListValue::GetChildren(keys), duckdb::ListValue::GetChildren(values));
}

// {"key": [...], "value": [...]} is how DuckDB's client spells a MAP.
bool spells_map(const nb::dict& dict) {
    const auto keys = dict.get("key", nb::none());
    const auto values = dict.get("value", nb::none());
    return dict.size() == 2 && nb::isinstance<nb::list>(keys) && nb::isinstance<nb::list>(values) &&
           nb::len(keys) == nb::len(values);
}

// A STRUCT if the keys are all strings, and otherwise a MAP.
Value record(const nb::dict& dict, int depth) {
    if (spells_map(dict)) return map(dict["key"], dict["value"], depth);
    duckdb::child_list_t<Value> fields;
    for (const auto [key, value] : dict) {
        if (nb::isinstance<nb::str>(key)) fields.emplace_back(text_of(key), convert(value, depth + 1));
    }
    if (!fields.empty() && fields.size() == dict.size()) return Value::STRUCT(std::move(fields));
    return map(dict.keys(), dict.values(), depth);
}

Value blob(nb::handle object) {
    const nb::bytes bytes(object);
    return Value::BLOB(static_cast<duckdb::const_data_ptr_t>(bytes.data()), bytes.size());
}

Value convert(nb::handle object, int depth) {
    if (depth > kMaxNesting) fail(duckdb::ExceptionType::PARAMETER_NOT_ALLOWED, "a parameter is nested too deeply");
    PyObject* raw = object.ptr();
    if (object.is_none()) return null();
    if (PyBool_Check(raw)) return Value::BOOLEAN(raw == Py_True);
    if (PyLong_Check(raw)) return integer(nb::steal(PyNumber_Index(raw)));
    if (PyFloat_Check(raw)) return Value::DOUBLE(PyFloat_AS_DOUBLE(raw));
    if (PyUnicode_Check(raw)) return {text_of(nb::steal(PyUnicode_FromObject(raw)))};
    if (PyBytes_Check(raw) || PyByteArray_Check(raw) || PyMemoryView_Check(raw)) return blob(object);
    if (PyDateTime_Check(raw)) return timestamp(object);
    if (PyDate_Check(raw)) return Value::DATE(date_of(object));
    if (PyTime_Check(raw)) return time(object);
    if (PyDelta_Check(raw)) return Value::INTERVAL(interval_of(object));
    if (PyList_Check(raw) || PyTuple_Check(raw)) return list(object, depth);
    if (PyDict_Check(raw)) return record(nb::borrow<nb::dict>(object), depth);
    if (is_instance(object, "decimal", "Decimal")) return decimal(object);
    if (is_instance(object, "uuid", "UUID")) return Value::UUID(text_of(object));
    if (is_instance(object, "numpy", "datetime64"))
        return convert(object.attr("astype")("M8[us]").attr("item")(), depth);
    if (is_instance(object, "numpy", "timedelta64"))
        return convert(object.attr("astype")("m8[us]").attr("item")(), depth);
    if (is_instance(object, "numpy", "generic")) return convert(object.attr("item")(), depth + 1);
    if (is_instance(object, "numpy", "ndarray")) return list(object, depth);
    if (is_instance(object, "pandas.api.typing", "NAType")) return null();
    fail(duckdb::ExceptionType::PARAMETER_NOT_ALLOWED, "a parameter of type {} has no SQL counterpart",
         nb::inst_name(object).c_str());
}

}  // namespace

Value value_from_python(nb::handle object) {
    if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
    return convert(object, 0);
}

}  // namespace upwell::python
