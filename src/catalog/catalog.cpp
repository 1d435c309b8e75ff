#include "catalog/catalog.hpp"

#include <fmt/ranges.h>

#include <duckdb/common/string_util.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "catalog/catalog_log.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

constexpr auto kCatalogError = duckdb::ExceptionType::CATALOG;

std::string absolute_location(const std::string& lake) {
    if (lake.empty()) fail(duckdb::ExceptionType::INVALID_INPUT, "the path of the lake is empty");
    if (lake.find("://") != std::string::npos) {
        fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "the lake {} is a URL, and only a local folder is supported",
             quote_value(lake));
    }
    std::error_code error;
    std::string location = std::filesystem::weakly_canonical(std::filesystem::absolute(lake), error);
    if (error) fail(duckdb::ExceptionType::IO, "cannot open the lake {}: {}", quote_value(lake), error.message());
    if (location.ends_with('/')) location.pop_back();
    return location;
}

std::string describe(const CatalogObject& object) {
    return fmt::format("{} {}", kind_name(object.kind), object.name.text());
}

std::string describe(const std::vector<CatalogObjectPtr>& objects) {
    std::vector<std::string> descriptions;
    descriptions.reserve(objects.size());
    for (const auto& object : objects) descriptions.push_back(describe(*object));
    return fmt::format("{}", fmt::join(descriptions, ", "));
}

std::string drop_statement(const CatalogObject& object) {
    const auto kind = object.kind == ObjectKind::TableMacro ? "macro table" : kind_name(object.kind);
    return fmt::format("DROP {} {}", StringUtil::Upper(std::string(kind)), object.name.text());
}

const std::string& existing_schema(const CatalogState& state, const std::string& name) {
    const auto found = state.schemas.find(StringUtil::Lower(name));
    if (found == state.schemas.end()) fail(kCatalogError, "schema {} does not exist", quote_name(name));
    return found->second;
}

void check_dependencies(const CatalogState& state, const CatalogObject& object) {
    const auto dependents = state.dependents(object.key());
    for (const auto& key : object.dependencies) {
        const auto dependency = state.find(key);
        if (!dependency) {
            fail(kCatalogError, "cannot create {}: it uses {}, which has been dropped", describe(object),
                 key.name.text());
        }
        if (key == object.key() || std::ranges::find(dependents, dependency) != dependents.end()) {
            fail(kCatalogError, "cannot create {}: it would depend on itself, through {}", describe(object),
                 describe(*dependency));
        }
    }
}

void drop_with_dependents(const CatalogState& state, const CatalogObject& object, CatalogChange& change) {
    change.dropped.push_back(object.key());
    for (const auto& dependent : state.dependents(object.key())) change.dropped.push_back(dependent->key());
}

// A plain view or a macro may outlive what it names, as in DuckDB: it holds no rows that could go stale.
void check_unused(const CatalogState& state, const CatalogObject& object) {
    auto views = state.dependents(object.key());
    std::erase_if(views, [](const auto& dependent) { return dependent->kind != ObjectKind::MaterializedView; });
    if (views.empty()) return;
    fail(duckdb::ExceptionType::DEPENDENCY, "cannot drop {}: it is used by {}. Use {} CASCADE to drop {} too",
         describe(object), describe(views), drop_statement(object), views.size() == 1 ? "that" : "those");
}

}  // namespace

CatalogObjectPtr CatalogState::find(const ObjectKey& key) const {
    const auto found = objects.find(key);
    return found == objects.end() ? nullptr : found->second;
}

std::vector<CatalogObjectPtr> CatalogState::dependents(const ObjectKey& key) const {
    std::vector<CatalogObjectPtr> found;
    std::set<ObjectKey> reached{key};
    const auto is_reached = [&](const ObjectKey& other) { return reached.contains(other); };
    for (size_t known = 0; known != reached.size();) {
        known = reached.size();
        for (const auto& [other, object] : objects) {
            if (std::ranges::any_of(object->dependencies, is_reached) && reached.insert(other).second) {
                found.push_back(object);
            }
        }
    }
    return found;
}

bool may_create(const CatalogState& state, ObjectKind kind, const ObjectName& name, IfExists if_exists) {
    existing_schema(state, name.schema);
    const auto existing = state.find({name_space(kind), name});
    if (!existing) return true;
    if (if_exists == IfExists::Keep) return false;
    if (if_exists == IfExists::Fail) fail(kCatalogError, "{} already exists", describe(*existing));
    if (existing->kind != kind) {
        fail(kCatalogError, "cannot replace {} with a {}; first use {}", describe(*existing), kind_name(kind),
             drop_statement(*existing));
    }
    return true;
}

struct Catalog::State {
    State(Host outside, const std::string& lake)
        : host(std::move(outside)), location(absolute_location(lake)), log(host, location + "/_catalog") {}

    // Asks again whenever another writer came first. False if there was nothing to change.
    bool change(const std::function<std::optional<CatalogChange>(const CatalogState&)>& decide) {
        for (;;) {
            const auto base = log.latest();
            const auto decided = decide(*base);
            if (!decided) return false;
            if (!log.append(*base, *decided)) continue;
            attempt([&] { forget_unnamed_tables(); });
            return true;
        }
    }

    void forget_unnamed_tables() {
        const auto names = log.latest();
        std::set<std::string_view> named;
        for (const auto& [key, object] : names->objects) named.insert(object->folder);
        const std::scoped_lock lock(mutex);
        std::erase_if(tables,
                      [&](const auto& entry) { return entry.second.use_count() == 1 && !named.contains(entry.first); });
    }

    Host host;
    std::string location;
    CatalogLog log;
    std::mutex mutex;
    std::map<std::string, TablePtr> tables;
};

Catalog::Catalog(Host host, const std::string& lake) : state_(std::make_unique<State>(std::move(host), lake)) {}

Catalog::~Catalog() = default;

const Host& Catalog::host() const { return state_->host; }

const std::string& Catalog::location() const { return state_->location; }

CatalogStatePtr Catalog::latest() { return state_->log.latest(); }

TablePtr Catalog::table(const CatalogObject& object) {
    ensure(object.is_stored(), "only a table or a materialized view has a folder");
    const std::scoped_lock lock(state_->mutex);
    auto& table = state_->tables[object.folder];
    if (!table) table = std::make_shared<Table>(state_->host, state_->location + "/" + object.folder);
    return table;
}

void Catalog::create_schema(const std::string& name, IfExists if_exists) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (!state.schemas.contains(StringUtil::Lower(name))) return CatalogChange{.created_schemas = {name}};
        if (if_exists == IfExists::Keep) return std::nullopt;
        fail(kCatalogError, "schema {} already exists", quote_name(name));
    });
}

void Catalog::drop_schema(const std::string& name, IfMissing if_missing, Dependents dependents) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (if_missing == IfMissing::Ignore && !state.schemas.contains(StringUtil::Lower(name))) return std::nullopt;
        const auto& schema = existing_schema(state, name);
        if (schema == kDefaultSchema) fail(kCatalogError, "the default schema cannot be dropped");
        CatalogChange change{.dropped_schemas = {schema}};
        std::vector<CatalogObjectPtr> contents;
        for (const auto& [key, object] : state.objects) {
            if (!StringUtil::CIEquals(key.name.schema, schema)) continue;
            contents.push_back(object);
            drop_with_dependents(state, *object, change);
        }
        if (dependents == Dependents::Restrict && !contents.empty()) {
            fail(duckdb::ExceptionType::DEPENDENCY,
                 "cannot drop schema {0}: it holds {1}. Use DROP SCHEMA {0} CASCADE to drop its contents too",
                 quote_name(schema), describe(contents));
        }
        return change;
    });
}

bool Catalog::create(const CatalogObject& object, IfExists if_exists) {
    return state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (!may_create(state, object.kind, object.name, if_exists)) return std::nullopt;
        check_dependencies(state, object);
        CatalogChange change{.created = {object}};
        change.created.front().name.schema = existing_schema(state, object.name.schema);
        return change;
    });
}

void Catalog::set_dependencies(const CatalogObject& object, const std::vector<ObjectKey>& dependencies) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto current = state.find(object.key());
        if (!current || *current != object) return std::nullopt;
        CatalogChange change{.created = {object}};
        change.created.front().dependencies = dependencies;
        check_dependencies(state, change.created.front());
        return change;
    });
}

void Catalog::drop(ObjectKind kind, const ObjectName& name, IfMissing if_missing, Dependents dependents) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto object = state.find({name_space(kind), name});
        if (!object && if_missing == IfMissing::Ignore) return std::nullopt;
        if (!object) fail(kCatalogError, "{} {} does not exist", kind_name(kind), name.text());
        if (object->kind != kind) {
            fail(kCatalogError, "{} is a {}, not a {}; use {}", object->name.text(), kind_name(object->kind),
                 kind_name(kind), drop_statement(*object));
        }
        CatalogChange change;
        if (dependents == Dependents::Cascade) {
            drop_with_dependents(state, *object, change);
        } else {
            check_unused(state, *object);
            change.dropped.push_back(object->key());
        }
        return change;
    });
}

}  // namespace upwell
