#include "refresh/partition_set.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"

namespace upwell {

std::optional<std::string> PartitionSet::text_of(const duckdb::Value& value) {
    return value.IsNull() ? std::nullopt : std::optional(value.ToString());
}

bool PartitionSet::contains(const duckdb::Value& value) const {
    return values.contains(text_of(value)) ||
           (range && !value.IsNull() && value >= range->first && value < range->second);
}

std::string PartitionSet::operand(const Column& column) {
    return quote_name(column.name) + (column.type == duckdb::LogicalType::VARCHAR ? " COLLATE \"C\"" : "");
}

std::string PartitionSet::condition(const Column& column) const {
    const auto name = operand(column);
    const auto literal = [&](const std::string& text) {
        // The parser would stop at a NUL.
        const auto sql = duckdb::StringUtil::Replace(quote_value(text), std::string(1, '\0'), "' || chr(0) || '");
        return fmt::format("CAST({} AS {})", sql, column.type.ToString());
    };
    std::vector<std::string> listed;
    std::vector<std::string> tests;
    for (const auto& value : values) {
        if (value) listed.push_back(literal(*value));
        if (!value) tests.push_back(quote_name(column.name) + " IS NULL");
    }
    if (!listed.empty()) tests.push_back(fmt::format("{} IN ({})", name, fmt::join(listed, ", ")));
    if (range) {
        tests.push_back(fmt::format("{0} >= {1} AND {0} < {2}", name, literal(range->first.ToString()),
                                    literal(range->second.ToString())));
    }
    return tests.empty() ? "false" : fmt::format("({})", fmt::join(tests, " OR "));
}

std::string restricted_query(const std::string& query, const Schema& columns, const std::string& condition) {
    return fmt::format("SELECT * FROM ({}\n) AS view_rows ({}) WHERE {}", query, quote_names(column_names(columns)),
                       condition);
}

}  // namespace upwell
