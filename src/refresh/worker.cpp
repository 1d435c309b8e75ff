#include "refresh/worker.hpp"

#include <duckdb/transaction/meta_transaction.hpp>

#include "base/tasks.hpp"
#include "catalog/pins.hpp"

namespace upwell {

Worker::Worker(Pool& pool, std::string settings_script)
    : pool_(pool), connection_(*pool.database), settings_(std::move(settings_script)) {
    // Past its threshold, DuckDB binds a PIVOT to an operator of its own instead of to plain aggregates.
    for (auto& statement : connection_.ExtractStatements(settings_ + "SET SESSION pivot_filter_threshold = 1000000")) {
        const auto result = connection_.Query(std::move(statement));
        if (result->HasError()) result->ThrowError();
    }
}

Worker::Shift::Shift(Worker& worker, const Caller& caller, int64_t now_micros)
    : context_(worker.context()), attachment_(caller.activity, context_) {
    context_.ClearInterrupt();
    caller.activity.throw_if_cancelled();
    context_.transaction.SetAutoCommit(false);
    // What now() returns.
    context_.ActiveTransaction().start_timestamp = duckdb::timestamp_t(now_micros);
    Pins::of(context_).forget_uses();
}

Worker::Shift::~Shift() {
    attempt([&] {
        Pins::of(context_).unpin_all();
        Pins::of(context_).forget_uses();
        context_.transaction.Rollback(nullptr);
    });
}

}  // namespace upwell
