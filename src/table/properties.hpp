// The table properties that act. docs/tables.md lists them.
#pragma once

#include "table/schema.hpp"

namespace upwell {

inline constexpr auto kDeletionVectorsProperty = "delta.enableDeletionVectors";
inline constexpr auto kColumnMappingProperty = "delta.columnMapping.mode";
inline constexpr auto kLifecycleProperty = "upwell.lifecycleDays";
inline constexpr auto kZOrderProperty = "pipelines.autoOptimize.zOrderCols";

// What the properties say. A value that another engine set and that means nothing to us counts as unset.
struct TableOptions {
    TableOptions() : TableOptions(TableDefinition{}) {}
    explicit TableOptions(const TableDefinition& definition);

    // Unset, the first deletion vector turns them on.
    std::optional<bool> deletion_vectors;
    bool change_feed;
    bool maps_columns;
    // An INSERT replaces the rows that have its keys.
    bool transactional;
    bool optimize_write;
    bool auto_compact;
    // How many leading columns have statistics.
    size_t indexed_columns;
    int64_t data_retention_ms;
    int64_t change_retention_ms;
    std::optional<int64_t> lifecycle_days;
};

// A key that means something to Delta, to Upwell or to the systems that it follows must act, and so is refused unless
// it is known. Any other is a note.
void set_property(TableDefinition& definition, const std::string& key, const std::string& value);
// False if it was not set.
bool unset_property(TableDefinition& definition, const std::string& key);
// Refuses properties that contradict each other or the columns.
void check_properties(const TableDefinition& definition);

}  // namespace upwell
