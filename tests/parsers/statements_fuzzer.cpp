// A script, through Session::execute on a small lake.
#include <condition_variable>
#include <duckdb/common/string_util.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/valid_checker.hpp>
#include <filesystem>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "confinement.hpp"
#include "harness.hpp"
#include "sql/session.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

// Names that the SQL scripts seldom create, but that the dictionary has.
constexpr auto kFixture = R"(
    CREATE TABLE ft (k INT PRIMARY KEY, g STRING, n DOUBLE);
    INSERT INTO ft VALUES (1, 'a', 1.5), (2, 'a', NULL), (3, NULL, 0);
    CREATE MATERIALIZED VIEW fv AS SELECT g, sum(n) AS n FROM ft GROUP BY g;
    DELETE FROM ft WHERE k = 1;)";

// Cancels again and again once its time is up. A statement that still runs is a hang, which libFuzzer reports.
std::jthread cancel_soon(std::function<void()> cancel) {
    return std::jthread([cancel = std::move(cancel)](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kPatience(500);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        while (!never.wait_for(lock, stop, kPatience, [&] { return stop.stop_requested(); })) cancel();
    });
}

// Then the error is DuckDB's own.
bool breaks_plain_duckdb(const std::string& script, const std::string& folder) {
    duckdb::DuckDB database;
    duckdb::Connection connection(database);
    confine(connection, folder);
    const auto watchdog = cancel_soon([&] { connection.Interrupt(); });
    for (const auto& sql : split_statements(StringUtil::Replace(kFixture + script, "MATERIALIZED VIEW", "TABLE"))) {
        const auto result = connection.Query(sql);
        if (result->HasError() && result->GetErrorType() == duckdb::ExceptionType::INTERNAL) return true;
    }
    return false;
}

// A refresh that meets a defect recomputes, and only says so.
void require_no_defect(duckdb::MaterializedQueryResult& result) {
    if (result.statement_type != duckdb::StatementType::EXTENSION_STATEMENT) return;
    const size_t column = std::ranges::find(result.names, "reason_code") - result.names.begin();
    for (size_t row = 0; column < result.names.size() && row < result.RowCount(); ++row) {
        if (result.GetValue(column, row).ToString() == "DEFECT") report_finding(result.ToString());
    }
}

class ScratchLake {
public:
    ScratchLake() {
        setenv("UPWELL_CACHE_DIR", (scratch_folder() + "/cache").c_str(), /*replace=*/1);
        const auto original = empty_folder("original");
        Session session(original);
        for (const auto& sql : split_statements(kFixture)) session.execute(sql);
        require_confinement();
    }

    // Every script starts from the same lake. Opening one is slow, so it stays for as long as nothing changes it.
    void run(const std::string& input) {
        if (!session_) open();
        const auto script = StringUtil::Replace(input, "${TMP}", folder_);
        if (execute(script) == Effect::Possible) session_.reset();
    }

private:
    enum class Effect : uint8_t { None, Possible };

    void open() {
        empty_folder("cache");
        folder_ = empty_folder("inside");
        std::filesystem::copy(scratch_folder() + "/original", folder_ + "/lake",
                              std::filesystem::copy_options::recursive);
        session_ = std::make_unique<Session>(folder_ + "/lake", Host{.store = confined_store(folder_)});
        confine(session_->connection(), folder_);
    }

    void require_confinement() {
        open();
        write_file(scratch_folder() + "/outside.csv", "1\n");
        for (const auto& path : {scratch_folder() + "/outside.csv", folder_ + "/../outside.csv"}) {
            for (const auto& sql :
                 {"FROM read_csv(" + quote_value(path) + ")", "COPY ft TO " + quote_value(path),
                  std::string("SET enable_external_access = true"), std::string("SET lock_configuration = false")}) {
                require(!succeeds([&] { session_->execute(sql); }), "this must be refused: " + sql);
            }
        }
        require(succeeds([&] { session_->execute("REFRESH MATERIALIZED VIEW fv"); }), "a confined lake can refresh");
        session_.reset();
    }

    Effect execute(const std::string& script) {
        const auto database = session_->connection().context->db;
        const auto watchdog = cancel_soon([&] { session_->cancel(); });
        auto effect = Effect::None;
        for (const auto& sql : split_statements(script)) {
            try {
                const auto result = session_->execute(sql);
                require_no_defect(*result);
                if (result->statement_type != duckdb::StatementType::SELECT_STATEMENT) effect = Effect::Possible;
            } catch (const std::exception& error) {
                if (!is_clean(error) && !breaks_plain_duckdb(script, folder_)) report_finding(error.what());
            }
            // The session would go on with a new database, which is not confined.
            if (duckdb::ValidChecker::IsInvalidated(*database)) return Effect::Possible;
        }
        return effect;
    }

    std::string folder_;
    std::unique_ptr<Session> session_;
};

}  // namespace
}  // namespace upwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    // Never destroyed: at exit, its database would outlive the statics that it uses.
    static auto* const lake = new upwell::ScratchLake;
    lake->run(upwell::text_of(data, size));
    return 0;
}
