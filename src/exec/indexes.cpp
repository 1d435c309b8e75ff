#include "exec/indexes.hpp"

#include <random>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "exec/operators.hpp"

namespace upwell {
namespace {

// Enough to tell one row a key from ten in a table of a hundred million.
constexpr uint64_t kSampleRows = 16'384;

std::vector<RowRef> pick_rows(const FileSet& files, uint64_t total) {
    std::set<uint64_t> picked;
    // The same rows each time, so that the same lake gives the same plan.
    std::mt19937_64 random(total);
    for (uint64_t i = 0; i < std::min(total, kSampleRows); i++)
        picked.insert(total <= kSampleRows ? i : random() % total);
    std::vector<RowRef> rows;
    uint32_t file = 0;
    uint64_t first = 0;
    for (const auto row : picked) {
        while (row >= first + files.files[file]->rows()) first += files.files[file++]->rows();
        const RowRef ref{file, static_cast<uint32_t>(row - first)};
        if (files.files[file]->deleted_rows() == 0 || !files.files[file]->deleted().contains(ref.row))
            rows.push_back(ref);
    }
    return rows;
}

}  // namespace

void warm_cache(const Workplace& place, const Nodes& plans, Warming warming) {
    const auto is_worth = [&](const Relation& relation, const FileSet& files, const auto& missing_rows) {
        return warming == Warming::Everything || relation.kind != Relation::Kind::Source ||
               missing_rows() < files.live_rows() / 2;
    };
    std::map<std::string, std::pair<FileSetPtr, ColumnSet>> columns;
    std::vector<std::pair<FileSetPtr, IndexDefinition>> indexes;
    const auto want = [&](const Relation& relation, const Positions& positions) {
        auto& [files, wanted] = columns[relation.id];
        files = place.storage.rows(relation, Moment::Old);
        for (const auto column : positions) {
            if (is_worth(relation, *files, [&] { return undecoded_rows(place.cache, *files, column); }))
                wanted.insert(column);
        }
        return files;
    };
    for (const auto& node : inputs_first(plans)) {
        if (const auto* op = node->as<Changes>()) want(*op->relation, op->columns);
        const auto* probe = node->as<Probe>();
        if (probe == nullptr) continue;
        const auto& relation = *node->inputs[1]->as<Scan>()->relation;
        auto definition = index_of(*probe, place.settings);
        const auto files = want(relation, columns_read_by(*probe, definition));
        if (is_worth(relation, *files, [&] { return unindexed_rows(place.cache, files, definition); }))
            indexes.emplace_back(files, std::move(definition));
    }
    for (const auto& [id, wanted] : columns) {
        place.activity.throw_if_cancelled();
        load_columns(place.context, place.cache, wanted.first, {wanted.second.begin(), wanted.second.end()});
    }
    for (const auto& [files, definition] : indexes) {
        place.activity.throw_if_cancelled();
        open_index(place.context, place.cache, files, definition);
    }
}

int SampledStatistics::size_class(uint64_t rows) { return static_cast<int>(std::bit_width(rows >> 6) + 2) / 3; }

double SampledStatistics::estimate(const Relation& relation, const Expr& value, const Measure& measure) {
    const auto files = place_.storage.rows(relation, Moment::Old);
    const auto sample = [&] {
        uint64_t total = 0;
        for (const auto& file : files->files) total += file->rows();
        const auto rows = pick_rows(*files, total);
        NarrowedExprs narrowed;
        Evaluator evaluate(place_.context, {narrowed.add(or_null(value))});
        load_columns(place_.context, place_.cache, files, narrowed.columns());
        RowReader reader(place_.context, place_.cache, files, narrowed.columns());
        duckdb::Vector values(value->return_type, rows.size() + 1);
        for (size_t first = 0; first < rows.size(); first += STANDARD_VECTOR_SIZE) {
            auto& chunk = evaluate(reader.read(
                std::span(rows).subspan(first, std::min<size_t>(STANDARD_VECTOR_SIZE, rows.size() - first))));
            duckdb::VectorOperations::Copy(chunk.data[0], values, chunk.size(), 0, first);
        }
        return measure(values, rows.size(), files->live_rows());
    };
    const auto key = digest(fmt::format("{} {} {}", files->id, size_class(files->live_rows()), signature(*value)));
    return place_.cache.remember(key, files->live_rows(), [&] { return place_.cache.despite_damage(sample); });
}

double SampledStatistics::rows_per_key(const Relation& relation, const Exprs& keys) {
    if (keys.empty()) return static_cast<double>(place_.storage.rows(relation, Moment::Old)->live_rows());
    return estimate(
        relation, Functions(place_.context).call("hash", keys), [](duckdb::Vector& hashes, idx_t count, uint64_t rows) {
            // The chance that two rows share a key, times the rows that one could share it with.
            std::unordered_map<duckdb::hash_t, double> seen;
            double pairs = 0;
            for (const auto hash : std::span(duckdb::FlatVector::GetData<duckdb::hash_t>(hashes), count))
                pairs += seen[hash]++;
            return pairs == 0
                       ? 1
                       : 1 + pairs * static_cast<double>(rows - 1) / (static_cast<double>(count * (count - 1)) / 2);
        });
}

double SampledStatistics::share_passing(const Relation& relation, const Exprs& conditions) {
    return estimate(relation, all_of(conditions), [](duckdb::Vector& answers, idx_t count, uint64_t /*rows*/) {
        double passing = 0.5;
        for (idx_t row = 0; row < count; row++) {
            passing +=
                !duckdb::FlatVector::IsNull(answers, row) && duckdb::FlatVector::GetData<bool>(answers)[row] ? 1 : 0;
        }
        return passing / static_cast<double>(count + 1);
    });
}

}  // namespace upwell
