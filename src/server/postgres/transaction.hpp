// A client's transaction. The engine's own starts only with the first write, so that a driver that always sends BEGIN
// sees each new commit, holds no old files, and can still run the statements that commit by themselves.
#pragma once

#include <string>
#include <vector>

#include "server/postgres/command.hpp"
#include "server/postgres/settings.hpp"

namespace upwell::server::postgres {

// As ReadyForQuery has it.
enum class Status : char { Idle = 'I', InBlock = 'T', Failed = 'E' };

// Whether more statements follow before the batch ends. A batch is one Query message, or all up to a Sync.
enum class Position : uint8_t { Last, NotLast };

class Transaction {
public:
    // They outlive this. The output gets warnings.
    Transaction(WatchedSession& session, Settings& settings, std::string& output)
        : session_(session), settings_(settings), output_(output) {}

    Status status() const { return status_; }
    void warn(const char* code, const std::string& message);

    // The cursors are at the modes, such as ISOLATION LEVEL SERIALIZABLE.
    void begin(TokenCursor& cursor);
    void set_modes(TokenCursor& cursor, Scope scope);
    // Both leave the status idle, even if they throw. A transaction that has failed is not to be committed.
    void commit();
    void roll_back();

    void save(const std::string& name);
    void release(const std::string& name);
    // Refused if it would undo some writes and keep others.
    void roll_back_to(const std::string& name);

    // Around each statement of the engine. The second is for one that has succeeded.
    void prepare_for(const Command& command, Position position);
    void record(const Command& command);

    // Outside a block, a batch's consecutive writes to one table commit together.
    void end_batch();
    // After any error.
    void fail();

private:
    struct Point {
        std::string name;
        Settings::State settings;
        size_t writes = 0;
        size_t commits = 0;
    };

    Point here(std::string name) const { return {std::move(name), settings_.state(), writes_, commits_}; }
    std::vector<Point>::iterator find_point(const std::string& name);
    bool needs_snapshot() const;
    void commit_engine();
    void abandon_engine();
    void return_to(const Point& point);
    void leave_block();

    WatchedSession& session_;
    Settings& settings_;
    std::string& output_;
    Status status_ = Status::Idle;
    bool is_engine_open_ = false;
    // Of the latest write.
    std::string target_;
    // Counts of statements: those in the engine's transaction, and those that have committed by themselves.
    size_t writes_ = 0;
    size_t commits_ = 0;
    // In a block, its start and then its savepoints.
    std::vector<Point> points_;
};

}  // namespace upwell::server::postgres
