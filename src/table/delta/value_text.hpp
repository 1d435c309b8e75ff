// Values as text, where statistics and partitions spell them alike.
#pragma once

#include <duckdb/common/types/value.hpp>

namespace upwell::delta {

std::string decimal_text(const duckdb::Value& value);
bool has_four_digit_year(duckdb::date_t date);
// With all six digits of the fraction, and no zone.
std::string timestamp_text(duckdb::timestamp_t time, char after_date);

}  // namespace upwell::delta
