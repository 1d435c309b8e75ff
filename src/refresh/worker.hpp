// The connections on which views' queries are bound and run. Private to this folder.
#pragma once

#include <duckdb/main/connection.hpp>

#include "refresh/definition.hpp"
#include "refresh/refresher.hpp"

namespace upwell {

// A connection that has a view's settings, whatever those of the user who refreshes it.
class Worker {
public:
    Worker(Pool& pool, std::string settings_script);

    Pool& pool() const { return pool_; }
    duckdb::ClientContext& context() const { return *connection_.context; }
    const std::string& settings() const { return settings_; }

    // One transaction, whose queries the caller can cancel and see the progress of. After an error, start another.
    class Shift {
    public:
        Shift(Worker& worker, const Caller& caller, int64_t now_micros);
        ~Shift();
        Shift(const Shift&) = delete;
        Shift& operator=(const Shift&) = delete;

    private:
        duckdb::ClientContext& context_;
        Activity::Attachment attachment_;
    };

private:
    Pool& pool_;
    duckdb::Connection connection_;
    std::string settings_;
};

}  // namespace upwell
