#include "table/properties.hpp"

#include <duckdb/parser/qualified_name.hpp>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "table/change_feed.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

constexpr auto kError = duckdb::ExceptionType::BINDER;
constexpr auto kChangeFeed = "delta.enableChangeDataFeed";
constexpr auto kTransactional = "transactional";
constexpr auto kOptimizeWrite = "delta.autoOptimize.optimizeWrite";
constexpr auto kAutoCompact = "delta.autoOptimize.autoCompact";
constexpr auto kIndexedColumns = "delta.dataSkippingNumIndexedCols";
constexpr auto kDataRetention = "acid.data.retain.hours";
constexpr auto kChangeRetention = "cdc.data.retain.hours";

constexpr int64_t kDefaultRetentionHours = 168;
constexpr int64_t kDefaultIndexedColumns = 32;
// Keeps a span in milliseconds far from overflow.
constexpr int64_t kLargestNumber = 100'000'000;

enum class Form : uint8_t { Flag, Number, MappingMode, Columns };

struct Property {
    std::string_view key;
    Form form;
    int64_t least = 0;
};

constexpr auto kProperties = std::to_array<Property>({
    {kDeletionVectorsProperty, Form::Flag},
    {kChangeFeed, Form::Flag},
    {kColumnMappingProperty, Form::MappingMode},
    {kOptimizeWrite, Form::Flag},
    {kAutoCompact, Form::Flag},
    {kIndexedColumns, Form::Number, -1},
    {kZOrderProperty, Form::Columns},
    {kTransactional, Form::Flag},
    {kDataRetention, Form::Number},
    {kChangeRetention, Form::Number},
    {kLifecycleProperty, Form::Number, 1},
    // MaxCompute needs these to capture changes, which every table here has.
    {"acid.cdc.mode.enable", Form::Flag},
    {"acid.cdc.build.async", Form::Flag},
    {"cdc.insert.into.passthrough.enable", Form::Flag},
});

// Null for a note.
const Property* find_property(const std::string& key) {
    auto lower = StringUtil::Lower(key);
    StringUtil::Trim(lower);
    const auto rating = [&](const Property& known) {
        return StringUtil::SimilarityRating(lower, StringUtil::Lower(std::string(known.key)));
    };
    const auto* nearest = std::ranges::max_element(kProperties, {}, rating);
    if (StringUtil::CIEquals(lower, std::string(nearest->key))) return nearest;
    for (const auto* ours : {"delta.", "upwell.", "acid.", "cdc.", "pipelines.", "transaction", "refresh_"}) {
        if (!lower.starts_with(ours)) continue;
        fail(kError, "the table property {} is unknown; the nearest that Upwell has is '{}'", quote_value(key),
             nearest->key);
    }
    return nullptr;
}

std::optional<bool> flag_of(const std::string& value) {
    if (StringUtil::CIEquals(value, "true")) return true;
    return StringUtil::CIEquals(value, "false") ? std::optional(false) : std::nullopt;
}

std::optional<int64_t> number_of(const std::string& value, const Property& property) {
    const auto number = whole_number(value);
    return number && *number >= property.least && *number <= kLargestNumber ? number : std::nullopt;
}

// With commas between them, and in double quotes if need be.
std::vector<std::string> names_in(const std::string& list) {
    std::vector<std::string> names;
    bool is_quoted = false;
    std::string name;
    for (const char letter : list + ",") {
        if (letter == '"') is_quoted = !is_quoted;
        if (letter != ',' || is_quoted) {
            name += letter;
            continue;
        }
        StringUtil::Trim(name);
        if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) {
            name = StringUtil::Replace(name.substr(1, name.size() - 2), R"("")", R"(")");
        }
        if (!name.empty()) names.push_back(std::exchange(name, {}));
    }
    if (is_quoted) names.push_back(name);
    return names;
}

}  // namespace

TableOptions::TableOptions(const TableDefinition& definition) {
    const auto text = [&](const char* key) {
        const auto found = definition.properties.find(key);
        return found == definition.properties.end() ? std::string() : found->second;
    };
    const auto number = [&](const char* key) {
        return number_of(text(key), *std::ranges::find(kProperties, key, &Property::key));
    };
    deletion_vectors = flag_of(text(kDeletionVectorsProperty));
    change_feed = flag_of(text(kChangeFeed)).value_or(false);
    maps_columns = text(kColumnMappingProperty) == "name";
    transactional = flag_of(text(kTransactional)).value_or(false);
    optimize_write = flag_of(text(kOptimizeWrite)).value_or(false);
    auto_compact = flag_of(text(kAutoCompact)).value_or(true);
    const auto indexed = number(kIndexedColumns).value_or(kDefaultIndexedColumns);
    indexed_columns = indexed < 0 ? definition.schema.size() : indexed;
    const auto data_hours = number(kDataRetention).value_or(kDefaultRetentionHours);
    data_retention_ms = data_hours * kMsPerHour;
    change_retention_ms = number(kChangeRetention).value_or(std::min(data_hours, kDefaultRetentionHours)) * kMsPerHour;
    lifecycle_days = number(kLifecycleProperty);
}

void set_property(TableDefinition& definition, const std::string& key, const std::string& value) {
    const auto* property = find_property(key);
    if (property == nullptr) {
        definition.properties[key] = value;
        return;
    }
    const auto require = [&](bool holds, const std::string& form) {
        if (!holds) fail(kError, "the table property '{}' is {}, not {}", property->key, form, quote_value(value));
    };
    auto settled = StringUtil::Lower(value);
    switch (property->form) {
        case Form::Flag: require(flag_of(value).has_value(), "'true' or 'false'"); break;
        case Form::Number:
            require(number_of(value, *property).has_value(),
                    fmt::format("a whole number from {} to {}", property->least, kLargestNumber));
            break;
        case Form::MappingMode:
            if (TableOptions(definition).maps_columns) require(settled == "name", "'name' for good once it is set");
            require(settled == "name" || settled == "none", "'name' or 'none'");
            break;
        case Form::Columns:
            settled = value;
            definition.cluster_columns =
                existing_columns(definition.schema, names_in(value), fmt::format("the table's '{}'", property->key));
    }
    definition.properties[std::string(property->key)] = settled;
}

bool unset_property(TableDefinition& definition, const std::string& key) {
    // Another engine may have set one that we do not know.
    const auto* property = definition.properties.contains(key) ? nullptr : find_property(key);
    const auto settled = property != nullptr ? std::string(property->key) : key;
    if (!definition.properties.contains(settled)) return false;
    if (settled == kColumnMappingProperty) set_property(definition, settled, "none");
    if (settled == kZOrderProperty) definition.cluster_columns.clear();
    definition.properties.erase(settled);
    return true;
}

void check_properties(const TableDefinition& definition) {
    const TableOptions options(definition);
    if (options.data_retention_ms < options.change_retention_ms) {
        fail(kError, "'{}' would be {}, and it must be at least '{}', which is {}; set both", kDataRetention,
             options.data_retention_ms / kMsPerHour, kChangeRetention, options.change_retention_ms / kMsPerHour);
    }
    if (options.change_feed) with_change_columns(definition.schema);
    const auto& key = definition.primary_key;
    const auto is_in_key = [&](duckdb::idx_t column) { return std::ranges::count(key, column) > 0; };
    if (options.transactional && !key.empty() && !std::ranges::all_of(definition.partition_columns, is_in_key)) {
        fail(kError, "'{}' makes each partition's keys its own, so a partitioned table with a key gets it at CREATE",
             kTransactional);
    }
}

}  // namespace upwell
