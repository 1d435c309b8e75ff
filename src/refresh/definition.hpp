// What a materialized view's table records about the view. docs/storage.md has the format.
#pragma once

#include <optional>
#include <span>

#include "catalog/catalog.hpp"

namespace upwell {

enum class Policy : uint8_t { Auto, Incremental, Strict, Full, Partitions, Streaming };

// As SQL spells it.
std::string_view policy_name(Policy policy);

// The parts of a session that decide what a query means.
struct QuerySettings {
    std::map<std::string, std::string> options;
    // SQL expressions, by name.
    std::map<std::string, std::string> variables;

    static std::span<const char* const> option_names();
    // The options alone.
    static QuerySettings of(duckdb::ClientContext& context);
    // SQL that gives a new connection these settings.
    std::string script() const;
    bool operator==(const QuerySettings&) const = default;
};

struct ViewDefinition {
    std::string query;
    Policy policy = Policy::Auto;
    QuerySettings settings;
    // How many leading columns have other names than the query gives them.
    size_t renamed_columns = 0;
    // The settings that each partition has a value of its own for. Those among the variables are defaults.
    std::vector<std::string> parameters;

    bool operator==(const ViewDefinition&) const = default;
};

// For the folder of each source, the stored names of the columns that the query has been bound against.
using KnownColumns = std::map<std::string, std::vector<std::string>>;

// For the folder of each external source, the types of the columns that the plan reads, by their stored names.
using UsedTypes = std::map<std::string, std::map<std::string, std::string>>;

// What the view's past refreshes have shown of its costs.
struct TrackRecord {
    // The time that applying changes takes, over the time estimated.
    double pace = 1;
    // Of the last recompute: its time, and the rows of the sources then.
    double full_ms = 0;
    uint64_t full_rows = 0;
};

// What the view's rows and states were computed from.
struct ViewPosition {
    struct Input {
        ObjectKey key;
        // The folder of a table, or the digest of the text of a plain view or a macro.
        std::string identity;
        // Of a table.
        std::optional<int64_t> version;
        // Of an external table: which moment that version was, when it was made, and the revision of its header.
        std::optional<Mark> mark;
        int64_t time_ms = 0;
        uint64_t revision = 0;

        void set_read(const Snapshot& snapshot);
        // Whether it has the rows that were read. Its columns may have changed.
        bool has_read(const Snapshot& snapshot) const { return version == snapshot.version && mark == snapshot.mark; }
        bool is_level_with(const Snapshot& snapshot) const;

        // Null if the name is gone or means something else.
        CatalogObjectPtr find_in(const CatalogState& catalog) const;
        static std::string identity_of(const CatalogObject& object);
    };

    std::vector<Input> inputs;
    // The digest of the plan whose states the view keeps. Absent if it keeps none.
    std::optional<uint64_t> plan;
    // The time that the query saw, since 1970.
    int64_t now_micros = 0;
    // Whether the result can change when no input has.
    bool moves_alone = false;
    TrackRecord track;
    // False until the first refresh of a view that was created empty.
    bool is_built = true;
    // Under Policy::Partitions, the values of the first partition column whose rows are older than the inputs.
    std::vector<std::optional<std::string>> stale_partitions;

    // Whether the rows are those of the query for as long as the inputs stay as they are.
    bool is_settled() const { return is_built && !moves_alone && stale_partitions.empty(); }
};

// A refresh that finds no change records a source's version all the same once it is this far behind.
inline constexpr int64_t kMostVersionsBehind = 16;

inline constexpr auto kDefinitionDomain = "upwell.view";
inline constexpr auto kPositionDomain = "upwell.position";
inline constexpr auto kColumnsDomain = "upwell.sourceColumns";
inline constexpr auto kStreamsDomain = "upwell.streams";
inline constexpr auto kTypesDomain = "upwell.sourceTypes";

std::string encode(const ViewDefinition& definition);
std::string encode(const ViewPosition& position);
std::string encode(const KnownColumns& columns);
std::string encode(const UsedTypes& types);
// The name is for errors.
ViewDefinition definition_of(const Snapshot& view, const ObjectName& name);
ViewPosition position_of(const Snapshot& view, const ObjectName& name);
KnownColumns known_columns_of(const Snapshot& view, const ObjectName& name);
UsedTypes used_types_of(const Snapshot& view, const ObjectName& name);

}  // namespace upwell
