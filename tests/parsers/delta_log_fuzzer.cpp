// A table's log: its actions, schemas, statistics and states, and what a view records in it.
#include "confinement.hpp"
#include "harness.hpp"
#include "json_mutator.hpp"
#include "refresh/definition.hpp"
#include "table/delta/header.hpp"
#include "table/delta/replay.hpp"

namespace upwell {
namespace {

void read_statistics(const FileSet& set) {
    for (const auto& file : set.files) {
        succeeds([&] { file->parquet()->location(); });
        if (!set.schema.empty()) succeeds([&] { file->parquet()->statistics(set.schema, 0); });
    }
}

void inspect(const delta::Replay& replay, const Snapshot& snapshot) {
    read_statistics(*snapshot.rows);
    for (const auto& [name, state] : snapshot.states) read_statistics(*state);
    succeeds([&] { delta::header_of(snapshot).check_writable(); });
    if (!snapshot.domains.empty()) {
        succeeds([&] { definition_of(snapshot, {}); });
        succeeds([&] { position_of(snapshot, {}); });
    }
    const bool reads_back = succeeds([&] {
        const auto summary = delta::decode_commit(delta::encode_commit(delta::summarize(snapshot)), "summary");
        const auto again = replay.apply(nullptr, snapshot.version, summary, "summary").snapshot;
        require(again->rows->live_rows() == snapshot.rows->live_rows(), "a summary keeps the rows");
    });
    require(reads_back, "a snapshot's summary can be read");
}

void replay_log(std::string_view log) {
    const delta::Replay replay(Host{.store = confined_store(scratch_folder())}, scratch_folder());
    SnapshotPtr snapshot;
    succeeds([&] {
        int64_t version = 0;
        for (const auto& entry : split_entries(log)) {
            snapshot = replay.apply(snapshot, version++, delta::decode_commit(entry, "entry"), "entry").snapshot;
        }
    });
    if (snapshot) inspect(replay, *snapshot);
}

}  // namespace
}  // namespace upwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    upwell::replay_log(upwell::text_of(data, size));
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
    return upwell::mutate_json_lines(data, size, max_size, seed);
}
