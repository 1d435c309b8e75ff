#include "table/change_feed.hpp"

#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "base/error.hpp"
#include "base/sort_keys.hpp"
#include "base/tasks.hpp"
#include "table/scan.hpp"
#include "table/sorter.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::idx_t;
using duckdb::LogicalType;
using Consume = std::function<void(DataChunk&)>;

constexpr auto kInsert = "insert";
constexpr auto kDelete = "delete";

// With the change's type as one more column.
void read_typed(duckdb::ClientContext& context, const Schema& schema, const std::vector<FileChange>& changes,
                const Consume& consume) {
    for (const auto& change : changes) {
        read_rows(context, schema, *change.file, change.rows, [&](DataChunk& rows) {
            throw_if_interrupted(context);
            DataChunk typed;
            for (auto& column : rows.data) typed.data.emplace_back(column);
            typed.data.emplace_back(duckdb::Value(change.weight > 0 ? kInsert : kDelete));
            typed.SetCardinality(rows);
            consume(typed);
        });
    }
}

// Equal only for identical rows. A sort key alone takes -0.0 for 0.0.
SortKeys identities(DataChunk& typed) {
    DataChunk parts;
    for (auto& column : std::span(typed.data).first(typed.ColumnCount() - 1)) {
        parts.data.emplace_back(column);
        if (!holds_floats(column.GetType())) continue;
        duckdb::VectorOperations::DefaultCast(column, parts.data.emplace_back(LogicalType::VARCHAR), typed.size());
    }
    parts.SetCardinality(typed);
    return SortKeys(parts);
}

// Takes typed rows in the order of their keys and then of their identities.
class Matcher {
public:
    Matcher(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types, std::optional<Positions> key,
            const Consume& consume)
        : key_(std::move(key)), consume_(consume) {
        output_.Initialize(context, types);
    }

    // The last column is the key of the sort.
    void add(DataChunk& sorted) {
        const auto rows = std::make_shared<DataChunk>();
        rows->Initialize(duckdb::Allocator::DefaultAllocator(), sorted.GetTypes());
        sorted.Copy(*rows);
        const SortKeys keys(*rows, key_.value_or(Positions()));
        for (idx_t row = 0; row < rows->size(); ++row) {
            if (same_.rows == nullptr || identity_of(*rows, row) != identity_of(*same_.rows, same_.row)) {
                end_identity();
                if (keys[row] != last_key_) end_key();
                last_key_ = keys[row];
                same_ = {rows, row};
            }
            same_.count += SortKeys::bytes_at(rows->data[rows->ColumnCount() - 2], row) == kInsert ? 1 : -1;
        }
    }

    void finish() {
        end_identity();
        end_key();
        flush();
    }

private:
    struct Row {
        std::shared_ptr<DataChunk> rows;
        idx_t row = 0;
        // Added copies less removed ones.
        int64_t count = 0;
    };

    static std::string_view identity_of(const DataChunk& rows, idx_t row) {
        return SortKeys::bytes_at(rows.data.back(), row);
    }

    void end_identity() {
        if (same_.count != 0) of_key_.push_back(same_);
        // Only two can be an update.
        if (!key_ || of_key_.size() > 2) end_key();
    }

    void end_key() {
        if (of_key_.size() == 2 && of_key_[0].count * of_key_[1].count == -1) {
            std::ranges::sort(of_key_, {}, &Row::count);
            emit(of_key_[0], "update_preimage");
            emit(of_key_[1], "update_postimage");
            of_key_.clear();
        }
        for (const auto& row : std::exchange(of_key_, {})) {
            for (int64_t copy = 0; copy < std::abs(row.count); ++copy) emit(row, row.count > 0 ? kInsert : kDelete);
        }
    }

    void emit(const Row& row, const char* type) {
        if (row.rows != source_ || picked_count_ == STANDARD_VECTOR_SIZE) flush();
        source_ = row.rows;
        duckdb::FlatVector::GetData<duckdb::string_t>(output_.data.back())[picked_count_] = duckdb::string_t(type);
        picked_.set_index(picked_count_++, row.row);
    }

    void flush() {
        if (picked_count_ == 0) return;
        for (idx_t column = 0; column + 1 < output_.ColumnCount(); ++column) {
            output_.data[column].Slice(source_->data[column], picked_, picked_count_);
        }
        output_.SetCardinality(std::exchange(picked_count_, 0));
        consume_(output_);
        output_.Reset();
    }

    std::optional<Positions> key_;
    const Consume& consume_;
    std::string last_key_;
    Row same_;
    std::vector<Row> of_key_;
    // The rows of the next chunk, which come from one source.
    std::shared_ptr<DataChunk> source_;
    duckdb::SelectionVector picked_{STANDARD_VECTOR_SIZE};
    idx_t picked_count_ = 0;
    DataChunk output_;
};

}  // namespace

Schema with_change_columns(Schema schema) {
    for (const auto& column : Schema{{"_change_type", LogicalType::VARCHAR},
                                     {"_commit_version", LogicalType::BIGINT},
                                     {"_commit_timestamp", LogicalType::TIMESTAMP_TZ}}) {
        if (find_column(schema, column.name)) {
            fail(duckdb::ExceptionType::BINDER, "a change feed adds the column {}, which the table has already",
                 column.name);
        }
        schema.push_back(column);
    }
    return schema;
}

void read_row_changes(duckdb::ClientContext& context, const TableDefinition& table,
                      const std::vector<FileChange>& changes, const Consume& consume) {
    const auto has_other_sign = [&](const FileChange& change) { return change.weight != changes.front().weight; };
    if (std::ranges::none_of(changes, has_other_sign)) return read_typed(context, table.schema, changes, consume);

    auto types = column_types(table.schema);
    types.emplace_back(LogicalType::VARCHAR);
    const auto key = table.row_key();
    Sorter sorter(context, types);
    read_typed(context, table.schema, changes, [&](DataChunk& rows) {
        const SortKeys keys(rows, key.value_or(Positions()));
        const auto whole = identities(rows);
        sorter.add(rows, [&](idx_t row, std::string& bytes) { bytes.append(keys[row]).append(whole[row]); });
    });
    Matcher matcher(context, types, key, consume);
    sorter.finish([&](DataChunk& rows) { matcher.add(rows); });
    matcher.finish();
}

}  // namespace upwell
