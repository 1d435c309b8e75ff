// Values from their text. DuckDB's casts do the work, but one that would round, cut or guess is a misfit.
#pragma once

#include <duckdb/common/types/vector.hpp>
#include <functional>

#include "stream/files/options.hpp"

namespace upwell::files {

// The narrowest type that holds it as it is written. SQLNULL if it is blank.
duckdb::LogicalTypeId type_of_text(std::string_view text, const Spelling& spelling);

// Some values of one column, each NULL until it is set.
class TextValues {
public:
    explicit TextValues(duckdb::idx_t capacity);

    void set(duckdb::idx_t index, std::string_view text);

    using OnMisfit = std::function<void(duckdb::idx_t index, std::string_view text, std::string_view complaint)>;
    // Leaves the result flat, with NULL for each misfit.
    void convert(duckdb::ClientContext& context, const Spelling& spelling, duckdb::idx_t count, duckdb::Vector& result,
                 const OnMisfit& on_misfit);

private:
    duckdb::Vector texts_;
};

struct Converted {
    duckdb::Value value;
    // Empty unless it is a misfit.
    std::string complaint;
};
Converted convert_text(duckdb::ClientContext& context, const Spelling& spelling, std::string_view text,
                       const duckdb::LogicalType& type);

std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);
inline std::string_view trim(std::string_view text) { return trim_start(trim_end(text)); }

}  // namespace upwell::files
