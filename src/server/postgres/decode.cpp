#include "server/postgres/decode.hpp"

#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/common/types/interval.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <functional>

#include "base/text.hpp"
#include "server/postgres/bytea.hpp"
#include "server/postgres/errors.hpp"
#include "server/postgres/message.hpp"
#include "server/postgres/numeric.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;
using duckdb::StringUtil;
using duckdb::Value;

// As in PostgreSQL.
constexpr size_t kMaxDimensions = 6;
constexpr std::string_view kSpaces = " \t\n\r\v\f";

// Of the narrowest decimal type that holds it. As with a literal, one that none holds is a double.
Value numeric_value(const std::string& text) {
    const auto approximate = [&] { return Value(text).DefaultCastAs(LogicalType::DOUBLE); };
    const size_t mantissa_end = std::min(text.find_first_of("eE"), text.size());
    auto power = text.substr(std::min(mantissa_end + 1, text.size()));
    if (power.starts_with('+')) power.erase(0, 1);
    const auto exponent = power.empty() ? 0 : whole_number(power);
    if (text.find_first_not_of("+-.0123456789") < mantissa_end || !exponent || power.size() > 4) return approximate();

    // The engine cannot read every exponent as a decimal, so the point is moved here.
    const size_t sign_end = std::min(text.find_first_not_of("+-"), mantissa_end);
    auto digits = text.substr(sign_end, mantissa_end - sign_end);
    const size_t point = std::min(digits.find('.'), digits.size());
    digits.erase(point, 1);
    if (digits.empty()) return approximate();
    const auto shift = *exponent - static_cast<int64_t>(digits.size() - point);
    const size_t scale = std::max<int64_t>(-shift, 0);
    digits.append(std::max<int64_t>(shift, 0), '0');
    digits.erase(0, digits.find_first_not_of('0'));
    const size_t width = std::max({digits.size(), scale, size_t{1}});
    if (width > duckdb::Decimal::MAX_WIDTH_DECIMAL) return approximate();
    digits.insert(0, width + 1 - digits.size(), '0');
    digits.insert(digits.size() - scale, ".");
    return Value(text.substr(0, sign_end) + digits).DefaultCastAs(LogicalType::DECIMAL(width, scale));
}

std::string respell_moment(std::string text, Oid type) {
    const bool is_before_era = text.ends_with(" BC");
    if (is_before_era) text.resize(text.size() - 3);
    // JDBC sends an offset whatever the type. PostgreSQL ignores it where the type has none, and the engine would not.
    if (type != Oid::TimestampTz && type != Oid::TimeTz) {
        text.resize(std::min(text.find_first_of("+-", text.find_first_of(" :")), text.size()));
        StringUtil::RTrim(text);
    }
    if (is_before_era) text.insert(std::min(text.find(' '), text.size()), " (BC)");
    return text;
}

Value from_text(duckdb::ClientContext& context, std::string text, const ScalarType& type) {
    if (type.oid == Oid::Numeric) return numeric_value(text);
    if (type.oid == Oid::Bytea) return Value::BLOB_RAW(parse_bytea(text));
    if (type.oid == Oid::Bool && (StringUtil::CIEquals(text, "on") || StringUtil::CIEquals(text, "off")))
        return Value::BOOLEAN(text.size() == 2);
    if (type.category == 'D') text = respell_moment(std::move(text), type.oid);
    // The engine takes no plus sign before a part of an interval.
    if (type.oid == Oid::Interval) text = StringUtil::Replace(text, " +", " ");
    Value value;
    std::string error;
    if (!Value(text).TryCastAs(context, type.engine_type(), value, &error))
        refuse(sqlstate::kBadText, "invalid input for type {}: {}", type.sql_name, quote_value(text));
    return value;
}

// Infinities are the ends of the type.
template <class T>
T read_since_epoch(Fields& fields, T epoch) {
    using Limits = std::numeric_limits<T>;
    const auto count = fields.number<T>();
    if (count == Limits::max()) return count;
    if (count == Limits::min()) return -Limits::max();
    if (count >= Limits::max() - epoch) refuse(sqlstate::kBadBinary, "a date is out of range");
    return count + epoch;
}

duckdb::dtime_t read_time(Fields& fields) {
    const auto micros = fields.number<int64_t>();
    if (micros < 0 || micros > duckdb::Interval::MICROS_PER_DAY) refuse(sqlstate::kBadBinary, "a time is out of range");
    return duckdb::dtime_t(micros);
}

Value read_binary(duckdb::ClientContext& context, Fields& fields, const ScalarType& type) {
    switch (type.oid) {
        case Oid::Bool: return Value::BOOLEAN(fields.number<uint8_t>() != 0);
        case Oid::Int2: return Value::SMALLINT(fields.number<int16_t>());
        case Oid::Int4: return Value::INTEGER(fields.number<int32_t>());
        case Oid::Int8: return Value::BIGINT(fields.number<int64_t>());
        case Oid::ObjectId: return Value::BIGINT(fields.number<uint32_t>());
        case Oid::Float4: return Value::FLOAT(fields.number<float>());
        case Oid::Float8: return Value::DOUBLE(fields.number<double>());
        case Oid::Numeric: return numeric_value(read_binary_numeric(fields));
        case Oid::Bytea: return Value::BLOB_RAW(std::string(fields.rest()));
        case Oid::Date: return Value::DATE(duckdb::date_t(read_since_epoch(fields, kEpochDays)));
        case Oid::Time: return Value::TIME(read_time(fields));
        case Oid::Timestamp: return Value::TIMESTAMP(duckdb::timestamp_t(read_since_epoch(fields, kEpochMicros)));
        case Oid::TimestampTz:
            return Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(read_since_epoch(fields, kEpochMicros)));
        case Oid::TimeTz: {
            const auto time = read_time(fields);
            const int64_t seconds_west = fields.number<int32_t>();
            if (std::abs(seconds_west) > duckdb::dtime_tz_t::MAX_OFFSET)
                refuse(sqlstate::kBadBinary, "a time zone is out of range");
            return Value::TIMETZ(duckdb::dtime_tz_t(time, -seconds_west));
        }
        case Oid::Interval: {
            const auto micros = fields.number<int64_t>();
            const auto days = fields.number<int32_t>();
            return Value::INTERVAL(fields.number<int32_t>(), days, micros);
        }
        case Oid::Uuid: {
            const auto upper = fields.number<uint64_t>();
            return Value::UUID(duckdb::UUID::FromUHugeint({upper, fields.number<uint64_t>()}));
        }
        case Oid::Jsonb:
            if (fields.number<uint8_t>() != 1) refuse(sqlstate::kBadBinary, "a jsonb value has an unknown version");
            [[fallthrough]];
        default: return decode(context, fields.rest(), {&type}, Format::Text);
    }
}

// Of a type that holds them all.
Value list_of(duckdb::vector<Value> elements, const LogicalType& if_unknown) {
    LogicalType type = LogicalType::SQLNULL;
    for (const auto& element : elements) type = LogicalType::ForceMaxLogicalType(type, element.type());
    return Value::LIST(type == LogicalType::SQLNULL ? if_unknown : type, std::move(elements));
}

Value read_dimension(duckdb::ClientContext& context, Fields& fields, const ScalarType& type,
                     std::span<const uint32_t> lengths) {
    if (lengths.empty()) {
        const auto size = fields.number<int32_t>();
        return size == -1 ? Value() : decode(context, fields.bytes(size), {&type}, Format::Binary);
    }
    duckdb::vector<Value> elements;
    while (elements.size() < lengths[0]) elements.push_back(read_dimension(context, fields, type, lengths.subspan(1)));
    return list_of(std::move(elements), type.engine_type());
}

Value read_binary_array(duckdb::ClientContext& context, Fields& fields) {
    const auto dimensions = fields.number<uint32_t>();
    // Whether it has NULLs.
    fields.number<uint32_t>();
    const auto element = find_type(fields.number<uint32_t>());
    if (dimensions > kMaxDimensions || !element || element->is_array)
        refuse(sqlstate::kBadBinary, "an array has too many dimensions, or elements of an unknown type");
    std::vector<uint32_t> lengths(dimensions);
    for (auto& length : lengths) {
        length = fields.number<uint32_t>();
        // The first index.
        fields.number<int32_t>();
    }
    if (lengths.empty() || std::ranges::count(lengths, 0) > 0) lengths = {0};
    return read_dimension(context, fields, *element->scalar, lengths);
}

class ArrayParser {
public:
    ArrayParser(std::string_view text, LogicalType element_type, std::function<Value(std::string)> convert)
        : rest_(text), element_type_(std::move(element_type)), convert_(std::move(convert)) {}

    Value parse() {
        // Bounds, as in [0:1]={a,b}.
        if (accept('[')) rest_.remove_prefix(rest_.find('=') + 1);
        require(accept('{'));
        auto list = rest_of_list(1);
        require(rest_.find_first_not_of(kSpaces) == std::string_view::npos);
        return list;
    }

private:
    static void require(bool holds) {
        if (!holds) refuse(sqlstate::kBadText, "malformed array literal");
    }

    bool accept(char symbol) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
        if (!rest_.starts_with(symbol)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string until(std::string_view stops) {
        std::string text;
        size_t at = 0;
        for (; at < rest_.size() && stops.find(rest_[at]) == std::string_view::npos; ++at)
            text += rest_[at] == '\\' && at + 1 < rest_.size() ? rest_[++at] : rest_[at];
        rest_.remove_prefix(at);
        return text;
    }

    Value element() {
        if (accept('"')) {
            auto text = until("\"");
            require(accept('"'));
            return convert_(std::move(text));
        }
        auto text = until(",{}\"");
        text.erase(text.find_last_not_of(kSpaces) + 1);
        require(!text.empty());
        return StringUtil::CIEquals(text, "NULL") ? Value() : convert_(std::move(text));
    }

    Value rest_of_list(size_t depth) {
        require(depth <= kMaxDimensions);
        duckdb::vector<Value> elements;
        if (accept('}')) return list_of({}, element_type_);
        const bool is_nested = rest_.starts_with('{');
        do {
            require(accept('{') == is_nested);
            elements.push_back(is_nested ? rest_of_list(depth + 1) : element());
        } while (accept(','));
        require(accept('}'));
        return list_of(std::move(elements), element_type_);
    }

    std::string_view rest_;
    LogicalType element_type_;
    std::function<Value(std::string)> convert_;
};

}  // namespace

Value decode(duckdb::ClientContext& context, std::string_view bytes, const WireType& type, Format format) {
    if (format == Format::Binary) {
        Fields fields(bytes, sqlstate::kBadBinary);
        auto value = type.is_array ? read_binary_array(context, fields) : read_binary(context, fields, *type.scalar);
        fields.expect_end();
        return value;
    }
    require_utf8(bytes);
    const auto convert = [&](std::string text) { return from_text(context, std::move(text), *type.scalar); };
    return type.is_array ? ArrayParser(bytes, type.scalar->engine_type(), convert).parse()
                         : convert(std::string(bytes));
}

Value parse_array(std::string_view text) {
    return ArrayParser(text, LogicalType::VARCHAR, [](std::string element) { return Value(std::move(element)); })
        .parse();
}

}  // namespace upwell::server::postgres
