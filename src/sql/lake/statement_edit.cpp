#include "sql/lake/statement_edit.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cache/repeated_keys.hpp"
#include "sql/lake/database.hpp"
#include "table/partitions.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::idx_t;
using duckdb::row_t;

size_t file_of(row_t id) { return static_cast<uint64_t>(id) >> kRowPositionBits; }

uint32_t position_of(row_t id) { return static_cast<uint32_t>(id); }

bool is_run(std::span<const row_t> ids) {
    return std::ranges::adjacent_find(ids, [](row_t id, row_t next) { return next != id + 1; }) == ids.end();
}

}  // namespace

void StatementEdit::begin(duckdb::ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    if (running_operators_++ > 0) return;
    auto& transaction = LakeTransaction::of(context);
    write_ = &options_.open(transaction);
    transaction.begin_edits();
    if (!options_.removes_rows && !checks_key() && !options_.overwritten_partitions) return;
    before_ = options_.overwritten_partitions ? write_->rows().written() : write_->rows().current();
    removed_.assign(options_.removes_rows ? before_->files.size() : 0, {});
}

void StatementEdit::end(duckdb::ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    if (--running_operators_ > 0) return;
    for (size_t file = 0; file < removed_.size(); ++file) write_->rows().remove(before_->files[file], removed_[file]);
    if (options_.overwritten_partitions) remove_overwritten(*options_.overwritten_partitions);
    if (checks_key()) enforce_key(context);
    LakeTransaction::of(context).end_edits();
}

void StatementEdit::check_not_null(duckdb::DataChunk& rows) const {
    const auto& schema = write_->definition().schema;
    for (idx_t column = 0; column < schema.size(); ++column) {
        if (schema[column].nullable || !duckdb::VectorOperations::HasNull(rows.data[column], rows.size())) continue;
        fail(duckdb::ExceptionType::CONSTRAINT, "NOT NULL constraint failed: {}.{}", options_.table.text(),
             quote_name(schema[column].name));
    }
}

void StatementEdit::remove_overwritten(const std::map<std::string, duckdb::Value>& given) {
    const auto& table = write_->definition();
    const auto key_of = [&](const DataFilePtr& file) {
        return partition_of(*file, table.schema, table.partition_columns).key();
    };
    const std::set<DataFilePtr> old_files(before_->files.begin(), before_->files.end());
    auto files = write_->rows().written()->files;
    std::set<std::string> overwritten;
    for (const auto& file : files) {
        if (!old_files.contains(file)) overwritten.insert(key_of(file));
    }
    Partition named;
    for (const auto& name : names_at(table.schema, table.partition_columns)) {
        if (given.contains(name)) named.values.push_back(given.at(name));
    }
    if (named.values.size() != given.size() || table.partition_columns.empty())
        raise_fault(Fault::Conflict, "the table's partition columns have changed");
    if (given.size() == table.partition_columns.size()) overwritten.insert(named.key());
    std::erase_if(files,
                  [&](const auto& file) { return old_files.contains(file) && overwritten.contains(key_of(file)); });
    write_->rows().reset(std::move(files));
}

void StatementEdit::enforce_key(duckdb::ClientContext& context) {
    const auto& key = write_->definition().primary_key;
    const auto after = write_->rows().current();
    const auto repeated = find_repeated_keys(context, LakeDatabase::of(*context.db).cache(), before_, *after, key);
    if (repeated.empty()) return;
    if (options_.only_inserts && write_->options().transactional) {
        for (const auto& [file, rows] : repeated) write_->rows().remove(after->files[file], rows);
        return;
    }
    std::vector<std::string> terms;
    const auto& [file, rows] = *repeated.begin();
    read_rows(context, after->schema, *after->files[file], RowBitmap{rows.minimum()}, [&](duckdb::DataChunk& row) {
        for (const auto column : key) {
            terms.push_back(
                fmt::format("{} = {}", quote_name(after->schema[column].name), row.GetValue(column, 0).ToSQLString()));
        }
    });
    fail(duckdb::ExceptionType::CONSTRAINT, "duplicate key ({}) violates the PRIMARY KEY of {}", fmt::join(terms, ", "),
         options_.table.text());
}

idx_t StatementEdit::claim(duckdb::Vector& row_ids, idx_t count, duckdb::SelectionVector& claimed) {
    row_ids.Flatten(count);
    const std::span<const row_t> ids(duckdb::FlatVector::GetData<row_t>(row_ids), count);
    const std::scoped_lock lock(mutex_);
    if (count > 0 && is_run(ids)) {
        auto& removed = removed_.at(file_of(ids.front()));
        const uint64_t start = position_of(ids.front());
        if (!roaring::api::roaring_bitmap_intersect_with_range(&removed.roaring, start, start + count)) {
            removed.addRange(start, start + count);
            return count;
        }
    }
    idx_t fresh = 0;
    for (idx_t row = 0; row < count; ++row) {
        if (removed_.at(file_of(ids[row])).addChecked(position_of(ids[row]))) claimed.set_index(fresh++, row);
    }
    return fresh;
}

void StatementEdit::fetch(duckdb::ClientContext& context, const std::vector<row_t>& row_ids,
                          const std::function<void(duckdb::DataChunk&)>& consume) const {
    std::map<size_t, RowBitmap> wanted;
    for (const auto id : row_ids) wanted[file_of(id)].add(position_of(id));
    for (const auto& [file, rows] : wanted) read_rows(context, before_->schema, *before_->files[file], rows, consume);
}

}  // namespace upwell
