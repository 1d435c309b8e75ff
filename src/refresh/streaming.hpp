// The refresh of a streaming table. Private to this folder.
#pragma once

#include "refresh/compile.hpp"
#include "stream/batch.hpp"

namespace upwell {

// The connection's queries see the batch for as long as this lives. The table is null if it starts empty.
class BatchScope {
public:
    BatchScope(duckdb::ClientContext& context, StreamBatch::Purpose purpose, const SnapshotPtr& table);
    ~BatchScope();

    StreamBatch* operator->() const { return batch_.get(); }

private:
    duckdb::ClientContext& context_;
    duckdb::shared_ptr<StreamBatch> batch_;
};

// Throws unless every row of the table could be read again. `consent` is the statement that does not ask.
void refuse_loss(const Site& site, const ObjectName& name, const SnapshotPtr& table, std::string_view consent);

}  // namespace upwell
