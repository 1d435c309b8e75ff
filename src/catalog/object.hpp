// What the catalog names.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/schedule.hpp"
#include "external/source.hpp"

namespace upwell {

inline constexpr auto kDefaultSchema = "default";
// What DuckDB calls the lake, as in `lake.sales.orders`.
inline constexpr auto kLakeDatabase = "lake";

// Keeps its case, and compares without it.
struct ObjectName {
    std::string schema;
    std::string name;

    // For messages: as a user would type it, without the default schema.
    std::string text() const;
    // For queries: names the object whatever the search path.
    std::string sql() const;

    std::weak_ordering operator<=>(const ObjectName& other) const;
    bool operator==(const ObjectName& other) const { return (*this <=> other) == 0; }
};

enum class ObjectKind : uint8_t { Table, MaterializedView, View, Macro, TableMacro };

// In lower case, such as "materialized view".
std::string_view kind_name(ObjectKind kind);

// Tables and both kinds of view share their names. Each kind of macro has its own.
enum class NameSpace : uint8_t { Relations, Macros, TableMacros };

NameSpace name_space(ObjectKind kind);

struct ObjectKey {
    NameSpace space = NameSpace::Relations;
    ObjectName name;

    auto operator<=>(const ObjectKey&) const = default;
};

struct CatalogObject {
    ObjectKind kind = ObjectKind::Table;
    ObjectName name;
    // Of a table or a materialized view, relative to the lake. It never moves and is never reused. An external
    // table has nothing there.
    std::string folder;
    // Of a plain view or a macro: its CREATE statement.
    std::string sql;
    // What its query names, directly or not.
    std::vector<ObjectKey> dependencies;
    // Of a plain view.
    std::string comment;
    // Zero if it has never been undropped.
    int64_t undropped_ms = 0;
    // Of a table that another engine writes.
    std::optional<ExternalSource> external;
    // Of a materialized view.
    ViewOptions options;

    ObjectKey key() const { return {name_space(kind), name}; }
    bool is_stored() const { return kind == ObjectKind::Table || kind == ObjectKind::MaterializedView; }
    bool is_managed() const { return is_stored() && !external; }
    std::string_view kind_text() const {
        if (options.is_streaming) return "streaming table";
        return external ? "external table" : options.is_dynamic_table ? "dynamic table" : kind_name(kind);
    }
    bool operator==(const CatalogObject&) const = default;
};
using CatalogObjectPtr = std::shared_ptr<const CatalogObject>;

// A table or a view that has lost its name.
struct DroppedObject {
    std::string id;
    CatalogObject object;
    int64_t dropped_ms = 0;
    // Its files may be partly gone, so it cannot be undropped.
    bool is_purged = false;
};

}  // namespace upwell
