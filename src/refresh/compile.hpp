// Binding a view's query against pinned versions. Private to this folder.
#pragma once

#include "refresh/job.hpp"
#include "refresh/versions.hpp"

namespace upwell {

// Who compiles, and where.
struct Site {
    Workshop& workshop;
    const Caller& caller;
    Versions& versions;
    Pool& pool;
};

// A streaming table that keeps its rows is given, since its sources may have stored their columns in it.
std::shared_ptr<CompiledView> compile_view(const Site& site, const ObjectName& name, ViewDefinition definition,
                                           const CompiledView::Describe& describe,
                                           const SnapshotPtr& streamed = nullptr);
// Of a view that exists. Columns that its sources have gained are hidden from the query, unless it needs them.
std::shared_ptr<CompiledView> compile_stored_view(const Site& site, const ObjectName& name, const Snapshot& view);
// The same at both moments.
SourceRanges sources_now(const CompiledView& compiled, Versions& versions);
// Whether each name that the query used still means the same.
bool has_same_inputs(const ViewPosition& position, const CatalogState& catalog);

}  // namespace upwell
