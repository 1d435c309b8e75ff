#include "refresh/workshop.hpp"

namespace upwell {

Workshop::Workshop(duckdb::DuckDB& database, Catalog& catalog, Cache& cache)
    : database_(database), catalog_(catalog), cache_(cache) {}

Worker& Workshop::worker_for(const QuerySettings& settings) {
    const auto script = settings.script();
    return workers_.try_emplace(script, database_, script).first->second;
}

Workshop::KnownView& Workshop::known(const CatalogObject& view) {
    if (const auto found = views_.find(view.folder); found != views_.end()) return found->second;
    // Views that were dropped or replaced are forgotten once they are many.
    const auto catalog = catalog_.latest();
    if (views_.size() > 2 * catalog->objects.size()) {
        std::set<std::string> folders;
        for (const auto& [key, object] : catalog->objects) folders.insert(object->folder);
        std::erase_if(views_, [&](const auto& entry) { return !folders.contains(entry.first); });
    }
    return views_[view.folder] = {catalog_.table(view)};
}

}  // namespace upwell
