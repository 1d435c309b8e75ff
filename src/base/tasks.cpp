#include "base/tasks.hpp"

#include <duckdb/parallel/task_executor.hpp>
#include <duckdb/parallel/task_scheduler.hpp>

namespace upwell {
namespace {

class NumberedTask final : public duckdb::BaseExecutorTask {
public:
    NumberedTask(duckdb::TaskExecutor& owner, const std::function<void(size_t)>& task, size_t number)
        : BaseExecutorTask(owner), task_(task), number_(number) {}

    void ExecuteTask() override { task_(number_); }

private:
    const std::function<void(size_t)>& task_;
    size_t number_;
};

}  // namespace

void run_tasks(duckdb::ClientContext& context, size_t count, const std::function<void(size_t)>& task) {
    if (count == 1) task(0);
    if (count <= 1) return;
    duckdb::TaskExecutor executor(duckdb::TaskScheduler::GetScheduler(context));
    for (size_t number = 0; number < count; ++number) {
        executor.ScheduleTask(duckdb::make_uniq<NumberedTask>(executor, task, number));
    }
    executor.WorkOnTasks();
}

void attempt(const std::function<void()>& work) noexcept {
    try {
        work();
    } catch (const std::exception&) {
        return;
    }
}

}  // namespace upwell
