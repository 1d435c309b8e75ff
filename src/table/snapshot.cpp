#include "table/snapshot.hpp"

#include "table/delta/header.hpp"

namespace upwell {

uint64_t FileSet::live_rows() const { return upwell::live_rows(files); }

const TableDefinition& Snapshot::definition() const { return header->definition; }

const TableOptions& Snapshot::options() const { return header->options; }

}  // namespace upwell
