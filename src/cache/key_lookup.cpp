#include "cache/key_lookup.hpp"

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>

#include "base/digest.hpp"
#include "table/file_target.hpp"
#include "table/skipping.hpp"

namespace upwell {
namespace {

using duckdb::idx_t;
using Found = std::optional<std::vector<RowFinder::Row>>;

// Other keys may look like the one sought, and another engine may have repeated it.
constexpr size_t kMostCandidates = 16;
constexpr uint64_t kScannedRowsPerMadeRow = 3;

const duckdb::Value* required_value(const duckdb::TableFilter& filter) {
    if (const auto* test = dynamic_cast<const duckdb::ConstantFilter*>(&filter))
        return test->comparison_type == duckdb::ExpressionType::COMPARE_EQUAL ? &test->constant : nullptr;
    const auto* all = dynamic_cast<const duckdb::ConjunctionAndFilter*>(&filter);
    for (size_t i = 0; all != nullptr && i < all->child_filters.size(); i++) {
        if (const auto* value = required_value(*all->child_filters[i])) return value;
    }
    return nullptr;
}

class KeyLookup {
public:
    KeyLookup(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files, const ReadRequest& request)
        : context_(context), cache_(cache), files_(files), request_(request) {}

    Found find(const Positions& key, duckdb::DataChunk& sought) {
        for (const auto& file : files_->files) {
            if (may_match(context_, request_, *file)) scanned_rows_ += std::min(file->rows(), kRowGroupRows);
        }
        const auto definition = key_index(files_->schema, key);
        if (scanned_rows_ < Cache::kFewestRowsOnDisk ||
            !has_earned(digest(files_->id + definition.identity), unindexed_rows(cache_, files_, definition))) {
            return std::nullopt;
        }
        HashCursor cursor(open_index(context_, cache_, files_, definition));
        cursor.start(sought);
        std::vector<RowRef> rows(kMostCandidates);
        rows.resize(cursor.next(0, rows));
        return rows.size() < kMostCandidates ? read(rows) : std::nullopt;
    }

private:
    // Counts this scan towards the rows that something would cost to make.
    bool has_earned(uint64_t thing, uint64_t rows) {
        if (rows == 0) return true;
        const auto price = rows * kScannedRowsPerMadeRow;
        const auto key = digest("scanned", thing);
        const auto earlier = std::static_pointer_cast<uint64_t>(cache_.held(key));
        const auto scanned = scanned_rows_ + (earlier ? *earlier : 0);
        cache_.hold(key, std::make_shared<uint64_t>(scanned >= price ? 0 : scanned), sizeof scanned);
        return scanned >= price;
    }

    Found read(const std::vector<RowRef>& rows) {
        Positions columns;
        std::vector<std::string> names;
        for (const auto column : request_.columns) {
            if (duckdb::IsVirtualColumn(column)) continue;
            columns.push_back(column);
            names.push_back(files_->schema[column].stored_name());
        }
        RowReader reader(context_, cache_, files_, columns);
        std::vector<RowFinder::Row> found;
        for (const auto& row : rows) {
            const FileSet file{files_->id, files_->schema, {files_->files[row.file]}};
            uint64_t undecoded = 0;
            for (const auto column : columns) undecoded = std::max(undecoded, undecoded_rows(cache_, file, column));
            if (!has_earned(file.files[0]->id(), undecoded)) return std::nullopt;
            auto& chunk = reader.read({&row, 1});
            auto values =
                std::make_shared<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), chunk.GetTypes());
            values->Append(chunk);
            found.push_back({duckdb::row_t{row.file} << kRowPositionBits | row.row,
                             std::make_shared<RowsInMemory>(names, std::move(values))});
        }
        return found;
    }

    duckdb::ClientContext& context_;
    Cache& cache_;
    const FileSetPtr& files_;
    const ReadRequest& request_;
    // At least this many, if the files are scanned instead.
    uint64_t scanned_rows_ = 0;
};

}  // namespace

IndexDefinition key_index(const Schema& schema, const Positions& key) {
    IndexDefinition definition{.identity = "primary key", .columns = key};
    for (idx_t part = 0; part < key.size(); ++part)
        definition.keys.push_back(std::make_shared<duckdb::BoundReferenceExpression>(schema[key[part]].type, part));
    return definition;
}

Found find_by_key(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files, const Positions& key,
                  const ReadRequest& request) {
    if (key.empty() || !request.filters || cache.is_off()) return std::nullopt;
    duckdb::DataChunk sought;
    for (const auto column : key) {
        const auto filter =
            request.filters->filters.find(std::ranges::find(request.columns, column) - request.columns.begin());
        const auto* value = filter == request.filters->filters.end() ? nullptr : required_value(*filter->second);
        if (value == nullptr || value->type() != files->schema[column].type) return std::nullopt;
        sought.data.emplace_back(*value);
    }
    sought.SetCardinality(1);
    return cache.despite_damage([&] { return KeyLookup(context, cache, files, request).find(key, sought); });
}

}  // namespace upwell
