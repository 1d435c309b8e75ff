#include "cache/repeated_keys.hpp"

#include <duckdb/planner/filter/constant_filter.hpp>
#include <unordered_set>

#include "base/error.hpp"
#include "base/sort_keys.hpp"
#include "base/tasks.hpp"
#include "cache/key_lookup.hpp"
#include "table/bounds.hpp"
#include "table/scan.hpp"
#include "table/skipping.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::hash_t;
using duckdb::idx_t;

// About how many old keys can be read in the time of one look-up.
constexpr uint64_t kRowsPerProbe = 8;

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

class KeyCheck {
public:
    KeyCheck(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& before, const FileSet& after,
             const Positions& key)
        : context_(context), cache_(cache), before_(before), after_(after), key_(key), request_{after.schema, key} {
        request_.columns.push_back(duckdb::COLUMN_IDENTIFIER_ROW_ID);
        std::unordered_set<uint64_t> old_ids;
        for (const auto& file : before->files) old_ids.insert(file->id());
        for (size_t file = 0; file < after.files.size(); ++file) {
            (old_ids.contains(after.files[file]->id()) ? old_files_ : new_files_).push_back(file);
        }
    }

    std::map<size_t, RowBitmap> run() {
        const auto new_rows = rows_in(new_files_);
        HashSet new_keys(new_rows);
        std::vector<ColumnBounds> bounds(key_.size());
        visit(new_files_, [&](const Batch& batch) {
            for (idx_t part = 0; part < key_.size(); ++part)
                bounds[part].include(batch.keys.data[part], batch.keys.size());
            for (const auto hash : batch.hashes) {
                if (!new_keys.insert(hash)) suspects_.insert(hash);
            }
        });

        // Keys that only ever grow need neither an index nor a scan.
        const auto filters = within(bounds);
        request_.filters = &filters;
        std::erase_if(old_files_, [&](size_t file) {
            return new_rows == 0 || !may_match(context_, request_, *after_.files[file]);
        });
        if (!cache_.is_off() && rows_in(old_files_) > std::max(new_rows * kRowsPerProbe, Cache::kFewestRowsOnDisk)) {
            probe_old_rows();
            old_files_.clear();
        }
        visit(old_files_, [&](const Batch& batch) {
            for (const auto hash : batch.hashes) {
                if (new_keys.contains(hash)) suspects_.insert(hash);
            }
        });
        if (!suspects_.empty()) compare_suspects();
        return std::move(repeated_);
    }

private:
    struct Batch {
        DataChunk& keys;
        std::span<const hash_t> hashes;
        const duckdb::row_t* ids;
    };

    uint64_t rows_in(const std::vector<size_t>& files) const {
        uint64_t rows = 0;
        for (const auto file : files) rows += after_.files[file]->live_rows();
        return rows;
    }

    void visit(const std::vector<size_t>& files, const std::function<void(const Batch&)>& consume) const {
        for (const auto file : files) {
            FileReader(context_, request_, *after_.files[file], file << kRowPositionBits)
                .read_all([&](DataChunk& rows) {
                    throw_if_interrupted(context_);
                    DataChunk keys;
                    for (idx_t part = 0; part < key_.size(); ++part) keys.data.emplace_back(rows.data[part]);
                    keys.SetCardinality(rows);
                    duckdb::Vector hashes(duckdb::LogicalType::HASH);
                    keys.Hash(hashes);
                    hashes.Flatten(keys.size());
                    rows.data.back().Flatten(rows.size());
                    consume({keys,
                             {duckdb::FlatVector::GetData<hash_t>(hashes), keys.size()},
                             duckdb::FlatVector::GetData<duckdb::row_t>(rows.data.back())});
                });
        }
    }

    // Compares the keys themselves, of the rows that share a hash.
    void compare_suspects() {
        std::unordered_map<std::string, duckdb::row_t> holders;
        const auto compare = [&](const Batch& batch) {
            const SortKeys keys(batch.keys);
            for (idx_t row = 0; row < batch.hashes.size(); ++row) {
                if (!suspects_.contains(batch.hashes[row])) continue;
                const auto [holder, is_first] = holders.emplace(keys[row], batch.ids[row]);
                if (is_first) continue;
                const auto earlier = static_cast<uint64_t>(std::exchange(holder->second, batch.ids[row]));
                repeated_[earlier >> kRowPositionBits].add(static_cast<uint32_t>(earlier));
            }
        };
        visit(old_files_, compare);
        visit(new_files_, compare);
    }

    void probe_old_rows() {
        std::unordered_map<uint64_t, size_t> positions;
        for (const auto file : old_files_) positions[after_.files[file]->id()] = file;
        HashCursor cursor(open_index(context_, cache_, before_, key_index(after_.schema, key_)));
        RowReader reader(context_, cache_, before_, key_);
        visit(new_files_, [&](const Batch& batch) {
            std::vector<RowRef> found;
            std::vector<idx_t> askers;
            cursor.start(batch.keys);
            std::array<RowRef, 4> some{};
            for (idx_t row = 0; row < batch.keys.size(); ++row) {
                for (size_t count = some.size(); count == some.size();) {
                    count = cursor.next(row, some);
                    found.insert(found.end(), some.begin(), some.begin() + count);
                }
                askers.resize(found.size(), row);
            }
            const SortKeys wanted(batch.keys);
            for (size_t first = 0; first < found.size(); first += STANDARD_VECTOR_SIZE) {
                const auto rows =
                    std::span(found).subspan(first, std::min<size_t>(STANDARD_VECTOR_SIZE, found.size() - first));
                const SortKeys stored(reader.read(rows));
                for (size_t at = 0; at < rows.size(); ++at) {
                    const auto file = positions.find(before_->files[rows[at].file]->id());
                    // The statement itself may have removed it.
                    if (file == positions.end() || after_.files[file->second]->deleted().contains(rows[at].row))
                        continue;
                    if (stored[at] == wanted[askers[first + at]]) repeated_[file->second].add(rows[at].row);
                }
            }
        });
    }

    duckdb::ClientContext& context_;
    Cache& cache_;
    const FileSetPtr& before_;
    const FileSet& after_;
    const Positions& key_;
    ReadRequest request_;
    // Positions in `after_`.
    std::vector<size_t> old_files_;
    std::vector<size_t> new_files_;
    std::unordered_set<hash_t> suspects_;
    std::map<size_t, RowBitmap> repeated_;
};

}  // namespace

std::map<size_t, RowBitmap> find_repeated_keys(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& before,
                                               const FileSet& after, const Positions& key) {
    return cache.despite_damage([&] { return KeyCheck(context, cache, before, after, key).run(); });
}

}  // namespace upwell
