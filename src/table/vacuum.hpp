// Removing the files that no version within a table's retention has, and that nothing needs.
#pragma once

#include <functional>
#include <set>

#include "table/table.hpp"

namespace upwell {

// Bytes by absolute path.
using FileSizes = std::map<std::string, uint64_t>;

struct VacuumRequest {
    // Instead of the table's own.
    std::optional<int64_t> retention_ms;
    // The oldest version that something outside the table needs. Asked more than once.
    std::function<std::optional<int64_t>()> oldest_needed;
    bool is_dry_run = false;
};

// Safe beside any reader, writer or other vacuum. If it stops midway, the next one goes on.
FileSizes vacuum(Table& table, const VacuumRequest& request);

// The oldest version that retention alone keeps.
int64_t oldest_retained(Table& table, int64_t retention_ms);

// What the versions from this one on are made of. Change files are there if their commit is later than that time.
std::set<std::string> files_since(Table& table, int64_t version, int64_t changes_after_ms);

}  // namespace upwell
