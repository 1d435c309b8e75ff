// TSan sees the mutexes of libduckdb but not its atomics. Each function here takes the place of one of the library's,
// calls it, and tells TSan the order that its atomics give. Tasks that may run at once stay unordered.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include <array>
#include <duckdb/execution/executor.hpp>
#include <duckdb/parallel/event.hpp>
#include <duckdb/parallel/executor_task.hpp>
#include <duckdb/parallel/pipeline.hpp>
#include <duckdb/parallel/task_executor.hpp>
#include <mutex>

namespace {

// The library's function of the same name as the caller, with `this` as its first parameter.
template <class Function>
[[gnu::noinline]] Function* original() {
    Dl_info caller{};
    dladdr(__builtin_return_address(0), &caller);
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

template <class Object>
std::recursive_mutex& lock_for(const Object* object) {
    static std::array<std::recursive_mutex, 251> locks;
    return locks.at(reinterpret_cast<uintptr_t>(object) % locks.size());
}

// Also when an exception leaves the scope.
struct AcquireOnExit {
    void* address;
    ~AcquireOnExit() { __tsan_acquire(address); }
};

}  // namespace

namespace duckdb {

// Scheduling a task comes before running it. The library has no header for this class.
struct ConcurrentQueue {
    void Enqueue(ProducerToken& token, shared_ptr<Task> task);
    void EnqueueBulk(ProducerToken& token, vector<shared_ptr<Task>>& tasks);
    bool Dequeue(shared_ptr<Task>& task);
};

void ConcurrentQueue::Enqueue(ProducerToken& token, shared_ptr<Task> task) {
    static auto* const call = original<void(ConcurrentQueue*, ProducerToken&, shared_ptr<Task>)>();
    __tsan_release(task.get());
    call(this, token, std::move(task));
}

void ConcurrentQueue::EnqueueBulk(ProducerToken& token, vector<shared_ptr<Task>>& tasks) {
    static auto* const call = original<void(ConcurrentQueue*, ProducerToken&, vector<shared_ptr<Task>>&)>();
    for (const auto& task : tasks) __tsan_release(task.get());
    call(this, token, tasks);
}

bool ConcurrentQueue::Dequeue(shared_ptr<Task>& task) {
    static auto* const call = original<bool(ConcurrentQueue*, shared_ptr<Task>&)>();
    const bool found = call(this, task);
    if (found) __tsan_acquire(task.get());
    return found;
}

// The tasks of run_tasks() end before it returns.

void TaskExecutor::FinishTask() {
    static auto* const call = original<void(TaskExecutor*)>();
    __tsan_release(this);
    call(this);
}

void TaskExecutor::WorkOnTasks() {
    static auto* const call = original<void(TaskExecutor*)>();
    const AcquireOnExit acquire{this};
    call(this);
}

// The tasks of one step of a query end before the step does, and so before the steps that depend on it start.

void Event::FinishTask() {
    static auto* const call = original<void(Event*)>();
    __tsan_release(this);
    call(this);
}

void Event::Finish() {
    static auto* const call = original<void(Event*)>();
    __tsan_acquire(this);
    call(this);
}

[[gnu::no_sanitize_thread]] void Event::CompleteDependency() {
    static auto* const call = original<void(Event*)>();
    // The last caller starts the step inside the call, too early to acquire. A lock for each query orders them.
    const std::scoped_lock lock(lock_for(&executor));
    call(this);
}

// A scan's state is made before its progress is read.

void Pipeline::ResetSource(bool force) {
    static auto* const call = original<void(Pipeline*, bool)>();
    const std::scoped_lock lock(lock_for(this));
    call(this, force);
}

bool Pipeline::GetProgress(ProgressData& progress) {
    static auto* const call = original<bool(Pipeline*, ProgressData&)>();
    const std::scoped_lock lock(lock_for(this));
    return call(this, progress);
}

// A query's tasks are destroyed before the query ends.

// Under its mangled name, since a destructor of ours would destroy the members again.
void destroy_task(ExecutorTask* task) __asm__("_ZN6duckdb12ExecutorTaskD2Ev");
void destroy_task(ExecutorTask* task) {
    static auto* const call = original<void(ExecutorTask*)>();
    __tsan_release(&task->executor);
    call(task);
}

void Executor::CancelTasks() {
    static auto* const call = original<void(Executor*)>();
    // Otherwise their last owner would free them, in an order that only a reference count gives.
    const auto kept = [&] {
        const std::scoped_lock lock(executor_lock);
        return std::pair(pipelines, events);
    }();
    const AcquireOnExit acquire{this};
    call(this);
}

}  // namespace duckdb
