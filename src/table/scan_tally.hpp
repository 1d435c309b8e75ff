#pragma once

#include <atomic>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_context_state.hpp>

namespace upwell {

// The live rows of the files that a connection's scans have not skipped.
struct ScanTally final : duckdb::ClientContextState {
    static ScanTally& of(duckdb::ClientContext& context) {
        return *context.registered_state->GetOrCreate<ScanTally>("upwell_scan_tally");
    }

    std::atomic<uint64_t> rows = 0;
};

}  // namespace upwell
