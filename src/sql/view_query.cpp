#include "sql/view_query.hpp"

#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <duckdb/main/client_config.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/planner.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "sql/settings.hpp"

namespace upwell {
namespace {

// The query as the user's session binds it.
struct TrialBinding {
    std::optional<std::string> temporary_object;
    bool reads_variables = false;
    // Set if it reads variables and binds.
    std::string plan_bytes;
    std::set<std::string> settings;

    TrialBinding(duckdb::ClientContext& context, const std::string& query) {
        const SettingReads reads(context);
        context.RunFunctionInTransaction([&] { attempt([&] { bind(context, query); }); });
        settings = reads.names();
    }

private:
    void bind(duckdb::ClientContext& context, const std::string& query) {
        duckdb::Parser parser(context.GetParserOptions());
        parser.ParseQuery(query);
        if (parser.statements.at(0)->type != duckdb::StatementType::SELECT_STATEMENT) return;
        duckdb::Planner planner(context);
        planner.binder->SetCatalogLookupCallback([&](duckdb::CatalogEntry& entry) {
            if (entry.type == duckdb::CatalogType::SCHEMA_ENTRY) return;
            reads_variables |= entry.internal && entry.name == "getvariable";
            if (!entry.internal && entry.ParentCatalog().IsTemporaryCatalog()) temporary_object = entry.name;
        });
        planner.CreatePlan(std::move(parser.statements[0]));
        if (!reads_variables) return;
        duckdb::MemoryStream stream;
        duckdb::BinarySerializer::Serialize(*planner.plan, stream);
        plan_bytes.assign(duckdb::const_char_ptr_cast(stream.GetData()), stream.GetPosition());
    }
};

}  // namespace

std::set<std::string> settings_read_by(duckdb::ClientContext& context, const std::string& query) {
    return TrialBinding(context, query).settings;
}

QuerySettings settings_for_query(duckdb::ClientContext& context, const std::string& query) {
    const TrialBinding binding(context, query);
    // The view's own connection would miss it, or find another of that name.
    if (binding.temporary_object) {
        fail(duckdb::ExceptionType::BINDER,
             "a materialized view cannot use {}, which is temporary; put it in the lake first",
             quote_name(*binding.temporary_object));
    }
    auto settings = QuerySettings::of(context);
    if (!binding.reads_variables) return settings;

    // Variables may hold secrets, so the lake gets only those without which the query binds differently.
    auto& variables = duckdb::ClientConfig::GetConfig(context).user_variables;
    for (const auto& [name, value] : duckdb::case_insensitive_map_t<duckdb::Value>(variables)) {
        variables.erase(name);
        const TrialBinding without(context, query);
        variables.emplace(name, value);
        if (without.plan_bytes == binding.plan_bytes && !binding.plan_bytes.empty()) continue;
        settings.variables[name] = fmt::format("CAST({} AS {})", value.ToSQLString(), value.type().ToString());
    }
    return settings;
}

}  // namespace upwell
