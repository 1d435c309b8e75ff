#include "sql/lake/statement_edit.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/primary_key.hpp"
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
    if (!options_.removes_rows && !checks_key()) return;
    before_ = write_->rows().current();
    removed_.assign(options_.removes_rows ? before_->files.size() : 0, {});
}

void StatementEdit::end(duckdb::ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    if (--running_operators_ > 0) return;
    for (size_t file = 0; file < removed_.size(); ++file) write_->rows().remove(before_->files[file], removed_[file]);
    if (checks_key()) check_key(context);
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

void StatementEdit::check_key(duckdb::ClientContext& context) {
    const auto& definition = write_->definition();
    const auto duplicate = find_duplicate_key(context, *before_, *write_->rows().current(), definition.primary_key);
    if (!duplicate) return;
    std::vector<std::string> terms;
    for (size_t part = 0; part < duplicate->size(); ++part) {
        terms.push_back(fmt::format("{} = {}", quote_name(definition.schema[definition.primary_key[part]].name),
                                    (*duplicate)[part].ToSQLString()));
    }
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
    const auto columns = column_positions(before_->schema);
    duckdb::DataChunk selected;
    selected.InitializeEmpty(column_types(before_->schema));
    for (const auto& [file, rows] : wanted) {
        uint32_t position = 0;
        read_file(context, *before_, *before_->files[file], columns, [&](duckdb::DataChunk& chunk) {
            duckdb::SelectionVector selection(chunk.size());
            idx_t count = 0;
            for (idx_t row = 0; row < chunk.size(); ++row) {
                if (rows.contains(position++)) selection.set_index(count++, row);
            }
            selected.Slice(chunk, selection, count);
            consume(selected);
        });
    }
}

}  // namespace upwell
