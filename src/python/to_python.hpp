// DuckDB values as the Python objects that DuckDB's own client gives. The caller holds the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <duckdb/common/types/data_chunk.hpp>
#include <string>

namespace upwell::python {

// One tuple a row. TIMESTAMPTZ values are given in `time_zone`.
nanobind::list rows_to_python(duckdb::DataChunk& chunk, const std::string& time_zone);

}  // namespace upwell::python
