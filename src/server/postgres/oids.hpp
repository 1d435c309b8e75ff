// The numbers by which clients know the lake's schemas and relations.
#pragma once

#include <duckdb/main/database.hpp>
#include <map>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

namespace upwell::server::postgres {

// Each comes from a hash of the name, or of the folder if there is one, so it is the same in every process. The two
// numbers after a relation's are those of its key's index and constraint.
struct Oids {
    struct Relation {
        CatalogObjectPtr object;
        int64_t oid;
        // Whether its bare name means it, on the context's search path.
        bool is_visible;
    };

    Oids(duckdb::ClientContext& context, const CatalogState& state);

    // With PostgreSQL's own two.
    std::map<std::string, int64_t> schemas;
    std::vector<Relation> relations;
};

// regclass, regnamespace and regtype, which are oids that are cast from and to names.
void add_oid_types(duckdb::DatabaseInstance& database);

}  // namespace upwell::server::postgres
