#include "sql/engine.hpp"

#include <cstdlib>
#include <duckdb/main/valid_checker.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "refresh/refresher.hpp"
#include "sql/lake/database.hpp"
#include "sql/table_functions.hpp"
#include "sql/view_history.hpp"
#include "table/scan.hpp"
#include "table/sealed_file.hpp"

namespace upwell {
namespace {

duckdb::DuckDB open_database(const std::string& lake, const Host& host, const std::string& spill_folder) {
    duckdb::DBConfig config;
    config.SetOptionByName("autoinstall_known_extensions", false);
    config.SetOptionByName("autoload_known_extensions", false);
    // It would copy into our memory what the operating system caches already.
    config.SetOptionByName("enable_external_file_cache", false);
    // In DuckDB 1.5.1 it loses rows.
    config.options.disabled_optimizers.insert(duckdb::OptimizerType::ROW_GROUP_PRUNER);
    config.options.temporary_directory = spill_folder;
    LakeDatabase::configure(config, host, lake);
    return duckdb::DuckDB(kLakeDatabase, &config);
}

}  // namespace

Engine::SpillFolder::SpillFolder() {
    std::error_code error;
    path_ = std::filesystem::temp_directory_path(error) / "upwell-XXXXXX";
    if (!error && mkdtemp(path_.data()) == nullptr) error.assign(errno, std::generic_category());
    if (error) {
        fail(duckdb::ExceptionType::IO, "cannot create a temporary folder: {}; set TMPDIR to a folder that is writable",
             error.message());
    }
}

Engine::SpillFolder::~SpillFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

Engine::Engine(const std::string& lake, const Host& host)
    : database_(open_database(lake, host, spill_folder_.path())),
      catalog_(LakeDatabase::of(*database_.instance).names()),
      refresher_(std::make_unique<Refresher>(database_, catalog_, LakeDatabase::of(*database_.instance).cache())) {
    register_scan(*database_.instance);
    // The lake stays readable if a user turns external access off.
    database_.instance->config.AddAllowedDirectory(std::string(kSealedFileScheme) + "/");
    register_refresh_history(*database_.instance);
    register_table_functions(*database_.instance);
}

Engine::~Engine() = default;

bool Engine::is_invalidated() { return duckdb::ValidChecker::IsInvalidated(*database_.instance); }

}  // namespace upwell
