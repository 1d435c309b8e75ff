#pragma once

#include "sql/lake/transaction.hpp"

namespace upwell {

// What one statement does to its table, shared by the operators of a MERGE. Thread-safe.
class StatementEdit {
public:
    struct Options {
        ObjectName table;
        // Called when the statement starts to run, so that a plan that is only explained writes nothing.
        std::function<TableWrite&(LakeTransaction&)> open;
        bool removes_rows = false;
        bool may_repeat_keys = false;
        // Then a transactional table replaces the rows whose keys are repeated.
        bool only_inserts = false;
        // If set, the new rows replace their partitions. So does no row at all, if this has each partition column.
        std::optional<std::map<std::string, duckdb::Value>> overwritten_partitions;
    };

    explicit StatementEdit(Options options) : options_(std::move(options)) {}

    // Each operator calls both once. The last end() applies the removals and enforces the primary key.
    void begin(duckdb::ClientContext& context);
    void end(duckdb::ClientContext& context);

    std::unique_ptr<RowAppender> appender() { return write_->rows().appender(); }
    void check_not_null(duckdb::DataChunk& rows) const;
    // Marks these rows as removed. Selects those that were not yet, since a join may yield a row many times; the
    // selection is not set if that is all of them.
    duckdb::idx_t claim(duckdb::Vector& row_ids, duckdb::idx_t count, duckdb::SelectionVector& claimed);
    // Passes the rows that had these ids when the statement began.
    void fetch(duckdb::ClientContext& context, const std::vector<duckdb::row_t>& row_ids,
               const std::function<void(duckdb::DataChunk&)>& consume) const;

private:
    bool checks_key() const { return options_.may_repeat_keys && !write_->definition().primary_key.empty(); }
    void enforce_key(duckdb::ClientContext& context);
    void remove_overwritten(const std::map<std::string, duckdb::Value>& given);

    Options options_;
    std::mutex mutex_;
    size_t running_operators_ = 0;
    TableWrite* write_ = nullptr;
    // What the statement's row ids refer to. Null if it needs none, so that small appends stay pooled.
    FileSetPtr before_;
    // For each file of `before_`.
    std::vector<RowBitmap> removed_;
};

}  // namespace upwell
