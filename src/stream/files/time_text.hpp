// Dates and times as people write them.
#pragma once

#include "stream/files/options.hpp"

namespace upwell::files {

struct TimeText {
    // In UTC, and says so, if the text had an offset.
    std::string iso;
    bool is_midnight = false;
    // It ends in one such as Europe/Paris.
    bool names_zone = false;
};

// By the given patterns, that of the type first, or else in a spelling that can mean only one day. So 06/01/2024 needs
// a pattern.
std::optional<TimeText> read_time(std::string_view text, duckdb::LogicalTypeId type, const Spelling& spelling);

}  // namespace upwell::files
