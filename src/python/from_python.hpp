#pragma once

#include <nanobind/nanobind.h>

#include <duckdb/common/types/value.hpp>

namespace upwell::python {

// A statement's parameter. Throws if the object has no SQL counterpart. The caller holds the GIL.
duckdb::Value value_from_python(nanobind::handle object);

}  // namespace upwell::python
