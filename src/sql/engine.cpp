#include "sql/engine.hpp"

#include <cstdlib>
#include <duckdb/main/valid_checker.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "refresh/refresher.hpp"
#include "sql/lake/database.hpp"
#include "sql/rewrite/rewrite.hpp"
#include "sql/settings.hpp"
#include "sql/sources.hpp"
#include "sql/spark_functions.hpp"
#include "sql/table_functions.hpp"
#include "sql/table_stream.hpp"
#include "sql/view_history.hpp"
#include "sql/view_listings.hpp"
#include "stream/functions.hpp"
#include "table/scan.hpp"
#include "table/sealed_file.hpp"

namespace upwell {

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

duckdb::shared_ptr<duckdb::DatabaseInstance> Engine::open(const std::string& lake, const Host& host) {
    duckdb::DBConfig config;
    config.SetOptionByName("autoinstall_known_extensions", false);
    config.SetOptionByName("autoload_known_extensions", false);
    // It would copy into our memory what the operating system caches already.
    config.SetOptionByName("enable_external_file_cache", false);
    // In DuckDB 1.5.1 it loses rows.
    config.options.disabled_optimizers.insert(duckdb::OptimizerType::ROW_GROUP_PRUNER);
    config.options.temporary_directory = fmt::format("{}/{}", spill_folder_.path(), instances_++);
    LakeDatabase::configure(config, [this, lake, host](const auto& instance) {
        if (auto catalog = shared_catalog_.lock()) return catalog;
        auto with_database = host;
        with_database.database = instance;
        auto catalog = std::make_shared<Catalog>(std::move(with_database), lake);
        shared_catalog_ = catalog;
        return catalog;
    });
    const auto database = duckdb::DuckDB(kLakeDatabase, &config).instance;
    Refresher::register_functions(*database);
    register_scan(*database);
    // The lake stays readable if external access is turned off.
    database->config.AddAllowedDirectory(std::string(kSealedFileScheme) + "/");
    register_view_functions(*database);
    register_refresh_history(*database);
    register_table_functions(*database);
    register_sources(*database, host.store, options_.confinement);
    register_table_stream(*database);
    register_stream_functions(*database);
    register_get_setting(*database);
    register_spark_functions(*database);
    register_rewrite(database->config);
    if (options_.extend) options_.extend(*database);
    if (options_.confinement) options_.confinement->apply_to(*database);
    return database;
}

Engine::Engine(const std::string& lake, const Host& host, EngineOptions options)
    : options_(std::move(options)),
      first_(open(lake, host)),
      catalog_(&LakeDatabase::of(*first_).names()),
      pools_([this](const std::string& name) {
          return name == kDefaultVcluster ? first_ : open(catalog_->location(), catalog_->host());
      }),
      refresher_(std::make_unique<Refresher>(pools_, *catalog_)) {}

Engine::~Engine() = default;

bool Engine::is_invalidated() { return duckdb::ValidChecker::IsInvalidated(*first_) || pools_.is_invalidated(); }

SharedLake::SharedLake(const std::string& lake, Host host, EngineOptions options)
    : host_(std::move(host)), options_(std::move(options)), engine_(std::make_shared<Engine>(lake, host_, options_)) {}

std::shared_ptr<Engine> SharedLake::engine() {
    const std::scoped_lock lock(mutex_);
    if (engine_->is_invalidated()) engine_ = std::make_shared<Engine>(engine_->catalog().location(), host_, options_);
    return engine_;
}

}  // namespace upwell
