// The engine's values in the protocol's formats.
#pragma once

#include <duckdb/common/types/vector.hpp>
#include <functional>
#include <string>

#include "server/postgres/types.hpp"

namespace upwell::server::postgres {

// Appends the value of a row after its length, or the length -1 for NULL.
using Encoder = std::function<void(std::string& output, size_t row)>;

// It shares the vector's memory. The context gives the time zone.
Encoder make_encoder(duckdb::ClientContext& context, duckdb::Vector& values, size_t count, const WireType& type,
                     Format format);

}  // namespace upwell::server::postgres
