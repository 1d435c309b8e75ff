#include "server/postgres/errors.hpp"

#include <array>
#include <duckdb/common/error_data.hpp>

#include "base/error.hpp"
#include "server/postgres/message.hpp"

namespace upwell::server::postgres {
namespace {

using enum duckdb::ExceptionType;

struct Rule {
    duckdb::ExceptionType type;
    // In the first line of the message.
    std::string_view words;
    const char* code;
};

// The first that matches holds.
constexpr auto kRules = std::to_array<Rule>({
    {PARSER, "UTF-8", sqlstate::kBadEncoding},
    {PARSER, "", sqlstate::kSyntaxError},
    {SYNTAX, "", sqlstate::kSyntaxError},
    {CATALOG, "Function with name", "42883"},
    {CATALOG, "Type with name", sqlstate::kNoSuchObject},
    {CATALOG, "Table with name", "42P01"},
    {CATALOG, "already exists", "42P07"},
    {CATALOG, "schema ", "3F000"},
    {CATALOG, "does not exist", "42P01"},
    {CATALOG, "CASCADE", "2BP01"},
    {CATALOG, "", "42000"},
    {DEPENDENCY, "", "2BP01"},
    {BINDER, "Referenced column", "42703"},
    {BINDER, "does not have a column", "42703"},
    {BINDER, "Referenced table", "42P01"},
    {BINDER, "Ambiguous reference", "42702"},
    {BINDER, "No function matches", "42883"},
    {BINDER, "GROUP BY clause", "42803"},
    {BINDER, "", "42000"},
    {MISMATCH_TYPE, "", "42804"},
    {PARAMETER_NOT_RESOLVED, "", sqlstate::kUnknownParameterType},
    {PERMISSION, "", "42501"},
    {CONVERSION, "out of range", "22003"},
    {CONVERSION, "", sqlstate::kBadText},
    {OUT_OF_RANGE, "", "22003"},
    {DECIMAL, "", "22003"},
    {DIVIDE_BY_ZERO, "", "22012"},
    {INVALID_INPUT, "", sqlstate::kBadValue},
    {INVALID_CONFIGURATION, "", sqlstate::kBadValue},
    {SETTINGS, "", sqlstate::kBadValue},
    {CONSTRAINT, "NULL", "23502"},
    {CONSTRAINT, "key", "23505"},
    {CONSTRAINT, "", "23000"},
    {TRANSACTION, "cannot run inside", sqlstate::kActiveTransaction},
    {TRANSACTION, "is aborted", sqlstate::kFailedTransaction},
    {TRANSACTION, "", "25000"},
    {NOT_IMPLEMENTED, "", sqlstate::kNotSupported},
    {MISSING_EXTENSION, "", sqlstate::kNotSupported},
    {INTERRUPT, "", sqlstate::kCancelled},
    {OUT_OF_MEMORY, "", "53200"},
    {IO, "", "58030"},
    {HTTP, "", "58030"},
});

const char* code_of(const duckdb::ErrorData& error) {
    const auto line = std::string_view(error.RawMessage()).substr(0, error.RawMessage().find('\n'));
    for (const auto& rule : kRules) {
        if (rule.type == error.Type() && line.find(rule.words) != std::string_view::npos) return rule.code;
    }
    return "XX000";
}

}  // namespace

ClientError to_client_error(const std::exception& error) {
    if (const auto* own = dynamic_cast<const ClientError*>(&error)) return *own;
    const duckdb::ErrorData data(error);
    // A trace would show the server's paths.
    const auto message = data.RawMessage().substr(0, data.RawMessage().find("\n\nStack Trace:"));
    return {Severity::Error, is_fault(error, Fault::Conflict) ? "40001" : code_of(data), message};
}

void write_error(std::string& output, const ClientError& error) {
    constexpr std::array kSeverities{"WARNING", "ERROR", "FATAL"};
    const auto* severity = kSeverities.at(static_cast<size_t>(error.severity));
    Outgoing message(output, error.severity == Severity::Warning ? 'N' : 'E');
    message.bytes("S").text(severity).bytes("V").text(severity).bytes("C").text(error.code);
    message.bytes("M").text(error.what());
    if (!error.routine.empty()) message.bytes("R").text(error.routine);
    message.text("");
}

}  // namespace upwell::server::postgres
