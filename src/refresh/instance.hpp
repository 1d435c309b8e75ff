// A partition that is bound to settings is a view of its own inside its view's table, with its own values of those
// settings, its own states and its own position. Private to this folder.
#pragma once

#include "refresh/definition.hpp"
#include "table/partitions.hpp"
#include "table/write.hpp"

namespace upwell {

// Thread-safe.
class Instance {
public:
    // The whole of a view that has no parameters.
    Instance() = default;
    // A setting that is not given keeps the value that the partition has, or else gets the view's default.
    Instance(const Snapshot& view, const ObjectName& name, const Partition& partition,
             const std::map<std::string, std::string>& settings);
    // Those that have been built, or the whole.
    static std::vector<Instance> all_of(const Snapshot& view, const ObjectName& name);

    // Both are empty for the whole.
    const std::string& id() const { return id_; }
    const std::string& text() const { return text_; }
    // Whether it was built with other values of the settings.
    bool has_new_settings(const Snapshot& view) const;

    // With its rows, states, definition and position alone, under the names that a whole view's have.
    SnapshotPtr seen_in(const SnapshotPtr& view) const;

private:
    friend class ViewWrite;

    bool holds(const DataFile& file, const TableDefinition& table) const;
    std::string own(const std::string& name) const { return id_.empty() ? name : name + "." + id_; }

    std::string id_;
    std::string text_;
    std::string partition_key_;
    // As they are stored.
    std::string record_;
    std::string definition_;
};

// One commit to an instance, which leaves the others as they are.
class ViewWrite {
public:
    // The first commit of a view.
    explicit ViewWrite(TableWrite& write) : write_(write) {}
    ViewWrite(duckdb::ClientContext& context, const TablePtr& table, const SnapshotPtr& view, Instance instance);

    RowsEdit& rows() { return write_.rows(); }
    RowsEdit& state(const std::string& name, const Schema& schema) { return write_.state(instance_.own(name), schema); }
    void drop_state(const std::string& name) { write_.drop_state(instance_.own(name)); }
    void set_position(const ViewPosition& position) {
        write_.set_domain(instance_.own(kPositionDomain), encode(position));
    }
    // Of a partition: leaves nothing of it.
    void drop(const Snapshot& seen);
    // For what all instances share.
    TableWrite& whole() { return write_; }

    // Returns the whole view.
    SnapshotPtr commit(Operation operation);

private:
    std::optional<TableWrite> owned_;
    TableWrite& write_;
    Instance instance_;
    DataFiles other_files_;
};

}  // namespace upwell
