#include "table/primary_key.hpp"

#include <bit>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <span>
#include <unordered_set>

#include "table/bounds.hpp"
#include "table/file_reader.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::hash_t;
using duckdb::idx_t;

// Eight to sixteen bytes a key, so that a bulk load fits in memory.
class HashSet {
public:
    explicit HashSet(uint64_t capacity) : slots_(std::bit_ceil(capacity + capacity / 4 + 1)) {}

    // False if it was there.
    bool insert(hash_t hash) { return std::exchange(slot(hash), stored(hash)) == 0; }
    bool contains(hash_t hash) { return slot(hash) != 0; }

private:
    static hash_t stored(hash_t hash) { return hash | 1U; }

    hash_t& slot(hash_t hash) {
        const size_t mask = slots_.size() - 1;
        size_t index = (hash >> 1U) & mask;
        while (slots_[index] != 0 && slots_[index] != stored(hash)) index = (index + 1) & mask;
        return slots_[index];
    }

    std::vector<hash_t> slots_;
};

using KeyVisitor = std::function<void(DataChunk& keys, std::span<const hash_t> hashes)>;

void visit_keys(duckdb::ClientContext& context, const ReadRequest& request, const DataFiles& files,
                const KeyVisitor& visit) {
    for (const auto& file : files) {
        if (!may_match(request, *file)) continue;
        FileReader(context, request, *file).read_all([&](DataChunk& keys) {
            if (context.IsInterrupted()) throw duckdb::InterruptException();
            duckdb::Vector hashes(duckdb::LogicalType::HASH);
            keys.Hash(hashes);
            hashes.Flatten(keys.size());
            visit(keys, {duckdb::FlatVector::GetData<hash_t>(hashes), keys.size()});
        });
    }
}

duckdb::TableFilterSet within(const std::vector<ColumnBounds>& bounds) {
    duckdb::TableFilterSet filters;
    for (idx_t column = 0; column < bounds.size(); ++column) {
        if (bounds[column].min.IsNull()) continue;
        const auto require = [&](duckdb::ExpressionType comparison, const duckdb::Value& bound) {
            filters.PushFilter(duckdb::ColumnIndex(column),
                               duckdb::make_uniq<duckdb::ConstantFilter>(comparison, bound));
        };
        require(duckdb::ExpressionType::COMPARE_GREATERTHANOREQUALTO, bounds[column].min);
        require(duckdb::ExpressionType::COMPARE_LESSTHANOREQUALTO, bounds[column].max);
    }
    return filters;
}

// Compares the keys themselves, of the rows that have one of these hashes.
std::optional<std::vector<duckdb::Value>> confirm(duckdb::ClientContext& context, const ReadRequest& request,
                                                  const DataFiles& files, const std::unordered_set<hash_t>& suspects) {
    const duckdb::vector<duckdb::OrderModifiers> order(
        request.columns.size(), {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST});
    std::unordered_set<std::string> seen;
    std::optional<std::vector<duckdb::Value>> duplicate;
    visit_keys(context, request, files, [&](DataChunk& keys, std::span<const hash_t> hashes) {
        if (duplicate) return;
        duckdb::Vector encoded(duckdb::LogicalType::BLOB);
        duckdb::CreateSortKeyHelpers::CreateSortKey(keys, order, encoded);
        for (idx_t row = 0; row < keys.size() && !duplicate; ++row) {
            if (!suspects.contains(hashes[row])) continue;
            if (seen.insert(duckdb::StringValue::Get(encoded.GetValue(row))).second) continue;
            auto& values = duplicate.emplace();
            for (const auto& column : keys.data) values.push_back(column.GetValue(row));
        }
    });
    return duplicate;
}

}  // namespace

std::optional<std::vector<duckdb::Value>> find_duplicate_key(duckdb::ClientContext& context, const FileSet& before,
                                                             const FileSet& after, const std::vector<idx_t>& key) {
    std::unordered_set<uint64_t> old_ids;
    for (const auto& file : before.files) old_ids.insert(file->id());
    DataFiles old_files;
    DataFiles new_files;
    for (const auto& file : after.files) (old_ids.contains(file->id()) ? old_files : new_files).push_back(file);
    if (new_files.empty()) return std::nullopt;

    ReadRequest request{after.schema, key};
    HashSet new_keys(live_rows(new_files));
    std::vector<ColumnBounds> bounds(key.size());
    std::unordered_set<hash_t> suspects;
    visit_keys(context, request, new_files, [&](DataChunk& keys, std::span<const hash_t> hashes) {
        for (idx_t column = 0; column < key.size(); ++column) bounds[column].include(keys.data[column], keys.size());
        for (const auto hash : hashes) {
            if (!new_keys.insert(hash)) suspects.insert(hash);
        }
    });
    const auto filters = within(bounds);
    request.filters = &filters;
    visit_keys(context, request, old_files, [&](DataChunk& /*keys*/, std::span<const hash_t> hashes) {
        for (const auto hash : hashes) {
            if (new_keys.contains(hash)) suspects.insert(hash);
        }
    });
    return suspects.empty() ? std::nullopt : confirm(context, request, after.files, suspects);
}

}  // namespace upwell
