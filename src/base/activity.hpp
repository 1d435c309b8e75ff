#pragma once

#include <atomic>
#include <duckdb/main/client_context.hpp>
#include <mutex>
#include <optional>
#include <vector>

namespace upwell {

// A session's running statement as another thread sees it. One statement may use several DuckDB connections.
// Thread-safe.
class Activity {
public:
    // While one lives, cancel() interrupts its context, and progress() reports the newest one's query.
    class Attachment {
    public:
        Attachment(Activity& activity, duckdb::ClientContext& context);
        ~Attachment();
        Attachment(const Attachment&) = delete;
        Attachment& operator=(const Attachment&) = delete;

    private:
        Activity& activity_;
        duckdb::ClientContext& context_;
    };

    void start() { cancelled_ = false; }
    void cancel();
    // DuckDB forgets an interrupt when its next query starts, so long work calls this between steps.
    void throw_if_cancelled() const;
    // From 0 to 1, if known.
    std::optional<double> progress() const;

private:
    std::atomic<bool> cancelled_ = false;
    mutable std::mutex mutex_;
    std::vector<duckdb::ClientContext*> contexts_;
};

}  // namespace upwell
