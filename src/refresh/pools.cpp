#include "refresh/pools.hpp"

#include <fmt/format.h>

#include <duckdb/main/settings.hpp>
#include <duckdb/main/valid_checker.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/buffer_manager.hpp>

namespace upwell {
namespace {

// What has not changed stays as a user may have SET it.
void change_limits(duckdb::DatabaseInstance& database, const Vcluster& before, const Vcluster& after) {
    auto& config = database.config;
    if (after.threads != before.threads) {
        const auto threads =
            after.threads > 0 ? after.threads : duckdb::DBConfig::GetSystemMaxThreads(*config.file_system);
        duckdb::ThreadsSetting::SetGlobal(&database, config, duckdb::Value::UBIGINT(threads));
        duckdb::TaskScheduler::GetScheduler(database).RelaunchThreads();
    }
    if (after.memory_bytes != before.memory_bytes) {
        config.SetDefaultMaxMemory();
        if (after.memory_bytes > 0) config.options.maximum_memory = after.memory_bytes;
        duckdb::BufferManager::GetBufferManager(database).SetMemoryLimit(config.options.maximum_memory);
    }
}

}  // namespace

Slots::Held::Held(Slots& slots, const Activity& activity) : slots_(slots) {
    std::unique_lock lock(slots_.mutex_);
    while (!slots_.freed_.wait_for(lock, std::chrono::milliseconds(20), [&] { return slots_.taken_ < slots_.count_; }))
        activity.throw_if_cancelled();
    ++slots_.taken_;
}

Slots::Held::~Held() {
    const std::scoped_lock lock(slots_.mutex_);
    --slots_.taken_;
    slots_.freed_.notify_one();
}

void Slots::resize(size_t count) {
    const std::scoped_lock lock(mutex_);
    count_ = count;
}

Pool& Pools::of(const Vcluster& vcluster) {
    const std::scoped_lock lock(mutex_);
    auto& [pool, applied] = pools_[vcluster.name];
    if (!pool.database) pool.database = open_(vcluster.name);
    change_limits(*pool.database, applied, vcluster);
    applied = vcluster;
    pool.refreshes.resize(vcluster.most_refreshes());
    pool.queries.resize(vcluster.concurrency > 0 ? vcluster.concurrency : SIZE_MAX);
    return pool;
}

bool Pools::is_invalidated() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(pools_, [](const auto& entry) {
        const auto& database = entry.second.first.database;
        return database && duckdb::ValidChecker::IsInvalidated(*database);
    });
}

}  // namespace upwell
