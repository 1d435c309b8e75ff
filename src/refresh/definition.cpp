#include "refresh/definition.hpp"

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/settings.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

constexpr std::array kPolicyNames{"AUTO", "INCREMENTAL", "INCREMENTAL STRICT", "FULL", "PCT", "STREAMING"};
constexpr std::array kNameSpaces{"relation", "macro", "table macro"};

constexpr std::array kResultSettings{"TimeZone",
                                     "Calendar",
                                     "default_collation",
                                     "default_order",
                                     "default_null_order",
                                     "integer_division",
                                     "ieee_floating_point_ops",
                                     "old_implicit_casting",
                                     "order_by_non_integer_literal",
                                     "lambda_syntax",
                                     "disable_timestamptz_casts",
                                     "preserve_identifier_case",
                                     "scalar_subquery_error_on_multiple_rows"};

template <class Enum, size_t Count>
Enum named(const std::array<const char*, Count>& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw std::invalid_argument(quote_value(name) + " is unknown");
    return static_cast<Enum>(found - names.begin());
}

template <class Read>
auto read_domain(const Snapshot& view, const char* domain, const ObjectName& name, const Read& read) {
    try {
        return read(parse_json(view.domains.at(domain)));
    } catch (const std::exception& error) {
        fail(duckdb::ExceptionType::IO, "version {} of materialized view {} has no readable {} entry in its log: {}",
             view.version, name.text(), domain, error.what());
    }
}

}  // namespace

std::string_view policy_name(Policy policy) { return kPolicyNames.at(static_cast<size_t>(policy)); }

std::span<const char* const> QuerySettings::option_names() { return kResultSettings; }

QuerySettings QuerySettings::of(duckdb::ClientContext& context) {
    QuerySettings settings;
    for (const auto* name : kResultSettings) {
        duckdb::Value value;
        ensure(static_cast<bool>(context.TryGetCurrentSetting(name, value)), "DuckDB lacks a setting");
        settings.options[name] = value.ToString();
    }
    const auto path = duckdb::SearchPathSetting::GetSetting(context).ToString();
    if (!path.empty()) settings.options["search_path"] = path;
    return settings;
}

std::string QuerySettings::script() const {
    std::string sql;
    for (const auto& [name, value] : options) {
        sql += fmt::format("SET SESSION {} = {};", quote_name(name), quote_value(value));
    }
    for (const auto& [name, value] : variables) sql += fmt::format("SET VARIABLE {} = {};", quote_name(name), value);
    return sql;
}

void ViewPosition::Input::set_read(const Snapshot& snapshot) {
    version = snapshot.version;
    mark = snapshot.mark;
    time_ms = snapshot.time_ms;
    revision = mark ? snapshot.header->revision : 0;
}

bool ViewPosition::Input::is_level_with(const Snapshot& snapshot) const {
    return has_read(snapshot) && (!mark || revision == snapshot.header->revision);
}

CatalogObjectPtr ViewPosition::Input::find_in(const CatalogState& catalog) const {
    auto object = catalog.find(key);
    return object && identity_of(*object) == identity ? object : nullptr;
}

std::string ViewPosition::Input::identity_of(const CatalogObject& object) {
    return object.is_stored() ? object.folder : digest_text(object.sql);
}

std::string encode(const ViewDefinition& definition) {
    Json result{{"query", definition.query},
                {"policy", policy_name(definition.policy)},
                {"settings", definition.settings.options},
                {"variables", definition.settings.variables},
                {"renamedColumns", definition.renamed_columns}};
    if (!definition.parameters.empty()) result["parameters"] = definition.parameters;
    return result.dump();
}

std::string encode(const ViewPosition& position) {
    Json result{{"inputs", Json::array()}, {"nowMicros", position.now_micros}, {"movesAlone", position.moves_alone}};
    const auto& [pace, full_ms, full_rows] = position.track;
    result.update({{"pace", pace}, {"fullMs", full_ms}, {"fullRows", full_rows}});
    if (position.plan) result["plan"] = fmt::format("{:016x}", *position.plan);
    if (!position.is_built) result["built"] = false;
    for (const auto& value : position.stale_partitions)
        result["stalePartitions"].push_back(value ? Json(*value) : Json());
    for (const auto& [key, identity, version, mark, time_ms, revision] : position.inputs) {
        result["inputs"].push_back({{"kind", kNameSpaces.at(static_cast<size_t>(key.space))},
                                    {"schema", key.name.schema},
                                    {"name", key.name.name},
                                    {"identity", identity}});
        if (version) result["inputs"].back()["version"] = *version;
        if (mark)
            result["inputs"].back()["mark"] = {
                {"table", mark->table}, {"rows", mark->rows}, {"timestamp", time_ms}, {"revision", revision}};
    }
    return result.dump();
}

std::string encode(const KnownColumns& columns) { return Json(columns).dump(); }

KnownColumns known_columns_of(const Snapshot& view, const ObjectName& name) {
    if (!view.domains.contains(kColumnsDomain)) return {};
    return read_domain(view, kColumnsDomain, name, [](const Json& stored) { return stored.get<KnownColumns>(); });
}

std::string encode(const UsedTypes& types) { return Json(types).dump(); }

UsedTypes used_types_of(const Snapshot& view, const ObjectName& name) {
    if (!view.domains.contains(kTypesDomain)) return {};
    return read_domain(view, kTypesDomain, name, [](const Json& stored) { return stored.get<UsedTypes>(); });
}

ViewDefinition definition_of(const Snapshot& view, const ObjectName& name) {
    return read_domain(view, kDefinitionDomain, name, [](const Json& stored) {
        return ViewDefinition{stored.at("query"),
                              named<Policy>(kPolicyNames, stored.at("policy")),
                              {stored.at("settings"), stored.at("variables")},
                              stored.value("renamedColumns", SIZE_MAX),
                              field_or_empty<std::vector<std::string>>(stored, "parameters")};
    });
}

ViewPosition position_of(const Snapshot& view, const ObjectName& name) {
    return read_domain(view, kPositionDomain, name, [](const Json& stored) {
        ViewPosition position{.now_micros = stored.at("nowMicros"), .moves_alone = stored.at("movesAlone")};
        position.track = {stored.value("pace", 1.0), stored.value("fullMs", 0.0),
                          stored.value("fullRows", uint64_t{0})};
        if (stored.contains("plan")) position.plan = std::stoull(stored["plan"].get<std::string>(), nullptr, 16);
        position.is_built = stored.value("built", true);
        for (const auto& value : field_or_empty<Json>(stored, "stalePartitions"))
            position.stale_partitions.push_back(value.is_null() ? std::nullopt
                                                                : std::optional(value.get<std::string>()));
        for (const auto& input : stored.at("inputs")) {
            position.inputs.push_back(
                {{named<NameSpace>(kNameSpaces, input.at("kind")), {input.at("schema"), input.at("name")}},
                 input.at("identity")});
            if (input.contains("version")) position.inputs.back().version = input["version"].get<int64_t>();
            if (const auto mark = optional_field<Json>(input, "mark")) {
                position.inputs.back().mark = {mark->at("table"), mark->at("rows")};
                position.inputs.back().time_ms = mark->at("timestamp");
                position.inputs.back().revision = mark->at("revision");
            }
        }
        return position;
    });
}

}  // namespace upwell
