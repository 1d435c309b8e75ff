#include "server/postgres/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/client_data.hpp>

#include "base/text.hpp"
#include "server/postgres/message.hpp"
#include "sql/lake/database.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::StringUtil;

// Gives the value as SHOW would, or nothing if it is not allowed.
using Check = std::optional<std::string> (*)(const std::string& value);

std::optional<std::string> any_text(const std::string& value) { return value; }

std::optional<std::string> one_of(const std::string& value, std::initializer_list<std::string_view> choices) {
    auto lower = StringUtil::Lower(value);
    return std::ranges::count(choices, lower) > 0 ? std::optional(lower) : std::nullopt;
}

std::optional<std::string> on_or_off(const std::string& value) {
    if (one_of(value, {"on", "true", "yes", "1"})) return "on";
    return one_of(value, {"off", "false", "no", "0"}) ? std::optional("off") : std::nullopt;
}

std::optional<std::string> isolation(const std::string& value) {
    return one_of(value, {"read uncommitted", "read committed", "repeatable read", "serializable"});
}

// SQL_ASCII asks for no conversion.
std::optional<std::string> encoding(const std::string& value) {
    if (one_of(value, {"sql_ascii"})) return "SQL_ASCII";
    return one_of(value, {"utf8", "utf-8", "'utf-8'", "unicode"}) ? std::optional("UTF8") : std::nullopt;
}

std::optional<std::string> date_style(const std::string& value) {
    return StringUtil::Lower(value).starts_with("iso") ? std::optional("ISO, MDY") : std::nullopt;
}

std::optional<int64_t> milliseconds(const std::string& value) {
    constexpr auto kUnits = std::to_array<std::pair<std::string_view, int64_t>>(
        {{"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}});
    const size_t end = std::min(value.find_first_not_of("0123456789"), value.size());
    const auto count = whole_number(value.substr(0, end));
    const auto unit = StringUtil::Replace(value.substr(end), " ", "");
    for (const auto& [name, factor] : kUnits) {
        if (count && unit == name && *count <= INT32_MAX / factor) return *count * factor;
    }
    return std::nullopt;
}

std::optional<std::string> duration(const std::string& value) {
    return milliseconds(value) ? std::optional(value) : std::nullopt;
}

// An offset after GMT or UTC counts to the west, as in the zones under Etc/, and a bare one to the east.
std::optional<std::string> time_zone(const std::string& value) {
    const bool is_named = value.starts_with("GMT") || value.starts_with("UTC");
    auto offset = value.substr(is_named ? 3 : 0);
    const bool counts_west = is_named || offset.find(':') != std::string::npos;
    if (offset.ends_with(":00")) offset.resize(offset.size() - 3);
    const auto hours = whole_number(offset.starts_with('+') ? offset.substr(1) : offset);
    if (hours && *hours > -24 && *hours < 24) return fmt::format("Etc/GMT{:+}", counts_west ? *hours : -*hours);
    return offset.find(':') == std::string::npos ? std::optional(value) : std::nullopt;
}

enum class Reporting : uint8_t { Silent, Reported };

struct Setting {
    const char* name;
    const char* value;
    // Null if it can only be set to the value that it has.
    Check check = nullptr;
    Reporting reporting = Reporting::Silent;
};

constexpr auto kSettings = std::to_array<Setting>({
    {"application_name", "", any_text, Reporting::Reported},
    {"backend_pid", "0"},
    {"bytea_output", "hex"},
    {"client_encoding", "UTF8", encoding, Reporting::Reported},
    {"client_min_messages", "notice", any_text},
    {"DateStyle", "ISO, MDY", date_style, Reporting::Reported},
    {"default_table_access_method", "heap"},
    {"default_transaction_isolation", "read committed", isolation},
    {"default_transaction_read_only", "off", on_or_off, Reporting::Reported},
    {"extra_float_digits", "1", any_text},
    {"in_hot_standby", "off", nullptr, Reporting::Reported},
    {"integer_datetimes", "on", nullptr, Reporting::Reported},
    {"IntervalStyle", "postgres", nullptr, Reporting::Reported},
    {"is_superuser", "off", nullptr, Reporting::Reported},
    {"jit", "off", on_or_off},
    {"lc_collate", "C"},
    {"lc_ctype", "C"},
    {"lock_timeout", "0", duration},
    {"max_identifier_length", "255"},
    {"max_index_keys", "32"},
    {"search_path", "\"default\"", any_text},
    {"server_encoding", "UTF8", nullptr, Reporting::Reported},
    {"server_version", kServerVersion, nullptr, Reporting::Reported},
    {"server_version_num", "140000"},
    {"session_authorization", "upwell", nullptr, Reporting::Reported},
    {"standard_conforming_strings", "on", nullptr, Reporting::Reported},
    {"statement_timeout", "0", duration},
    {"synchronous_commit", "on", any_text},
    {"TimeZone", "UTC", time_zone, Reporting::Reported},
    {"transaction_isolation", "read committed", isolation},
    {"transaction_read_only", "off", on_or_off},
});

constexpr std::array kEngineSettings{"TimeZone", "search_path"};

const Setting* find_setting(const std::string& name) {
    const auto* found = std::ranges::find_if(
        kSettings, [&](const Setting& setting) { return StringUtil::CIEquals(setting.name, name); });
    return found == kSettings.end() ? nullptr : found;
}

SettingValues defaults() {
    SettingValues values;
    for (const auto& setting : kSettings) values[setting.name] = setting.value;
    return values;
}

// Null if it is none of ours.
const Setting* read_name(TokenCursor& cursor) {
    if (cursor.accept("TIME ZONE")) return find_setting("TimeZone");
    if (cursor.accept("TRANSACTION ISOLATION LEVEL")) return find_setting("transaction_isolation");
    if (cursor.accept("SESSION AUTHORIZATION")) return find_setting("session_authorization");
    if (cursor.accept("SCHEMA")) return find_setting("search_path");
    if (cursor.accept("NAMES")) return find_setting("client_encoding");
    const bool has_name = cursor.next_is(TokenKind::Word) || cursor.next_is(TokenKind::QuotedName);
    return has_name ? find_setting(cursor.name()) : nullptr;
}

// PostgreSQL passes over schemas that do not exist, and tools count on that when they name `public`.
std::string existing_schemas(duckdb::ClientContext& context, const std::string& path) {
    const auto state = LakeDatabase::of(*context.db).names().latest();
    std::vector<std::string> schemas;
    for (TokenCursor cursor(path); !cursor.at_end(); cursor.accept(",")) {
        cursor.accept("$");
        const auto found = state->schemas.find(StringUtil::Lower(canonical_schema(cursor.qualified_name().name)));
        if (found != state->schemas.end()) schemas.push_back(found->second);
    }
    if (schemas.empty()) schemas.emplace_back(kDefaultSchema);
    return quote_names(schemas, ",");
}

struct Published final : duckdb::ClientContextState {
    static Published& of(duckdb::ClientContext& context) {
        return *context.registered_state->GetOrCreate<Published>("upwell_postgres_settings");
    }

    std::shared_ptr<const SettingValues> values;
};

}  // namespace

bool is_setting(const std::string& name) { return find_setting(name) != nullptr; }

std::string setting_sql(const std::string& name) { return fmt::format("pg_setting({})", quote_value(name)); }

std::optional<std::string> query_for_show(const std::string& statement) {
    TokenCursor cursor(statement);
    cursor.expect("SHOW");
    const bool shows_all = cursor.accept("ALL");
    const auto* setting = shows_all ? nullptr : read_name(cursor);
    if (!cursor.at_end() || (!shows_all && setting == nullptr)) return std::nullopt;
    if (shows_all) return "SELECT name, setting, short_desc AS description FROM pg_catalog.pg_settings";
    return fmt::format("SELECT {} AS {}", setting_sql(setting->name), quote_name(setting->name));
}

bool has_published_settings(duckdb::ClientContext& context) { return Published::of(context).values != nullptr; }

SettingValues published_settings(duckdb::ClientContext& context) {
    const auto& published = Published::of(context).values;
    auto values = published ? *published : defaults();
    // USE changes it too.
    std::vector<std::string> schemas;
    for (const auto& entry : duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths())
        schemas.push_back(entry.schema);
    values["search_path"] = quote_names(schemas);
    return values;
}

Settings::Settings(WatchedSession& session, const Greeting& greeting, int32_t connection_id)
    : session_(session), state_{defaults()} {
    state_.session["session_authorization"] = greeting.user;
    state_.session["backend_pid"] = std::to_string(connection_id);
    state_.session["TimeZone"] = session.context().GetClientProperties().time_zone;
    values_ = std::make_shared<SettingValues>(effective());
    for (const auto& [name, value] : greeting.settings) set(name, value, Scope::Session);
    first_ = state_.session;
}

std::chrono::milliseconds Settings::statement_timeout() const {
    return std::chrono::milliseconds(milliseconds(get("statement_timeout")).value());
}

SettingValues Settings::effective() const {
    auto values = state_.transaction;
    for (const std::string name : {"transaction_isolation", "transaction_read_only"})
        values.emplace(name, state_.session.at("default_" + name));
    values.insert(state_.session.begin(), state_.session.end());
    return values;
}

std::string Settings::apply(const std::string& name, const std::string& value) {
    if (std::ranges::count(kEngineSettings, name) == 0) return value;
    const bool is_path = name == "search_path";
    const auto given = is_path ? existing_schemas(session_.context(), value) : value;
    try {
        session_->execute(fmt::format("SET {} = {}", name, quote_value(given)));
    } catch (const std::exception& error) {
        session_.throw_if_interrupted();
        refuse(sqlstate::kBadValue, "{}", to_client_error(error).what());
    }
    return is_path ? given : session_.context().GetClientProperties().time_zone;
}

void Settings::set(const std::string& name, const std::optional<std::string>& value, Scope scope) {
    const auto* setting = find_setting(name);
    if (setting == nullptr) refuse(sqlstate::kNoSuchObject, "unrecognized configuration parameter \"{}\"", name);
    const auto& wanted = value ? *value : first_.at(setting->name);
    if (setting->check == nullptr) {
        if (StringUtil::CIEquals(wanted, get(setting->name)) || on_or_off(wanted) == get(setting->name)) return;
        refuse(sqlstate::kFixedSetting, "{} is always {} here", setting->name, get(setting->name));
    }
    const auto checked = setting->check(wanted);
    if (!checked) refuse(sqlstate::kBadValue, "{} cannot be {} here", setting->name, quote_value(wanted));
    const auto applied = apply(setting->name, *checked);
    state_.transaction.erase(setting->name);
    (scope == Scope::Session ? state_.session : state_.transaction)[setting->name] = applied;
    values_ = std::make_shared<SettingValues>(effective());
}

bool Settings::run_set(TokenCursor& cursor, Scope scope) {
    const auto* setting = read_name(cursor);
    if (setting == nullptr || cursor.peek(".")) return false;
    if (!cursor.accept("TO")) cursor.accept("=");
    std::optional<std::string> value;
    if (!cursor.accept("DEFAULT") && !cursor.accept("LOCAL")) {
        std::vector<std::string> parts;
        do {
            const bool is_name = cursor.next_is(TokenKind::QuotedName) && setting == find_setting("search_path");
            parts.push_back(is_name ? quote_name(cursor.name()) : cursor.setting());
        } while (cursor.accept(","));
        value = fmt::format("{}", fmt::join(parts, ", "));
    }
    cursor.expect_end();
    set(setting->name, value, scope);
    return true;
}

bool Settings::run_reset(TokenCursor& cursor) {
    const bool resets_all = cursor.accept("ALL");
    const auto* setting = resets_all ? nullptr : read_name(cursor);
    if (!resets_all && setting == nullptr) return false;
    cursor.expect_end();
    if (resets_all) {
        reset_all();
    } else {
        set(setting->name, std::nullopt, Scope::Session);
    }
    return true;
}

void Settings::reset_all() {
    state_.session = first_;
    values_ = std::make_shared<SettingValues>(effective());
    for (const auto* name : kEngineSettings) apply(name, get(name));
}

void Settings::restore(State state) {
    state_ = std::move(state);
    const auto before = std::exchange(values_, std::make_shared<SettingValues>(effective()));
    for (const auto* name : kEngineSettings) {
        if (get(name) != before->at(name)) apply(name, get(name));
    }
}

void Settings::publish() const { Published::of(session_.context()).values = values_; }

void Settings::report(std::string& output) {
    if (reported_ == values_) return;
    for (const auto& setting : kSettings) {
        if (setting.reporting == Reporting::Reported &&
            (!reported_ || reported_->at(setting.name) != get(setting.name)))
            Outgoing(output, 'S').text(setting.name).text(get(setting.name));
    }
    reported_ = values_;
}

}  // namespace upwell::server::postgres
