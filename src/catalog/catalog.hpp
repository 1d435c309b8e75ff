// The names in a lake, kept in a put-if-absent log of their own.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/host.hpp"
#include "catalog/object.hpp"
#include "table/table.hpp"

namespace upwell {

// The catalog at one moment. Immutable once shared.
struct CatalogState {
    // Grows with every change to the catalog. A commit to a table is no such change.
    int64_t version = -1;
    // The entry that made it.
    std::string entry_path;
    // By name in lower case. The default schema is always there.
    std::map<std::string, std::string> schemas{{kDefaultSchema, kDefaultSchema}};
    // An object that has not changed keeps its pointer from one state to the next.
    std::map<ObjectKey, CatalogObjectPtr> objects;
    // In the order in which they were dropped.
    std::vector<DroppedObject> discarded;
    // By name. The default one is always there.
    std::map<std::string, Vcluster> vclusters{{kDefaultVcluster, {}}};

    // Null if absent.
    CatalogObjectPtr find(const ObjectKey& key) const;
    CatalogObjectPtr find_relation(const ObjectName& name) const { return find({NameSpace::Relations, name}); }
    CatalogObjectPtr find_by_folder(const std::string& folder) const;
    // Everything that depends on the object, directly or not.
    std::vector<CatalogObjectPtr> dependents(const ObjectKey& key) const;
    // These throw if there is none of that name, or if it is only for queries.
    const Vcluster& vcluster(const std::string& name) const;
    const Vcluster& vcluster_for_refreshes(const std::string& name) const;
};
using CatalogStatePtr = std::shared_ptr<const CatalogState>;

enum class IfExists : uint8_t { Fail, Keep, Replace };
enum class IfMissing : uint8_t { Fail, Ignore };
enum class Dependents : uint8_t { Restrict, Cascade };

// Thread-safe. Each change is one commit, durable on return, and is checked again if another writer came first.
class Catalog {
public:
    // Creates the lake if it is absent.
    Catalog(Host host, const std::string& lake, const CacheOptions& cache = CacheOptions::from_environment());
    ~Catalog();

    const Host& host() const;
    // Of all the lake's tables.
    Cache& cache();
    // Absolute.
    const std::string& location() const;

    // Costs one file look-up when nothing is new, and then returns the same pointer.
    CatalogStatePtr latest();
    // Of a stored object. The same pointer for the same folder.
    TimelinePtr timeline(const CatalogObject& object);
    // The same, to write to or to clean up. Refuses an external table.
    TablePtr table(const CatalogObject& object);
    // By folder: what this process has committed since the last call.
    std::map<std::string, std::vector<int64_t>> take_own_versions();

    void create_schema(const std::string& name, IfExists if_exists);
    void drop_schema(const std::string& name, IfMissing if_missing, Dependents dependents);
    // False if an existing object was kept. Only an object of the same kind is replaced, and its dependents stay.
    // Refuses an object whose schema or dependencies are gone, or that would depend on itself.
    bool create(const CatalogObject& object, IfExists if_exists);
    // As create(), once the table has been found readable.
    void create_external(const ObjectName& name, const ExternalSource& source, IfExists if_exists);
    // Raises Fault::Conflict if the object has been dropped or replaced.
    void update(const CatalogObject& object, const std::function<void(CatalogObject&)>& edit);
    // Refuses if a materialized view depends on the object, since its query has the name.
    void rename(const CatalogObject& object, const ObjectName& name);
    // Under Restrict, refuses if a materialized view depends on the object. Tables and views can be undropped.
    void drop(ObjectKind kind, const ObjectName& name, IfMissing if_missing, Dependents dependents);
    // The id of the dropped object. Nothing if it has been replaced, or if anything at all depends on it.
    std::optional<std::string> drop_if_unused(const CatalogObject& object);
    void undrop(const std::string& id);
    // Removes a dropped object and its files for good. If it stops midway, call it again.
    void purge(const std::string& id);

    void create_vcluster(const Vcluster& vcluster, IfExists if_exists);
    // These refuse to leave a view with no vcluster that runs its refreshes.
    void update_vcluster(const std::string& name, const std::function<void(Vcluster&)>& edit);
    void drop_vcluster(const std::string& name, IfMissing if_missing);

private:
    struct State;
    std::unique_ptr<State> state_;
};

// Throws what Catalog::create would for this name and kind. False if an existing object would be kept.
bool may_create(const CatalogState& state, ObjectKind kind, const ObjectName& name, IfExists if_exists);

}  // namespace upwell
