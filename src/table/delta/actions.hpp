// The actions of Delta's log, as values.
#pragma once

#include <map>
#include <set>

#include "base/json.hpp"
#include "table/delta/deletion_vector.hpp"
#include "table/delta/partition.hpp"
#include "table/seal.hpp"

namespace upwell::delta {

struct Protocol {
    int reader_version = 1;
    int writer_version = 2;
    std::set<std::string> reader_features;
    std::set<std::string> writer_features;

    bool operator==(const Protocol&) const = default;
};

struct Metadata {
    std::string id;
    std::optional<std::string> name;
    std::optional<std::string> description;
    std::string schema_json;
    std::vector<std::string> partition_columns;
    std::map<std::string, std::string> configuration;
    int64_t created_ms = 0;
    std::string file_format = "parquet";

    bool operator==(const Metadata&) const = default;
};

// An `add`, a `remove` or a `cdc`.
struct FileAction {
    std::string path;
    uint64_t bytes = 0;
    // When the file was written, or when it was removed.
    int64_t time_ms = 0;
    bool changes_data = true;
    std::optional<VectorRef> vector;
    PartitionValues partition;
    // Only of an `add`.
    std::string statistics;
    // Only of an `add` that Upwell wrote. See ParquetFile::Facts.
    std::optional<int64_t> position;
    std::optional<Seal> seal;
    std::string sorted_run;
};

// One entry of the log, or the content of a checkpoint.
struct Commit {
    std::string operation;
    std::map<std::string, std::string> parameters;
    // What wrote it.
    std::string engine;
    int64_t time_ms = 0;
    // It only adds rows, and did not read the table to make them.
    bool is_blind_append = false;

    std::optional<Protocol> protocol;
    std::optional<Metadata> metadata;
    std::vector<FileAction> removes;
    std::vector<FileAction> adds;
    // For other engines' change feeds.
    std::vector<FileAction> change_files;
    // A removed domain has no text.
    std::map<std::string, std::optional<std::string>> domains;
    // Other writers' `txn` actions: the version of each application.
    std::map<std::string, int64_t> applications;
    // Of a checkpoint: the URIs of the files that hold its `add` actions.
    std::vector<std::string> sidecars;

    // Its rows or its domains.
    bool changes_content() const;
    bool has_actions() const { return protocol || metadata || !removes.empty() || !adds.empty() || !domains.empty(); }
};

// Without `commitInfo`. Each is an object with one member.
std::vector<Json> encode_actions(const Commit& commit);
// Passes over an action that it does not know, as the protocol asks. Throws the JSON library's errors.
void decode_action(const Json& action, Commit& commit);

Json encode_partition(const PartitionValues& partition);
PartitionValues decode_partition(const Json& values);
Json encode_add(const FileAction& add);
FileAction decode_file_action(const Json& action);

std::string encode_commit(const Commit& commit);
// The path is for errors.
Commit decode_commit(std::string_view text, const std::string& path);

}  // namespace upwell::delta
