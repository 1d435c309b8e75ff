#include "sql/sources.hpp"

#include <duckdb/main/settings.hpp>

#include "base/error.hpp"
#include "stream/files/functions.hpp"
#include "stream/kafka/function.hpp"

namespace upwell {

void register_sources(duckdb::DatabaseInstance& database, FileStorePtr store,
                      const std::optional<Confinement>& confinement) {
    kafka::register_function(database);
    files::register_functions(
        database, std::move(store), [confinement](duckdb::ClientContext& context, const std::string& location) {
            if (confinement) return confinement->require(location);
            if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context))
                fail(duckdb::ExceptionType::PERMISSION, "reading files is off, as enable_external_access is false");
        });
}

}  // namespace upwell
