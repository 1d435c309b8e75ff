#include "catalog/new_table.hpp"

#include <duckdb/common/error_data.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

constexpr size_t kIdLength = 12;

}  // namespace

NewTable::NewTable(duckdb::ClientContext& context, Catalog& catalog, CatalogObject object, TableDefinition definition)
    : catalog_(catalog), object_(std::move(object)) {
    object_.folder = new_table_folder(object_.name);
    table_ = catalog_.table(object_);
    write_ = std::make_unique<TableWrite>(context, table_, nullptr, std::move(definition));
}

NewTable::~NewTable() {
    write_.reset();
    if (!may_be_named_) attempt([&] { catalog_.host().store->remove_folder(table_->location()); });
}

SnapshotPtr NewTable::publish(const std::string& operation, IfExists if_exists) {
    auto snapshot = write_->commit(operation);
    try {
        may_be_named_ = catalog_.create(object_, if_exists);
    } catch (const std::exception& error) {
        // Any other error leaves the outcome unknown.
        may_be_named_ = duckdb::ErrorData(error).Type() != duckdb::ExceptionType::CATALOG;
        throw;
    }
    return may_be_named_ ? snapshot : nullptr;
}

std::string new_table_folder(const ObjectName& name) {
    const auto id = unique_id();
    return fmt::format("{}/{}-{}", path_safe(name.schema), path_safe(name.name), id.substr(id.size() - kIdLength));
}

bool is_table_folder(const std::string& folder) {
    const auto slash = folder.find('/');
    const auto dash = folder.find('-');
    if (slash == std::string::npos || dash == std::string::npos || dash < slash) return false;
    const auto is_safe = [](const std::string& part) {
        return !part.empty() && std::ranges::all_of(part, [](char letter) {
            return duckdb::StringUtil::CharacterIsAlphaNumeric(letter) || letter == '_';
        });
    };
    const auto id = folder.substr(dash + 1);
    return is_safe(folder.substr(0, slash)) && is_safe(folder.substr(slash + 1, dash - slash - 1)) &&
           id.size() == kIdLength && std::ranges::all_of(id, duckdb::StringUtil::CharacterIsHex);
}

}  // namespace upwell
