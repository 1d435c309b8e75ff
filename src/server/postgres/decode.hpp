// Values in the protocol's formats as the engine's.
#pragma once

#include <duckdb/common/types/value.hpp>
#include <string_view>

#include "server/postgres/types.hpp"

namespace upwell::server::postgres {

// The context gives the time zone. An array of several dimensions becomes a list of lists.
duckdb::Value decode(duckdb::ClientContext& context, std::string_view bytes, const WireType& type, Format format);

// Text such as {a,"b c",NULL}, as a list of text.
duckdb::Value parse_array(std::string_view text);

}  // namespace upwell::server::postgres
