// Delta's JSON for a schema.
#pragma once

#include "table/delta/actions.hpp"
#include "table/schema.hpp"

namespace upwell::delta {

Json encode_schema(const Schema& schema);
// Refuses a type that it does not know. Throws the JSON library's errors.
Schema decode_schema(const Json& schema);

}  // namespace upwell::delta
