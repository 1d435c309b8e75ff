#include "server/postgres/oids.hpp"

#include <fmt/format.h>

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast/default_casts.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "server/postgres/types.hpp"
#include "sql/lake/database.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;
using duckdb::StringUtil;

// Lower ones are PostgreSQL's own, and drivers keep an oid in a signed 32-bit number.
constexpr int64_t kFirstOid = 16'384;
constexpr int64_t kStride = 4;
constexpr int64_t kSlots = (INT32_MAX - kFirstOid) / kStride;

// The names of one kind of object, as they are when a cast is bound.
struct Names final : duckdb::BoundCastData {
    duckdb::unique_ptr<BoundCastData> Copy() const override { return duckdb::make_uniq<Names>(*this); }

    // An oid is shown by the first name that it is given.
    void add(const std::string& name, int64_t oid) {
        by_name.emplace(key(name), oid);
        by_oid.emplace(oid, name);
    }

    static std::string key(const std::string& name) {
        return StringUtil::Replace(StringUtil::Replace(StringUtil::Lower(name), "\"", ""), "pg_catalog.", "");
    }

    std::map<std::string, int64_t> by_name;
    std::map<int64_t, std::string> by_oid;
};

Oids latest_oids(duckdb::ClientContext& context) { return {context, *LakeDatabase::of(*context.db).names().latest()}; }

Names relation_names(duckdb::ClientContext& context) {
    // Those that pg_description and its readers name.
    constexpr auto kCatalogs = std::to_array<std::pair<const char*, int64_t>>({{"pg_type", 1247},
                                                                               {"pg_attribute", 1249},
                                                                               {"pg_proc", 1255},
                                                                               {"pg_class", 1259},
                                                                               {"pg_constraint", 2606},
                                                                               {"pg_namespace", 2615}});
    Names names;
    for (const auto& [name, oid] : kCatalogs) names.add(name, oid);
    for (const auto& [object, oid, is_visible] : latest_oids(context).relations) {
        if (is_visible) names.add(quote_name(object->name.name), oid);
        names.add(quote_names({object->name.schema, object->name.name}, "."), oid);
    }
    return names;
}

Names schema_names(duckdb::ClientContext& context) {
    Names names;
    for (const auto& [name, oid] : latest_oids(context).schemas) names.add(quote_name(name), oid);
    return names;
}

Names type_names(duckdb::ClientContext& /*context*/) {
    Names names;
    for (const auto& scalar : scalar_types()) {
        for (const auto& type : {WireType{&scalar, false}, WireType{&scalar, true}}) {
            names.add(type.sql_name(), type.oid());
            names.add(fmt::format("{}{}", scalar.name, type.is_array ? "[]" : ""), type.oid());
        }
    }
    return names;
}

bool name_to_oid(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                 duckdb::CastParameters& parameters) {
    const auto& names = parameters.cast_data->Cast<Names>().by_name;
    bool found_all = true;
    duckdb::UnaryExecutor::ExecuteWithNulls<duckdb::string_t, int64_t>(
        source, result, count, [&](duckdb::string_t text, duckdb::ValidityMask& validity, duckdb::idx_t row) {
            const auto name = text.GetString();
            if (const auto number = whole_number(name)) return *number;
            if (const auto found = names.find(Names::key(name)); found != names.end()) return found->second;
            duckdb::HandleCastError::AssignError(fmt::format("{} does not exist", quote_value(name)), parameters);
            validity.SetInvalid(row);
            found_all = false;
            return int64_t{0};
        });
    return found_all;
}

bool oid_to_name(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                 duckdb::CastParameters& parameters) {
    const auto& names = parameters.cast_data->Cast<Names>().by_oid;
    duckdb::UnaryExecutor::Execute<int64_t, duckdb::string_t>(source, result, count, [&](int64_t oid) {
        const auto found = names.find(oid);
        return duckdb::StringVector::AddString(result, found != names.end() ? found->second : std::to_string(oid));
    });
    return true;
}

template <Names (*list)(duckdb::ClientContext&), duckdb::cast_function_t cast>
duckdb::BoundCastInfo bind_cast(duckdb::BindCastInput& input, const LogicalType& /*source*/,
                                const LogicalType& /*target*/) {
    return {cast, duckdb::make_uniq<Names>(input.context ? list(*input.context) : Names())};
}

template <Names (*list)(duckdb::ClientContext&)>
void add_oid_type(duckdb::ExtensionLoader& loader, const std::string& name) {
    LogicalType type = LogicalType::BIGINT;
    type.SetAlias(name);
    loader.RegisterType(name, type);
    loader.RegisterCastFunction(LogicalType::VARCHAR, type, bind_cast<list, name_to_oid>);
    loader.RegisterCastFunction(type, LogicalType::VARCHAR, bind_cast<list, oid_to_name>);
    loader.RegisterCastFunction(type, LogicalType::BIGINT, duckdb::DefaultCasts::ReinterpretCast, 1);
}

}  // namespace

Oids::Oids(duckdb::ClientContext& context, const CatalogState& state)
    : schemas{{"pg_catalog", 11}, {"information_schema", 13}} {
    std::set<int64_t> taken;
    const auto assign = [&](const std::string& identity) {
        auto slot = static_cast<int64_t>(digest(identity) % kSlots);
        while (!taken.insert(slot).second) slot = (slot + 1) % kSlots;
        return kFirstOid + slot * kStride;
    };
    for (const auto& [key, name] : state.schemas) schemas[name] = assign(key);

    std::vector<std::string> path;
    for (const auto& entry : duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths())
        path.push_back(entry.schema);
    path.emplace_back(kDefaultSchema);
    for (const auto& [key, object] : state.objects) {
        if (key.space != NameSpace::Relations) continue;
        const auto first = std::ranges::find_if(
            path, [&](const std::string& schema) { return state.find_relation({schema, key.name.name}) != nullptr; });
        relations.push_back({object, assign(object->folder.empty() ? key.name.sql() : object->folder),
                             first != path.end() && StringUtil::CIEquals(*first, key.name.schema)});
    }
}

void add_oid_types(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader loader(database, "upwell");
    add_oid_type<relation_names>(loader, "regclass");
    add_oid_type<schema_names>(loader, "regnamespace");
    add_oid_type<type_names>(loader, "regtype");
}

}  // namespace upwell::server::postgres
