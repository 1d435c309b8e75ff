#include "confinement.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.hpp"
#include "harness.hpp"
#include "refresh/definition.hpp"

namespace upwell {
namespace {

class ConfinedStore final : public FileStore {
public:
    explicit ConfinedStore(const std::string& folder) : prefix_(folder + "/") {}

    std::optional<std::string> read(const std::string& path) override { return store_->read(inside(path)); }
    std::unique_ptr<FileSource> open(const std::string& path) override { return store_->open(inside(path)); }
    std::optional<FileStatus> status(const std::string& path) override { return store_->status(inside(path)); }
    std::vector<std::string> list(const std::string& folder) override { return store_->list(inside(folder)); }
    std::unique_ptr<FileWriter> create(const std::string& path) override { return store_->create(inside(path)); }
    bool put_if_absent(const std::string& path, std::string_view content,
                       const std::vector<std::string>& after) override {
        return store_->put_if_absent(inside(path), content, after);
    }
    void replace(const std::string& path, std::string_view content) override { store_->replace(inside(path), content); }
    void append(const std::string& path, std::string_view bytes) override { store_->append(inside(path), bytes); }
    void remove(const std::string& path) override { store_->remove(inside(path)); }
    void remove_folder(const std::string& folder) override { store_->remove_folder(inside(folder)); }

private:
    std::string inside(const std::string& path) const {
        const std::string normal = std::filesystem::path(path.c_str()).lexically_normal();
        if (!normal.starts_with(prefix_)) report_finding("a path leaves the scratch folder: " + path);
        return path;
    }

    std::string prefix_;
    FileStorePtr store_ = local_file_store();
};

}  // namespace

void confine(duckdb::Connection& connection, const std::string& folder) {
    // A refresh sets these on its own connection. None names a file.
    std::string unlocked = "'search_path', 'schema', 'pivot_filter_threshold'";
    for (const auto& [name, value] : QuerySettings::of(*connection.context).options) {
        unlocked += ", " + quote_value(name);
    }
    const auto script = fmt::format(R"(
        SET threads = 1; SET memory_limit = '256MB'; SET max_temp_directory_size = '64MB';
        SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;
        SET allow_persistent_secrets = false; SET home_directory = {0};
        SET allowed_directories = [{0}, 'upwell:///']; SET enable_external_access = false;
        SET allowed_configs = [{1}]; SET lock_configuration = true)",
                                    quote_value(folder), unlocked);
    for (auto& statement : connection.ExtractStatements(script)) {
        const auto result = connection.Query(std::move(statement));
        if (result->HasError()) report_finding("cannot confine DuckDB: " + result->GetError());
    }
}

FileStorePtr confined_store(const std::string& folder) { return std::make_shared<ConfinedStore>(folder); }

}  // namespace upwell
