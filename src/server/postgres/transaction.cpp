#include "server/postgres/transaction.hpp"

#include <algorithm>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/valid_checker.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/tasks.hpp"

namespace upwell::server::postgres {
namespace {

constexpr size_t kMaxSavepoints = 10'000;

std::string read_isolation(TokenCursor& cursor) {
    for (const auto* level : {"serializable", "repeatable read", "read committed", "read uncommitted"}) {
        if (cursor.accept(level)) return level;
    }
    cursor.fail_expecting("an isolation level");
}

// By the names of their settings.
SettingValues read_modes(TokenCursor& cursor) {
    SettingValues modes;
    while (!cursor.at_end()) {
        if (cursor.accept("ISOLATION LEVEL")) {
            modes["transaction_isolation"] = read_isolation(cursor);
        } else if (cursor.accept("READ ONLY")) {
            modes["transaction_read_only"] = "on";
        } else if (cursor.accept("READ WRITE")) {
            modes["transaction_read_only"] = "off";
        } else if (!cursor.accept("DEFERRABLE") && !cursor.accept("NOT DEFERRABLE")) {
            cursor.fail_expecting("ISOLATION LEVEL, READ ONLY or READ WRITE");
        }
        cursor.accept(",");
    }
    return modes;
}

}  // namespace

void Transaction::warn(const char* code, const std::string& message) {
    write_error(output_, {Severity::Warning, code, message});
}

void Transaction::begin(TokenCursor& cursor) {
    auto modes = read_modes(cursor);
    if (status_ != Status::Idle)
        return warn(sqlstate::kActiveTransaction, "there is already a transaction in progress");
    points_ = {{.settings = settings_.state(), .commits = commits_}};
    status_ = Status::InBlock;
    // So that a change of the defaults leaves this one alone.
    for (const auto* name : {"transaction_isolation", "transaction_read_only"})
        modes.emplace(name, settings_.get(name));
    auto state = settings_.state();
    state.transaction = std::move(modes);
    settings_.restore(std::move(state));
}

void Transaction::set_modes(TokenCursor& cursor, Scope scope) {
    for (const auto& [name, value] : read_modes(cursor))
        settings_.set(scope == Scope::Session ? "default_" + name : name, value, scope);
}

bool Transaction::needs_snapshot() const {
    return status_ != Status::Idle && !settings_.get("transaction_isolation").starts_with("read ");
}

void Transaction::commit_engine() {
    if (is_engine_open_) session_->execute("COMMIT");
    is_engine_open_ = false;
    writes_ = 0;
}

void Transaction::abandon_engine() {
    writes_ = 0;
    if (!std::exchange(is_engine_open_, false)) return;
    // Not as a statement, which could be cancelled or kept waiting.
    attempt([&] {
        auto& transaction = session_.context().transaction;
        if (transaction.HasActiveTransaction()) transaction.Rollback(nullptr);
    });
}

void Transaction::leave_block() {
    if (std::exchange(status_, Status::Idle) == Status::Idle)
        warn(sqlstate::kNoTransaction, "there is no transaction in progress");
    points_.clear();
}

void Transaction::return_to(const Point& point) {
    if (commits_ > point.commits)
        warn(sqlstate::kWarning, "statements that commit by themselves, such as CREATE and REFRESH, were not undone");
    commits_ = point.commits;
    settings_.restore(point.settings);
}

void Transaction::commit() {
    try {
        commit_engine();
    } catch (...) {
        roll_back();
        throw;
    }
    leave_block();
    settings_.restore({settings_.state().session});
}

void Transaction::roll_back() {
    abandon_engine();
    const auto start = points_.empty() ? here("") : points_.front();
    leave_block();
    return_to(start);
}

void Transaction::save(const std::string& name) {
    if (status_ == Status::Idle) refuse(sqlstate::kNoTransaction, "SAVEPOINT can only be used in a transaction");
    if (points_.size() > kMaxSavepoints)
        refuse(sqlstate::kLimitExceeded, "a transaction can have {} savepoints", kMaxSavepoints);
    points_.push_back(here(name));
}

std::vector<Transaction::Point>::iterator Transaction::find_point(const std::string& name) {
    if (status_ == Status::Idle) refuse(sqlstate::kNoTransaction, "there are no savepoints outside a transaction");
    const auto found = std::ranges::find(points_.rbegin(), points_.rend(), name, &Point::name);
    if (found == points_.rend()) refuse(sqlstate::kNoSuchSavepoint, "savepoint \"{}\" does not exist", name);
    return std::prev(found.base());
}

void Transaction::release(const std::string& name) { points_.erase(find_point(name), points_.end()); }

void Transaction::roll_back_to(const std::string& name) {
    const auto point = find_point(name);
    auto& engine = session_.context().transaction;
    const bool is_usable = !is_engine_open_ || (engine.HasActiveTransaction() &&
                                                !duckdb::ValidChecker::IsInvalidated(engine.ActiveTransaction()));
    if (!is_usable || writes_ != point->writes) {
        if (point->writes > 0 || needs_snapshot()) {
            refuse(sqlstate::kNotSupported, "cannot undo only what came after savepoint \"{}\"; ROLLBACK undoes it all",
                   name);
        }
        abandon_engine();
    }
    points_.erase(std::next(point), points_.end());
    status_ = Status::InBlock;
    return_to(points_.back());
}

void Transaction::prepare_for(const Command& command, Position position) {
    const bool writes = command.kind == Kind::Write;
    const bool commits = command.kind == Kind::SelfCommitting;
    if ((writes || commits) && settings_.get("transaction_read_only") == "on")
        refuse(sqlstate::kReadOnlyTransaction, "cannot execute {} in a read-only transaction", command.tag);
    if (status_ == Status::Idle && (commits || (writes && command.target != target_))) commit_engine();
    if (writes) target_ = command.target;
    const bool needs_engine =
        writes ? status_ != Status::Idle || position == Position::NotLast : !commits && needs_snapshot();
    if (!needs_engine || is_engine_open_) return;
    is_engine_open_ = true;
    session_->execute("BEGIN");
}

void Transaction::record(const Command& command) {
    if (command.kind == Kind::Write && is_engine_open_) ++writes_;
    if (command.kind == Kind::SelfCommitting && !is_engine_open_) ++commits_;
}

void Transaction::end_batch() {
    if (status_ != Status::Idle) return;
    commit_engine();
    if (!settings_.state().transaction.empty()) settings_.restore({settings_.state().session});
}

void Transaction::fail() {
    if (status_ == Status::Idle) return abandon_engine();
    status_ = Status::Failed;
}

}  // namespace upwell::server::postgres
