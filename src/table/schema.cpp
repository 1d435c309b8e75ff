#include "table/schema.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

std::string identities_inside(const StoredField& field) {
    std::string text;
    for (const auto& part : field.inside) {
        const auto name = part.names && !part.names->empty() ? part.names->front() : "";
        text += fmt::format("({}{})", part.id ? std::to_string(*part.id) : quote_value(name), identities_inside(part));
    }
    return text;
}

}  // namespace

std::string Column::identity() const { return stored ? stored_name() + identities_inside(*stored) : stored_name(); }

duckdb::vector<std::string> column_names(const Schema& schema) {
    duckdb::vector<std::string> names;
    for (const auto& column : schema) names.push_back(column.name);
    return names;
}

duckdb::vector<duckdb::LogicalType> column_types(const Schema& schema) {
    duckdb::vector<duckdb::LogicalType> types;
    for (const auto& column : schema) types.push_back(column.type);
    return types;
}

duckdb::vector<std::string> stored_names(const Schema& schema) {
    duckdb::vector<std::string> names;
    for (const auto& column : schema) names.push_back(column.stored_name());
    return names;
}

Positions every_position(size_t count) {
    Positions positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
}

std::optional<duckdb::idx_t> find_column(const Schema& schema, const std::string& name) {
    const auto found = std::ranges::find_if(
        schema, [&](const Column& column) { return duckdb::StringUtil::CIEquals(column.name, name); });
    return found == schema.end() ? std::nullopt : std::optional(found - schema.begin());
}

Positions existing_columns(const Schema& schema, const std::vector<std::string>& names, std::string_view user) {
    constexpr auto kError = duckdb::ExceptionType::BINDER;
    Positions positions;
    for (const auto& name : names) {
        const auto position = find_column(schema, name);
        if (!position) fail(kError, "{} names {}, which is not one of its columns", user, quote_name(name));
        if (std::ranges::count(positions, *position) > 0) fail(kError, "{} names {} twice", user, quote_name(name));
        positions.push_back(*position);
    }
    return positions;
}

std::vector<std::string> names_at(const Schema& schema, const Positions& positions) {
    std::vector<std::string> names;
    for (const auto position : positions) names.push_back(schema.at(position).name);
    return names;
}

bool keeps_columns(const Schema& before, const Schema& after) {
    return std::ranges::all_of(before, [&](const Column& column) {
        const auto kept = std::ranges::find(after, column.stored_name(), &Column::stored_name);
        return kept != after.end() && kept->type == column.type;
    });
}

TableDefinition TableDefinition::with_columns(const Positions& kept) const {
    const auto moved = [&](const Positions& positions) {
        Positions result;
        for (const auto position : positions) {
            if (const auto at = std::ranges::find(kept, position); at != kept.end())
                result.push_back(at - kept.begin());
        }
        return result;
    };
    const auto is_whole = [&](const Positions& key) { return moved(key).size() == key.size(); };
    TableDefinition result{.partition_columns = moved(partition_columns),
                           .cluster_columns = moved(cluster_columns),
                           .properties = properties,
                           .comment = comment};
    for (const auto position : kept) result.schema.push_back(schema.at(position));
    if (is_whole(primary_key)) result.primary_key = moved(primary_key);
    if (inferred_key && is_whole(*inferred_key)) result.inferred_key = moved(*inferred_key);
    return result;
}

}  // namespace upwell
