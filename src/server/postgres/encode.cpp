#include "server/postgres/encode.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <cmath>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "server/postgres/bytea.hpp"
#include "server/postgres/errors.hpp"
#include "server/postgres/message.hpp"
#include "server/postgres/numeric.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;

// A flat vector, and how to append one of its values that is not NULL.
struct Cells {
    std::shared_ptr<duckdb::Vector> values;
    std::function<void(std::string& output, size_t row)> append;

    bool is_null(size_t row) const { return duckdb::FlatVector::IsNull(*values, row); }

    void append_with_length(std::string& output, size_t row) const {
        append_number<int32_t>(output, -1);
        if (is_null(row)) return;
        const size_t start = output.size();
        append(output, row);
        overwrite_number<int32_t>(output, start - sizeof(int32_t), output.size() - start);
    }
};

struct Source {
    duckdb::ClientContext& context;
    duckdb::Vector& values;
    size_t count;

    std::shared_ptr<duckdb::Vector> cast(const LogicalType& type) const {
        const bool is_same = values.GetType() == type;
        auto result = is_same ? std::make_shared<duckdb::Vector>(values)
                              : std::make_shared<duckdb::Vector>(type, std::max<size_t>(count, 1));
        if (!is_same && count > 0) duckdb::VectorOperations::Cast(context, values, *result, count);
        result->Flatten(count);
        return result;
    }

    template <class T, class Append>
    Cells as(const LogicalType& type, Append append) const {
        auto flat = cast(type);
        const auto* data = duckdb::FlatVector::GetData<T>(*flat);
        return {flat, [data, append](std::string& output, size_t row) { append(output, data[row]); }};
    }

    template <class Append>
    Cells as_text(Append append, const LogicalType& type = LogicalType::VARCHAR) const {
        return as<duckdb::string_t>(type, [append](std::string& output, const duckdb::string_t& text) {
            append(output, std::string_view(text.GetData(), text.GetSize()));
        });
    }
};

constexpr auto kVerbatim = [](std::string& output, std::string_view text) { output += text; };
constexpr auto kBigEndian = [](std::string& output, auto number) { append_number(output, number); };

constexpr auto kFloatText = [](std::string& output, auto number) {
    if (std::isfinite(number)) {
        fmt::format_to(std::back_inserter(output), FMT_COMPILE("{}"), number);
    } else {
        output += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
};

// The engine puts the era after the date, and PostgreSQL at the end.
void append_moment(std::string& output, std::string_view text) {
    constexpr std::string_view kEra = " (BC)";
    const size_t era = text.find(kEra);
    output += text.substr(0, era);
    if (era != std::string_view::npos) output.append(text.substr(era + kEra.size())).append(" BC");
}

// As in "1 year 2 mons -3 days +04:05:06.5".
void append_interval(std::string& output, duckdb::interval_t interval) {
    std::vector<std::string> parts;
    const char* plus = "";
    const auto add = [&](int32_t count, std::string_view unit) {
        if (count == 0) return;
        parts.push_back(fmt::format("{}{} {}{}", count > 0 ? plus : "", count, unit, count == 1 ? "" : "s"));
        plus = count < 0 ? "+" : "";
    };
    add(interval.months / 12, "year");
    add(interval.months % 12, "mon");
    add(interval.days, "day");
    if (interval.micros != 0 || parts.empty()) {
        const auto micros = interval.micros < 0 ? -static_cast<uint64_t>(interval.micros) : interval.micros;
        const auto seconds = micros / 1'000'000;
        auto time = fmt::format("{}{:02}:{:02}:{:02}.{:06}", interval.micros < 0 ? "-" : plus, seconds / 3600,
                                seconds / 60 % 60, seconds % 60, micros % 1'000'000);
        time.erase(time.find_last_not_of('0') + 1);
        if (time.ends_with('.')) time.pop_back();
        parts.push_back(time);
    }
    fmt::format_to(std::back_inserter(output), "{}", fmt::join(parts, " "));
}

Cells text_cells(const Source& source, const ScalarType& type) {
    const auto engine_type = type.engine_type();
    switch (type.oid) {
        case Oid::Bool:
            return source.as<bool>(engine_type, [](std::string& output, bool value) { output += value ? 't' : 'f'; });
        case Oid::Float4: return source.as<float>(engine_type, kFloatText);
        case Oid::Float8: return source.as<double>(engine_type, kFloatText);
        case Oid::Bytea: return source.as_text(append_hex_bytea, engine_type);
        case Oid::Json: return source.as_text(kVerbatim, engine_type);
        case Oid::Interval: return source.as<duckdb::interval_t>(engine_type, append_interval);
        case Oid::Date:
        case Oid::Time:
        case Oid::Timestamp:
        case Oid::TimestampTz:
            return Source{source.context, *source.cast(engine_type), source.count}.as_text(append_moment);
        default: return source.as_text(kVerbatim);
    }
}

// Infinities are the ends of the type.
template <class T>
void append_since_epoch(std::string& output, T count, T epoch) {
    using Limits = std::numeric_limits<T>;
    if (count == Limits::max()) return append_number(output, count);
    if (count == -Limits::max()) return append_number(output, Limits::min());
    if (count <= Limits::min() + epoch) refuse(sqlstate::kBadValue, "a date is too early for the binary format");
    append_number<T>(output, count - epoch);
}

Cells binary_cells(const Source& source, const ScalarType& type) {
    const auto engine_type = type.engine_type();
    switch (type.oid) {
        case Oid::Bool: return source.as<bool>(engine_type, append_number<uint8_t>);
        case Oid::Int2: return source.as<int16_t>(engine_type, kBigEndian);
        case Oid::Int4: return source.as<int32_t>(engine_type, kBigEndian);
        case Oid::Int8:
        case Oid::Time: return source.as<int64_t>(engine_type, kBigEndian);
        case Oid::Float4: return source.as<float>(engine_type, kBigEndian);
        case Oid::Float8: return source.as<double>(engine_type, kBigEndian);
        case Oid::Numeric: return source.as_text(append_binary_numeric);
        case Oid::Date:
            return source.as<int32_t>(
                engine_type, [](std::string& output, int32_t days) { append_since_epoch(output, days, kEpochDays); });
        case Oid::Timestamp:
        case Oid::TimestampTz:
            return source.as<int64_t>(engine_type, [](std::string& output, int64_t micros) {
                append_since_epoch(output, micros, kEpochMicros);
            });
        case Oid::TimeTz:
            return source.as<duckdb::dtime_tz_t>(engine_type, [](std::string& output, duckdb::dtime_tz_t time) {
                append_number<int64_t>(output, time.time().micros);
                // In seconds to the west.
                append_number<int32_t>(output, -time.offset());
            });
        case Oid::Interval:
            return source.as<duckdb::interval_t>(engine_type, [](std::string& output, duckdb::interval_t interval) {
                append_number(output, interval.micros);
                append_number(output, interval.days);
                append_number(output, interval.months);
            });
        case Oid::Uuid:
            return source.as<duckdb::hugeint_t>(engine_type, [](std::string& output, duckdb::hugeint_t stored) {
                const auto uuid = duckdb::UUID::ToUHugeint(stored);
                append_number(output, uuid.upper);
                append_number(output, uuid.lower);
            });
        default: return source.as_text(kVerbatim, engine_type);
    }
}

Cells scalar_cells(const Source& source, const ScalarType& type, Format format) {
    return format == Format::Text ? text_cells(source, type) : binary_cells(source, type);
}

void append_element(std::string& output, const std::string& text) {
    if (!text.empty() && text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string::npos &&
        !duckdb::StringUtil::CIEquals(text, "NULL")) {
        output += text;
        return;
    }
    output += '"';
    for (const char letter : text) {
        if (letter == '"' || letter == '\\') output += '\\';
        output += letter;
    }
    output += '"';
}

// How the elements of an array are set out.
struct ArrayStyle {
    std::string_view open;
    char separator;
    std::string_view close;
    int32_t first_index;
};

constexpr ArrayStyle kArray{"{", ',', "}", 1};
constexpr ArrayStyle kVector{"", ' ', "", 0};

void append_text_array(std::string& output, const Cells& elements, duckdb::list_entry_t list, const ArrayStyle& style) {
    output += style.open;
    std::string text;
    for (size_t row = list.offset; row < list.offset + list.length; ++row) {
        if (row > list.offset) output += style.separator;
        if (elements.is_null(row)) {
            output += "NULL";
        } else {
            text.clear();
            elements.append(text, row);
            append_element(output, text);
        }
    }
    output += style.close;
}

void append_binary_array(std::string& output, const Cells& elements, duckdb::list_entry_t list, const ArrayStyle& style,
                         Oid element_oid) {
    bool has_null = false;
    for (size_t index = 0; index < list.length; ++index) has_null |= elements.is_null(list.offset + index);
    const int32_t dimensions = list.length == 0 ? 0 : 1;
    append_number(output, dimensions);
    append_number<int32_t>(output, has_null ? 1 : 0);
    append_number(output, static_cast<uint32_t>(element_oid));
    if (dimensions == 0) return;
    append_number<int32_t>(output, list.length);
    append_number(output, style.first_index);
    for (size_t index = 0; index < list.length; ++index) elements.append_with_length(output, list.offset + index);
}

Cells array_cells(const Source& source, const ScalarType& element, Format format, const ArrayStyle& style) {
    const auto& type = source.values.GetType();
    auto lists = source.cast(type.id() == duckdb::LogicalTypeId::LIST    ? type
                             : type.id() == duckdb::LogicalTypeId::ARRAY ? duckdb::ArrayType::ConvertToList(type)
                                                                         : LogicalType::LIST(element.engine_type()));
    const auto elements =
        scalar_cells({source.context, duckdb::ListVector::GetEntry(*lists), duckdb::ListVector::GetListSize(*lists)},
                     element, format);
    const auto* entries = duckdb::FlatVector::GetData<duckdb::list_entry_t>(*lists);
    return {lists, [=, oid = element.oid](std::string& output, size_t row) {
                if (format == Format::Text) return append_text_array(output, elements, entries[row], style);
                append_binary_array(output, elements, entries[row], style, oid);
            }};
}

}  // namespace

Encoder make_encoder(duckdb::ClientContext& context, duckdb::Vector& values, size_t count, const WireType& type,
                     Format format) {
    const Source source{context, values, count};
    const auto cells = type.scalar->oid == Oid::Int2Vector
                           ? array_cells(source, *wire_type(LogicalType::SMALLINT).scalar, format, kVector)
                       : type.is_array ? array_cells(source, *type.scalar, format, kArray)
                                       : scalar_cells(source, *type.scalar, format);
    return [cells](std::string& output, size_t row) { cells.append_with_length(output, row); };
}

}  // namespace upwell::server::postgres
