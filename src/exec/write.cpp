// Writes rows and changes to a state or the view.
#include "base/error.hpp"
#include "base/tasks.hpp"
#include "exec/operators.hpp"

namespace upwell {
namespace {

// Fewer rows than this make one file, so one thread writes them.
constexpr idx_t kRowsPerWriter = 200'000;

class Appender : public Consumer {
public:
    Appender(RowsEdit& edit, std::atomic<uint64_t>& count) : appender_(edit.appender()), count_(count) {}

    void push(duckdb::DataChunk& chunk) override {
        count_ += chunk.size();
        appender_->append(chunk);
    }
    void finish() override { appender_->finish(); }

private:
    std::unique_ptr<RowAppender> appender_;
    std::atomic<uint64_t>& count_;
};

// Pushes each row as often as its weight says, and returns how many rows the change retracts.
uint64_t push_insertions(duckdb::DataChunk& change, Consumer& consumer) {
    const auto* weights = duckdb::FlatVector::GetData<int64_t>(change.data.back());
    auto types = change.GetTypes();
    types.pop_back();
    duckdb::SelectionVector selection(STANDARD_VECTOR_SIZE);
    idx_t count = 0;
    const auto flush = [&] {
        duckdb::DataChunk rows;
        rows.InitializeEmpty(types);
        for (idx_t i = 0; i < types.size(); i++) rows.data[i].Slice(change.data[i], selection, count);
        rows.SetCardinality(std::exchange(count, 0));
        consumer.push(rows);
    };
    uint64_t retracted = 0;
    for (idx_t row = 0; row < change.size(); row++) {
        retracted += std::max<int64_t>(-weights[row], 0);
        for (int64_t copy = 0; copy < weights[row]; copy++) {
            selection.set_index(count++, row);
            if (count == STANDARD_VECTOR_SIZE) flush();
        }
    }
    if (count > 0) flush();
    return retracted;
}

}  // namespace

Outlet append_to(RowsEdit& edit, std::atomic<uint64_t>& count) {
    return [&] { return std::make_unique<Appender>(edit, count); };
}

int64_t location_of(RowRef row) { return std::bit_cast<int64_t>(row); }

RowCounts write_change(duckdb::ClientContext& context, const Relation& relation, const FileSet& files,
                       duckdb::ColumnDataCollection& change, duckdb::ColumnDataCollection& locations, RowsEdit& edit) {
    std::map<uint32_t, RowBitmap> removals;
    for (auto& chunk : locations.Chunks()) {
        for (const auto location : std::span(duckdb::FlatVector::GetData<int64_t>(chunk.data[0]), chunk.size())) {
            const auto row = std::bit_cast<RowRef>(location);
            removals[row.file].add(row.row);
        }
    }
    uint64_t found = 0;
    for (const auto& [file, rows] : removals) {
        edit.remove(files.files.at(file), rows);
        found += rows.cardinality();
    }

    std::atomic<uint64_t> inserted = 0;
    std::atomic<uint64_t> retracted = 0;
    duckdb::ColumnDataParallelScanState shared;
    change.InitializeScan(shared);
    run_tasks(context, std::min(change.Count() / kRowsPerWriter + 1, thread_count(context)), [&](size_t /*thread*/) {
        Appender appender(edit, inserted);
        duckdb::ColumnDataLocalScanState local;
        duckdb::DataChunk chunk;
        change.InitializeScanChunk(chunk);
        while (change.Scan(shared, local, chunk)) retracted += push_insertions(chunk, appender);
        appender.finish();
    });
    if (found != retracted) {
        raise_fault(Fault::Defect,
                    fmt::format("{} of the rows to retract from {} are not there", retracted - found, relation.name));
    }
    return {inserted, found};
}

}  // namespace upwell
