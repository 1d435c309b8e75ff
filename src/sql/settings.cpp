#include "sql/settings.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/client_config.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/rewrite/rewrite.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;
using duckdb::Value;

constexpr auto kReadsState = "upwell_setting_reads";
constexpr auto kZoneSwitch = "odps.sql.timezone";
constexpr auto kRewriteSwitch = "odps.sql.materialized.view.enable.auto.rewriting";

struct Reads final : duckdb::ClientContextState {
    std::set<std::string> names;
};

duckdb::unique_ptr<duckdb::Expression> bind_get_setting(duckdb::FunctionBindExpressionInput& input) {
    const auto& argument = *input.children[0];
    if (!argument.IsFoldable()) fail(duckdb::ExceptionType::BINDER, "get_setting() takes a name in single quotes");
    const auto name = StringUtil::Lower(duckdb::ExpressionExecutor::EvaluateScalar(input.context, argument).ToString());
    const auto reads = input.context.registered_state->Get<Reads>(kReadsState);
    if (reads) reads->names.insert(name);
    Value value("0");
    if (!duckdb::ClientConfig::GetConfig(input.context).GetUserVariable(name, value) && !reads)
        fail(duckdb::ExceptionType::BINDER, "the setting {0} has no value; first use SET {0} = ...", name);
    return duckdb::make_uniq<duckdb::BoundConstantExpression>(value.DefaultCastAs(duckdb::LogicalType::VARCHAR));
}

}  // namespace

std::pair<std::string, std::string> read_switch(TokenCursor& cursor) {
    cursor.expect("SET");
    if (!cursor.peek("odps .")) cursor.fail_expecting("a setting whose name starts with odps.");
    const auto name = StringUtil::Lower(cursor.setting());
    cursor.expect("=");
    if (cursor.next_is(TokenKind::String) || cursor.next_is(TokenKind::QuotedName)) return {name, cursor.setting()};
    const auto start = cursor.offset();
    while (!cursor.at_end() && !cursor.peek(";")) cursor.skip();
    auto value = cursor.statement().substr(start, cursor.offset() - start);
    StringUtil::RTrim(value);
    if (value.empty()) cursor.fail_expecting("a value");
    return {name, value};
}

void apply_switch(QuerySettings& settings, const std::string& name, const std::string& value) {
    if (name == kZoneSwitch) settings.options["TimeZone"] = value;
    if (name.starts_with("odps.custom.")) settings.variables[name] = quote_value(value);
}

Result set_switch(Statement& statement) {
    const auto [name, value] = read_switch(statement.cursor);
    statement.cursor.expect_end();
    if (name == kZoneSwitch) run_part(statement, "SET TimeZone = " + quote_value(value));
    if (name == kRewriteSwitch) run_part(statement, fmt::format("SET {} = {}", kRewriteSetting, quote_value(value)));
    return run_part(statement, fmt::format("SET VARIABLE {} = {}", quote_name(name), quote_value(value)));
}

Result switch_rewrite(Statement& statement) {
    const bool is_on = statement.cursor.accept("ENABLE REWRITE");
    if (!is_on) statement.cursor.expect("DISABLE REWRITE");
    statement.cursor.expect_end();
    return run_part(statement, fmt::format("SET {} = {}", kRewriteSetting, is_on));
}

std::map<std::string, std::string> settings_of(duckdb::ClientContext& context) {
    std::map<std::string, std::string> settings;
    for (const auto& [name, value] : duckdb::ClientConfig::GetConfig(context).user_variables)
        settings[StringUtil::Lower(name)] = value.IsNull() ? "NULL" : quote_value(value.ToString());
    return settings;
}

SettingReads::SettingReads(duckdb::ClientContext& context) : context_(context) {
    context_.registered_state->GetOrCreate<Reads>(kReadsState);
}

SettingReads::~SettingReads() { context_.registered_state->Remove(kReadsState); }

std::set<std::string> SettingReads::names() const { return context_.registered_state->Get<Reads>(kReadsState)->names; }

void register_get_setting(duckdb::DatabaseInstance& database) {
    duckdb::ScalarFunction function("get_setting", {duckdb::LogicalType::VARCHAR}, duckdb::LogicalType::VARCHAR,
                                    nullptr);
    function.SetBindExpressionCallback(bind_get_setting);
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(function);
}

}  // namespace upwell
