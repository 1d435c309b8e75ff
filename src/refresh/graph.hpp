// Refreshes of several views in the order of their dependencies. Private to this folder.
#pragma once

#include "refresh/versions.hpp"
#include "refresh/workshop.hpp"

namespace upwell {

// Refreshes these views and all that they read, those that do not depend on each other in parallel. A failure stops
// only the views that depend on the one that failed. Each result comes after those of the views that it reads.
std::vector<Refreshed> refresh_graph(Workshop& workshop, const Caller& caller, Versions& versions,
                                     const CatalogState& catalog, const std::vector<RefreshRequest>& requests,
                                     const OnRefreshed& report = {});

// Throws the first failure, and Fault::Conflict only if there is no other.
void throw_if_failed(const std::vector<Refreshed>& results);

}  // namespace upwell
