#include "server/postgres/prepared.hpp"

#include <algorithm>
#include <array>
#include <duckdb/function/cast_rules.hpp>

#include "base/tasks.hpp"
#include "server/postgres/decode.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;

bool is_known(const LogicalType& type) { return type.IsValid() && type.id() != duckdb::LogicalTypeId::SQLNULL; }

// Text of no type is a literal to the engine, which casts it as the statement needs. It would misread arrays, bytes
// and moments with an offset.
bool needs_type(const Argument& argument) {
    if (!argument.bytes) return false;
    const auto text = *argument.bytes;
    const bool is_moment = text.find_first_of("0123456789") == 0 && text.find_first_of(" :") != std::string_view::npos;
    return argument.format == Format::Binary || text.starts_with('{') || text.starts_with("\\x") || is_moment;
}

bool is_unresolved(const LogicalType& type) { return type.id() == duckdb::LogicalTypeId::UNKNOWN; }

// Casts of the parameters show in the names of columns, and in the digits of numbers.
Heading without_casts(Heading heading, const Description& plain) {
    for (size_t column = 0; column < heading.size(); ++column) {
        auto& field = heading[column];
        const bool is_alike = plain.names.size() == heading.size() && !is_unresolved(plain.types[column]);
        if (is_alike) field.name = plain.names[column];
        if (!is_alike || wire_type(plain.types[column]).modifier != field.type.modifier) field.type.modifier = -1;
    }
    return heading;
}

bool can_stand_for(const WireType& actual, const WireType& promised) {
    if (promised.scalar->oid == Oid::Text && !promised.is_array) return true;
    return duckdb::CastRules::ImplicitCast(actual.engine_type(), promised.engine_type()) >= 0;
}

}  // namespace

Prepared::Prepared(Command command, std::vector<uint32_t> declared_oids)
    : command_(std::move(command)), declared_oids_(std::move(declared_oids)) {
    if (!command_.parameters.empty())
        declared_oids_.resize(std::max(declared_oids_.size(), *command_.parameters.rbegin()));
    for (const auto oid : declared_oids_) types_.push_back(find_type(oid));
}

Description Prepared::infer(WatchedSession& session) {
    // The engine infers nothing from `x = ANY($1)`, so it is asked about `x = ($1)`.
    const auto tokens = tokenize(command_.sql);
    Respelling text(command_.sql);
    std::set<size_t> arrays;
    for (size_t at = 2; at < tokens.size(); ++at) {
        const auto& word = tokens[at - 2];
        const auto number = parameter_at(tokens, at);
        if (!number || !(word.is("ANY") || word.is("ALL")) || !is_at(tokens, at + 2, ")")) continue;
        text.replace(word, word, "");
        arrays.insert(*number);
    }
    auto description = session->describe(text.finish());
    for (const size_t number : command_.parameters) {
        const auto found = description.parameters.find(std::to_string(number));
        if (types_[number - 1] || found == description.parameters.end() || !is_known(found->second)) continue;
        types_[number - 1] = wire_type(arrays.contains(number) ? LogicalType::LIST(found->second) : found->second);
    }
    return description;
}

std::optional<Heading> Prepared::describe_with(WatchedSession& session, const Types& types) const {
    const auto tokens = tokenize(command_.sql);
    Respelling text(command_.sql);
    for (size_t at = 0; at < tokens.size(); ++at) {
        const auto number = parameter_at(tokens, at);
        if (!number) continue;
        text.replace(tokens[at], tokens[at + 1],
                     fmt::format("CAST(${} AS {})", *number, types.at(*number - 1)->engine_type().ToString()));
    }
    std::optional<Heading> heading;
    attempt([&] {
        const auto description = session->describe(text.finish());
        if (std::ranges::all_of(description.types, is_known))
            heading = heading_of(description.names, description.types);
    });
    return heading;
}

Prepared::Types Prepared::with_open_as(const LogicalType& type) const {
    auto types = types_;
    for (auto& open : types) open = open.value_or(wire_type(type));
    return types;
}

std::optional<Heading> Prepared::guess_open_types(WatchedSession& session) {
    constexpr size_t kMaxSecondGuesses = 16;
    // A fraction comes before a whole number, which would round it.
    for (const auto& guess :
         std::array<LogicalType, 3>{LogicalType::VARCHAR, LogicalType::DECIMAL(38, 9), LogicalType::BIGINT}) {
        auto types = with_open_as(guess);
        auto heading = describe_with(session, types);
        if (!heading) continue;
        // Some of them have to be numbers, but perhaps not all.
        for (size_t index = 0; guess != LogicalType::VARCHAR && index < std::min(types.size(), kMaxSecondGuesses);
             ++index) {
            if (types_[index]) continue;
            const auto number = std::exchange(types[index], wire_type(LogicalType::VARCHAR));
            if (auto with_text = describe_with(session, types)) {
                heading = std::move(with_text);
            } else {
                types[index] = number;
            }
        }
        types_ = std::move(types);
        return heading;
    }
    return std::nullopt;
}

Heading Prepared::describe(WatchedSession& session) {
    const auto plain = command_.may_give_rows || command_.kind == Kind::Write ? infer(session) : Description();
    auto typed = command_.may_give_rows && !command_.parameters.empty() ? guess_open_types(session) : std::nullopt;
    types_ = with_open_as(LogicalType::VARCHAR);
    if (!command_.may_give_rows) return {};
    if (typed) return without_casts(std::move(*typed), plain);
    if (std::ranges::any_of(plain.types, is_unresolved))
        refuse(sqlstate::kUnknownParameterType,
               "the result's types depend on the parameters; cast them, as in $1::int");
    return heading_of(plain.names, plain.types);
}

std::vector<uint32_t> Prepared::parameter_oids() const {
    auto oids = declared_oids_;
    for (size_t index = 0; index < oids.size(); ++index) {
        if (oids[index] == 0) oids[index] = types_[index].value_or(wire_type(LogicalType::VARCHAR)).oid();
    }
    return oids;
}

Parameters Prepared::bind(WatchedSession& session, const std::vector<Argument>& arguments) {
    if (arguments.size() != types_.size()) {
        refuse(sqlstate::kProtocolViolation, "the message has {} parameters, and the statement takes {}",
               arguments.size(), types_.size());
    }
    const auto lacks_type = [&](size_t number) { return !types_[number - 1] && needs_type(arguments[number - 1]); };
    // An error in the statement comes again when it runs.
    if (std::ranges::any_of(command_.parameters, lacks_type)) attempt([&] { infer(session); });
    Parameters values;
    for (const size_t number : command_.parameters) {
        const auto& [bytes, format] = arguments[number - 1];
        const auto oid = declared_oids_[number - 1];
        if (bytes && format == Format::Binary && oid != 0 && !find_type(oid))
            refuse(sqlstate::kNotSupported, "parameter ${} has the unknown type {}; send it as text", number, oid);
        const auto type = types_[number - 1].value_or(wire_type(LogicalType::VARCHAR));
        values[std::to_string(number)] = bytes ? decode(session.context(), *bytes, type, format) : duckdb::Value();
    }
    return values;
}

Heading Prepared::keep_promise(const Heading& actual) const {
    if (!promised_ || promised_->empty()) return promised_.value_or(actual);
    // A parameter's value can narrow a type.
    const auto fits = [&](const Field& given, const Field& promised) {
        return given.type.oid() == promised.type.oid() || (!types_.empty() && can_stand_for(given.type, promised.type));
    };
    if (std::ranges::equal(actual, *promised_, fits)) return *promised_;
    // Drivers prepare the statement again when they see these words.
    throw ClientError(Severity::Error, sqlstate::kNotSupported, "cached plan must not change result type",
                      "RevalidateCachedQuery");
}

}  // namespace upwell::server::postgres
