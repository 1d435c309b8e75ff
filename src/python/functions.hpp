#pragma once

#include <nanobind/nanobind.h>

#include <duckdb/main/connection.hpp>

namespace upwell::python {

enum class Results : uint8_t { Repeatable, Varying };

// A scalar function of the connection's engine. `call` gets Arrow's two capsules of a record batch of arguments,
// and returns those of a record batch of one column. The caller holds the GIL.
void create_function(duckdb::Connection& connection, const std::string& name, nanobind::object call,
                     const std::vector<std::string>& parameter_types, const std::string& return_type, Results results);

}  // namespace upwell::python
