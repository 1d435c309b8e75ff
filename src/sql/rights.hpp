// What a server's clients may do. They share one engine, and must not reach the machine behind it.
#pragma once

#include <duckdb/main/database.hpp>
#include <duckdb/parser/sql_statement.hpp>

namespace upwell {

enum class Role : uint8_t {
    // Has the engine to itself, and the files of the process.
    Owner,
    Writer,
    Reader,
};

// The folders and s3:// prefixes that an engine's statements may name.
class Confinement {
public:
    explicit Confinement(const std::vector<std::string>& folders);

    // For good.
    void apply_to(duckdb::DatabaseInstance& database) const;
    // Throws unless the location is inside one of them.
    void require(const std::string& location) const;

private:
    std::vector<std::string> folders_;
};

[[noreturn]] void refuse_reader();
// Throws unless a client in that role may run the statement. A SET becomes one for the session alone.
void admit(duckdb::SQLStatement& statement, Role role, const Confinement& confinement);

}  // namespace upwell
