// Functions that turn values into bytes; see Functions for their meaning.
#pragma once

namespace duckdb {
class ExtensionLoader;
}

namespace upwell {

void register_key_functions(duckdb::ExtensionLoader& loader);

}  // namespace upwell
