// Between commits and snapshots, in both directions. No I/O.
#pragma once

#include <unordered_map>

#include "table/changes.hpp"
#include "table/delta/actions.hpp"

namespace upwell::delta {

// Of a table, relative to its folder. Other engines leave a folder with such a name alone.
inline constexpr auto kStateFolder = "_upwell";
inline constexpr auto kChangeFolder = "_change_data";
// A state is the domain with this prefix and the state's name.
inline constexpr std::string_view kStateDomainPrefix = "upwell.state.";

// By id. Where a commit names one of these, the snapshot takes it and with it all that it has in memory.
using KnownFiles = std::unordered_map<uint64_t, DataFilePtr>;

// Applies commits to the snapshots of one table.
class Replay {
public:
    // An external table has an id from us, which its rows take.
    Replay(Host host, std::string location, std::optional<std::string> external_id = std::nullopt)
        : host_(std::move(host)), location_(std::move(location)), external_id_(std::move(external_id)) {}

    // `before` is null for the first commit and for a checkpoint. The path is for errors.
    Step apply(const SnapshotPtr& before, int64_t version, const Commit& commit, const std::string& path,
               const KnownFiles& known = {}) const;

private:
    std::shared_ptr<const TableHeader> next_header(const Snapshot& before, const Commit& commit,
                                                   const std::string& path) const;

    Host host_;
    std::string location_;
    std::optional<std::string> external_id_;
};

// The file and its deletions are written.
FileAction add_action(const DataFile& file);
std::string encode_state(const Schema& schema, const DataFiles& files);
std::string state_id(const std::string& table_id, const std::string& name);

// With those of the states that it changes.
std::vector<FileAction> files_added(const Commit& commit);

// The actions that make this snapshot from nothing.
Commit summarize(const Snapshot& snapshot);

}  // namespace upwell::delta
