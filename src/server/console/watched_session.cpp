#include "server/console/watched_session.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/error.hpp"

namespace upwell::server {
namespace {

using duckdb::LogicalTypeId;

constexpr std::chrono::minutes kTimeLimit{30};
constexpr std::chrono::milliseconds kWatchPeriod{50};

Json json_of(const duckdb::Value& value) {
    if (value.IsNull()) return nullptr;
    switch (value.type().id()) {
        case LogicalTypeId::BOOLEAN: return value.GetValue<bool>();
        case LogicalTypeId::BIGINT: return value.GetValue<int64_t>();
        case LogicalTypeId::DOUBLE: return value.GetValue<double>();
        case LogicalTypeId::TIMESTAMP_TZ: return value.GetValueUnsafe<int64_t>() / duckdb::Interval::MICROS_PER_MSEC;
        case LogicalTypeId::LIST: {
            auto items = Json::array();
            for (const auto& item : duckdb::ListValue::GetChildren(value)) items.push_back(json_of(item));
            return items;
        }
        default: return value.ToString();
    }
}

}  // namespace

WatchedSession::WatchedSession(std::shared_ptr<SharedLake> lake, Role role, std::function<bool()> is_unwanted)
    : session_(std::move(lake), role),
      watcher_([this, test = std::move(is_unwanted)](const std::stop_token& stop) { watch(stop, test); }) {}

void WatchedSession::watch(const std::stop_token& stop, const std::function<bool()>& is_unwanted) {
    const auto deadline = std::chrono::steady_clock::now() + kTimeLimit;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, kWatchPeriod, [&] { return stop.stop_requested(); })) {
        if (is_unwanted()) verdict_ = Verdict::Unwanted;
        if (std::chrono::steady_clock::now() > deadline) verdict_ = Verdict::TooOld;
        // Again and again, since a statement that is just starting forgets it.
        if (verdict_ != Verdict::Wanted) session_.cancel();
    }
}

void WatchedSession::throw_if_cancelled() const {
    if (verdict_ == Verdict::Unwanted) throw duckdb::InterruptException();
    if (verdict_ == Verdict::TooOld) {
        fail(duckdb::ExceptionType::EXECUTOR, "the console cancels a request after {} minutes; use `upwell sql`",
             kTimeLimit.count());
    }
}

duckdb::unique_ptr<duckdb::MaterializedQueryResult> WatchedSession::execute(const std::string& statement) {
    throw_if_cancelled();
    try {
        return session_.execute(statement);
    } catch (const std::exception&) {
        throw_if_cancelled();
        throw;
    }
}

Json WatchedSession::records(const std::string& query) {
    const auto result = execute(query);
    auto rows = Json::array();
    for (const auto& chunk : result->Collection().Chunks()) {
        for (size_t row = 0; row < chunk.size(); ++row) {
            auto& record = rows.emplace_back(Json::object());
            for (size_t column = 0; column < chunk.ColumnCount(); ++column)
                record[result->names[column]] = json_of(chunk.GetValue(column, row));
        }
    }
    return rows;
}

}  // namespace upwell::server
