#include "sql/vcluster_statements.hpp"

#include "base/error.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/view_clauses.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

void read_options(TokenCursor cursor, Vcluster& vcluster) {
    constexpr int64_t kMostCount = 1024;
    constexpr int64_t kLeastMemoryBytes = 64 << 20;
    const auto accept = [&](const char* word, const char* other_word) {
        const bool is_next = cursor.accept(word) || cursor.accept(other_word);
        if (is_next) cursor.accept("=");
        return is_next;
    };
    const auto read_limit = [&](const std::function<int64_t()>& read, int64_t least, int64_t most, const char* what) {
        const auto start = cursor.offset();
        if (cursor.accept("DEFAULT")) return int64_t{0};
        if (const auto limit = read(); limit >= least && limit <= most) return limit;
        cursor.fail_at(start, duckdb::ExceptionType::BINDER, fmt::format("expected DEFAULT or {}", what));
    };
    const auto read_count = [&] {
        return read_limit([&] { return cursor.integer(); }, 1, kMostCount, "a number from 1 to 1024");
    };
    const auto read_bytes = [&] { return static_cast<int64_t>(duckdb::DBConfig::ParseMemoryLimit(cursor.string())); };
    for (; !cursor.at_end(); cursor.accept(",")) {
        if (accept("TYPE", "VCLUSTER_TYPE")) {
            vcluster.runs_refreshes = cursor.accept("GENERAL");
            if (!vcluster.runs_refreshes && !cursor.accept("ANALYTICS")) cursor.fail_expecting("GENERAL or ANALYTICS");
        } else if (accept("THREADS", "MAX_THREADS")) {
            vcluster.threads = read_count();
        } else if (accept("CONCURRENCY", "MAX_CONCURRENCY")) {
            vcluster.concurrency = read_count();
        } else if (accept("MEMORY", "MEMORY_LIMIT")) {
            vcluster.memory_bytes = read_limit(read_bytes, kLeastMemoryBytes, INT64_MAX, "a size of at least '64MiB'");
        } else {
            cursor.fail_expecting("TYPE, THREADS, MEMORY or CONCURRENCY");
        }
    }
}

}  // namespace

Result create_vcluster(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("CREATE VCLUSTER");
    const auto if_exists = cursor.accept("IF NOT EXISTS") ? IfExists::Keep : IfExists::Fail;
    Vcluster vcluster{read_vcluster_name(cursor)};
    read_options(cursor, vcluster);
    require_no_transaction(statement.context(), "CREATE VCLUSTER");
    statement.engine.catalog().create_vcluster(vcluster, if_exists);
    return no_result(statement);
}

Result alter_vcluster(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("ALTER VCLUSTER");
    const auto name = read_vcluster_name(cursor);
    cursor.expect("SET");
    require_no_transaction(statement.context(), "ALTER VCLUSTER");
    statement.engine.catalog().update_vcluster(name, [&](Vcluster& vcluster) { read_options(cursor, vcluster); });
    statement.engine.pool(name);
    return no_result(statement);
}

Result drop_vcluster(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("DROP VCLUSTER");
    const auto if_missing = cursor.accept("IF EXISTS") ? IfMissing::Ignore : IfMissing::Fail;
    const auto name = read_vcluster_name(cursor);
    cursor.expect_end();
    require_no_transaction(statement.context(), "DROP VCLUSTER");
    statement.engine.catalog().drop_vcluster(name, if_missing);
    return no_result(statement);
}

Result use_vcluster(Statement& statement) {
    statement.cursor.expect("USE VCLUSTER");
    const auto name = read_vcluster_name(statement.cursor);
    statement.cursor.expect_end();
    require_no_transaction(statement.context(), "USE VCLUSTER");
    StatementNotes::of(statement.context()).next_vcluster = statement.engine.catalog().latest()->vcluster(name).name;
    return no_result(statement);
}

Result show_vclusters(Statement& statement) {
    statement.cursor.expect("SHOW VCLUSTERS");
    statement.cursor.expect_end();
    const auto limit = [](int64_t number) { return number > 0 ? Value::BIGINT(number) : Value(); };
    std::vector<ValueRow> rows;
    const auto state = statement.engine.catalog().latest();
    for (const auto& [name, vcluster] : state->vclusters) {
        rows.push_back({name, vcluster.runs_refreshes ? "GENERAL" : "ANALYTICS", limit(vcluster.threads),
                        limit(vcluster.memory_bytes), limit(vcluster.concurrency)});
    }
    return rows_result(statement,
                       {{"name", LogicalType::VARCHAR},
                        {"type", LogicalType::VARCHAR},
                        {"threads", LogicalType::BIGINT},
                        {"memory_bytes", LogicalType::BIGINT},
                        {"concurrency", LogicalType::BIGINT}},
                       rows);
}

}  // namespace upwell
