#include "catalog/catalog.hpp"

#include <fmt/ranges.h>

#include <duckdb/common/string_util.hpp>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "catalog/catalog_log.hpp"
#include "catalog/new_table.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

constexpr auto kCatalogError = duckdb::ExceptionType::CATALOG;

std::string describe(const CatalogObject& object) {
    return fmt::format("{} {}", object.kind_text(), object.name.text());
}

std::string describe(const std::vector<CatalogObjectPtr>& objects) {
    std::vector<std::string> descriptions;
    descriptions.reserve(objects.size());
    for (const auto& object : objects) descriptions.push_back(describe(*object));
    return fmt::format("{}", fmt::join(descriptions, ", "));
}

std::string drop_statement(const CatalogObject& object) {
    const auto kind = object.kind == ObjectKind::TableMacro ? "macro table"
                      : object.external                     ? "table"
                                                            : object.kind_text();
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
std::vector<CatalogObjectPtr> materialized_dependents(const CatalogState& state, const CatalogObject& object) {
    auto views = state.dependents(object.key());
    std::erase_if(views, [](const auto& dependent) { return dependent->kind != ObjectKind::MaterializedView; });
    return views;
}

void check_unused(const CatalogState& state, const CatalogObject& object) {
    const auto views = materialized_dependents(state, object);
    if (views.empty()) return;
    fail(duckdb::ExceptionType::DEPENDENCY, "cannot drop {}: it is used by {}. Use {} CASCADE to drop {} too",
         describe(object), describe(views), drop_statement(object), views.size() == 1 ? "that" : "those");
}

void require_current(const CatalogState& state, const CatalogObject& object) {
    const auto current = state.find(object.key());
    if (!current || *current != object) raise_fault(Fault::Conflict, describe(object) + " has been changed or dropped");
}

void check_no_refreshes_on(const CatalogState& state, const std::string& vcluster) {
    std::vector<CatalogObjectPtr> views;
    for (const auto& [key, object] : state.objects) {
        if (object->kind == ObjectKind::MaterializedView && object->options.vcluster == vcluster)
            views.push_back(object);
    }
    if (vcluster == kDefaultVcluster) fail(kCatalogError, "the default vcluster always exists, and runs refreshes");
    if (views.empty()) return;
    fail(duckdb::ExceptionType::DEPENDENCY, "vcluster {} refreshes {}; first use ALTER ... SET VCLUSTER",
         quote_name(vcluster), describe(views));
}

const DroppedObject* find_discarded(const CatalogState& state, const std::string& id) {
    const auto found = std::ranges::find(state.discarded, id, &DroppedObject::id);
    return found == state.discarded.end() ? nullptr : &*found;
}

}  // namespace

CatalogObjectPtr CatalogState::find(const ObjectKey& key) const {
    const auto found = objects.find(key);
    return found == objects.end() ? nullptr : found->second;
}

CatalogObjectPtr CatalogState::find_by_folder(const std::string& folder) const {
    const auto found = std::ranges::find_if(objects, [&](const auto& entry) { return entry.second->folder == folder; });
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

const Vcluster& CatalogState::vcluster(const std::string& name) const {
    const auto found = vclusters.find(name);
    if (found == vclusters.end())
        fail(kCatalogError, "vcluster {} does not exist; see SHOW VCLUSTERS", quote_name(name));
    return found->second;
}

const Vcluster& CatalogState::vcluster_for_refreshes(const std::string& name) const {
    const auto& found = vcluster(name);
    if (found.runs_refreshes) return found;
    fail(kCatalogError, "vcluster {} has the type ANALYTICS, which is only for queries; refresh on a GENERAL one",
         quote_name(name));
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
    State(Host outside, const std::string& lake, const CacheOptions& options)
        : host(std::move(outside)),
          cache(std::make_shared<Cache>(options)),
          location(absolute_location(lake, "the lake")),
          log(host, location + "/_catalog") {}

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

    // Keeps the tables and views that the change drops for UNDROP.
    CatalogChange discarding(const CatalogState& state, CatalogChange change) const {
        for (const auto& key : std::set(change.dropped.begin(), change.dropped.end())) {
            if (key.space == NameSpace::Relations)
                change.discarded.push_back({unique_id(), *state.find(key), host.clock->now_ms()});
        }
        return change;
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
    std::shared_ptr<Cache> cache;
    std::string location;
    CatalogLog log;
    std::mutex mutex;
    std::map<std::string, TimelinePtr> tables;
};

Catalog::Catalog(Host host, const std::string& lake, const CacheOptions& cache)
    : state_(std::make_unique<State>(std::move(host), lake, cache)) {}

Catalog::~Catalog() = default;

const Host& Catalog::host() const { return state_->host; }

Cache& Catalog::cache() { return *state_->cache; }

const std::string& Catalog::location() const { return state_->location; }

CatalogStatePtr Catalog::latest() { return state_->log.latest(); }

TimelinePtr Catalog::timeline(const CatalogObject& object) {
    ensure(object.is_stored(), "only a table or a materialized view has a folder");
    const std::scoped_lock lock(state_->mutex);
    auto& table = state_->tables[object.folder];
    if (!table && object.external) table = open_external(state_->host, state_->cache, *object.external, object.folder);
    if (!table) table = std::make_shared<Table>(state_->host, state_->location + "/" + object.folder);
    return table;
}

TablePtr Catalog::table(const CatalogObject& object) {
    if (object.external) {
        fail(duckdb::ExceptionType::PERMISSION,
             "{} is an external table, which Upwell only reads; change it with the engine that writes it",
             object.name.text());
    }
    return std::static_pointer_cast<Table>(timeline(object));
}

std::map<std::string, std::vector<int64_t>> Catalog::take_own_versions() {
    std::map<std::string, std::vector<int64_t>> written;
    const std::scoped_lock lock(state_->mutex);
    for (const auto& [folder, timeline] : state_->tables) {
        auto* table = dynamic_cast<Table*>(timeline.get());
        if (table == nullptr) continue;
        if (auto versions = table->take_own_versions(); !versions.empty()) written[folder] = std::move(versions);
    }
    return written;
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
        return state_->discarding(state, change);
    });
}

bool Catalog::create(const CatalogObject& object, IfExists if_exists) {
    return state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (!may_create(state, object.kind, object.name, if_exists)) return std::nullopt;
        check_dependencies(state, object);
        state.vcluster_for_refreshes(object.options.vcluster);
        CatalogChange change{.created = {object}};
        change.created.front().name.schema = existing_schema(state, object.name.schema);
        if (object.is_stored() && state.find(object.key())) change.dropped.push_back(object.key());
        return state_->discarding(state, change);
    });
}

void Catalog::create_external(const ObjectName& name, const ExternalSource& source, IfExists if_exists) {
    const CatalogObject object{.name = name, .folder = new_table_folder(name), .external = checked(source)};
    if (!may_create(*latest(), object.kind, name, if_exists)) return;
    // The clean-up of that table would take these files for its own.
    if (const auto& place = object.external->location; place.starts_with(location() + "/")) {
        const auto inside = place.substr(location().size() + 1);
        const auto slash = inside.find('/', inside.find('/') + 1);
        if (slash != std::string::npos && is_table_folder(inside.substr(0, slash)))
            fail(kCatalogError, "{} is inside the folder of one of the lake's own tables", quote_value(place));
    }
    const auto table = timeline(object);
    table->latest();
    create(object, if_exists);
}

void Catalog::update(const CatalogObject& object, const std::function<void(CatalogObject&)>& edit) {
    state_->change([&](const CatalogState& state) {
        require_current(state, object);
        CatalogChange change{.created = {object}};
        edit(change.created.front());
        state.vcluster_for_refreshes(change.created.front().options.vcluster);
        if (change.created.front().dependencies != object.dependencies)
            check_dependencies(state, change.created.front());
        return change;
    });
}

void Catalog::rename(const CatalogObject& object, const ObjectName& name) {
    state_->change([&](const CatalogState& state) {
        require_current(state, object);
        if (name != object.name) may_create(state, object.kind, name, IfExists::Fail);
        if (const auto views = materialized_dependents(state, object); !views.empty()) {
            fail(duckdb::ExceptionType::DEPENDENCY, "cannot rename {}: it is used by that name in {}", describe(object),
                 describe(views));
        }
        CatalogChange change{.dropped = {object.key()}, .created = {object}};
        change.created.front().name = {existing_schema(state, name.schema), name.name};
        return change;
    });
}

void Catalog::drop(ObjectKind kind, const ObjectName& name, IfMissing if_missing, Dependents dependents) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto object = state.find({name_space(kind), name});
        if (!object && if_missing == IfMissing::Ignore) return std::nullopt;
        if (!object) fail(kCatalogError, "{} {} does not exist", kind_name(kind), name.text());
        if (object->kind != kind) {
            fail(kCatalogError, "{} is a {}, not a {}; use {}", object->name.text(), object->kind_text(),
                 kind_name(kind), drop_statement(*object));
        }
        CatalogChange change;
        if (dependents == Dependents::Cascade) {
            drop_with_dependents(state, *object, change);
        } else {
            check_unused(state, *object);
            change.dropped.push_back(object->key());
        }
        return state_->discarding(state, change);
    });
}

std::optional<std::string> Catalog::drop_if_unused(const CatalogObject& object) {
    std::string id;
    const bool has_dropped = state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto current = state.find(object.key());
        if (!current || *current != object || !state.dependents(object.key()).empty()) return std::nullopt;
        auto change = state_->discarding(state, {.dropped = {object.key()}});
        id = change.discarded.at(0).id;
        return change;
    });
    return has_dropped ? std::optional(id) : std::nullopt;
}

void Catalog::undrop(const std::string& id) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto* dropped = find_discarded(state, id);
        if (dropped == nullptr || dropped->is_purged)
            raise_fault(Fault::Conflict, "another process undropped or purged it first");
        auto object = dropped->object;
        if (const auto other = state.find(object.key())) {
            fail(kCatalogError, "cannot undrop {}: {} has that name now; rename or drop that first", describe(object),
                 describe(*other));
        }
        for (const auto& key : object.dependencies) {
            if (state.find(key) || !object.is_stored()) continue;
            fail(kCatalogError, "cannot undrop {}: it uses {}, which is gone; undrop that first", describe(object),
                 key.name.text());
        }
        if (const auto own = state.vclusters.find(object.options.vcluster);
            own == state.vclusters.end() || !own->second.runs_refreshes)
            object.options.vcluster = kDefaultVcluster;
        object.undropped_ms = host().clock->now_ms();
        CatalogChange change{.created = {object}, .forgotten = {id}};
        const auto schema = state.schemas.find(StringUtil::Lower(object.name.schema));
        if (schema == state.schemas.end()) change.created_schemas.push_back(object.name.schema);
        if (schema != state.schemas.end()) change.created.front().name.schema = schema->second;
        return change;
    });
}

void Catalog::purge(const std::string& id) {
    std::string folder;
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        const auto* dropped = find_discarded(state, id);
        folder = dropped == nullptr ? "" : dropped->object.folder;
        if (dropped == nullptr || dropped->is_purged) return std::nullopt;
        CatalogChange change{.forgotten = {id}, .discarded = {*dropped}};
        change.discarded.front().is_purged = true;
        return change;
    });
    if (!folder.empty()) host().store->remove_folder(location() + "/" + folder);
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (find_discarded(state, id) == nullptr) return std::nullopt;
        return CatalogChange{.forgotten = {id}};
    });
}

void Catalog::create_vcluster(const Vcluster& vcluster, IfExists if_exists) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (!state.vclusters.contains(vcluster.name)) return CatalogChange{.vclusters = {vcluster}};
        if (if_exists == IfExists::Keep) return std::nullopt;
        fail(kCatalogError, "vcluster {} already exists", quote_name(vcluster.name));
    });
}

void Catalog::update_vcluster(const std::string& name, const std::function<void(Vcluster&)>& edit) {
    state_->change([&](const CatalogState& state) {
        auto vcluster = state.vcluster(name);
        edit(vcluster);
        if (!vcluster.runs_refreshes) check_no_refreshes_on(state, name);
        return CatalogChange{.vclusters = {vcluster}};
    });
}

void Catalog::drop_vcluster(const std::string& name, IfMissing if_missing) {
    state_->change([&](const CatalogState& state) -> std::optional<CatalogChange> {
        if (if_missing == IfMissing::Ignore && !state.vclusters.contains(name)) return std::nullopt;
        check_no_refreshes_on(state, state.vcluster(name).name);
        return CatalogChange{.dropped_vclusters = {name}};
    });
}

}  // namespace upwell
