// Tells at once of commits to tables on this machine, whoever makes them.
#pragma once

#include <map>
#include <set>

#include "catalog/catalog.hpp"

namespace upwell::server {

// It may miss a commit, as on a network's file system, so its user also looks now and then. For one thread, except
// wake().
class CommitWatch {
public:
    // What wait() calls the catalog.
    static constexpr auto kCatalog = "_catalog";

    explicit CommitWatch(const Catalog& catalog);
    ~CommitWatch();
    CommitWatch(const CommitWatch&) = delete;
    CommitWatch& operator=(const CommitWatch&) = delete;

    // False if the table cannot be watched. It may be called again, for a table that has been made anew.
    bool add(const CatalogObject& table);
    void remove(const std::string& folder);

    // The catalog's folders of the tables that may have changed. Empty after a timeout or wake().
    std::set<std::string> wait(int64_t timeout_ms);
    void wake() const;

private:
    bool add(const std::string& folder, const std::string& path);

    std::string lake_;
    int events_;
    int wakes_;
    // Several names may have one table.
    std::map<int, std::set<std::string>> folders_;
};

}  // namespace upwell::server
