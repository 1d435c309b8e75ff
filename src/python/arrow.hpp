// Exchange with Python through Arrow's C stream interface. The caller holds the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <duckdb/main/connection.hpp>

namespace upwell::python {

// An "arrow_array_stream" capsule that owns the result. Its client context must outlive the stream.
nanobind::capsule export_arrow(duckdb::unique_ptr<duckdb::QueryResult> result);

// Creates or replaces a temporary view over `table`, whose __arrow_c_stream__ must give all its rows at every call.
void create_arrow_view(duckdb::Connection& connection, const std::string& name, nanobind::object table);

}  // namespace upwell::python
