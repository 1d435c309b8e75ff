#include "table/delta/header.hpp"

#include <duckdb/common/string_util.hpp>
#include <duckdb/common/type_visitor.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/clauses.hpp"
#include "table/delta/schema.hpp"
#include "table/foreign_types.hpp"

namespace upwell::delta {
namespace {

constexpr auto kFormatKey = "upwell.formatVersion";
constexpr auto kPrimaryKeyKey = "upwell.primaryKey";
constexpr auto kInferredKeyKey = "upwell.inferredKey";
// Not Delta's `clustering` feature, which would stop most other engines from writing.
constexpr auto kClusterKey = "upwell.clusterBy";
constexpr auto kMaxIdKey = "delta.columnMapping.maxColumnId";

constexpr int kReaderVersionWithFeatures = 3;
constexpr int kWriterVersionWithFeatures = 7;
constexpr auto kDeletionVectors = "deletionVectors";
constexpr auto kTimestampNtz = "timestampNtz";
constexpr auto kDomainMetadata = "domainMetadata";
constexpr auto kColumnMapping = "columnMapping";
constexpr auto kChangeDataFeed = "changeDataFeed";
// What writer version 2 implies.
constexpr std::array kLegacyFeatures{"appendOnly", "invariants"};

bool is_readable(const std::string& feature) {
    return feature == kDeletionVectors || feature == kTimestampNtz || feature == kColumnMapping;
}

// A variant column is refused by its type.
bool is_only_readable(const std::string& feature) {
    constexpr std::array kFeatures{"typeWidening", "v2Checkpoint", "vacuumProtocolCheck", "variantShredding",
                                   "variantType"};
    return std::ranges::any_of(
        kFeatures, [&](const std::string& name) { return feature == name || feature == name + "-preview"; });
}

bool is_writable(const std::string& feature) {
    return is_readable(feature) || feature == kDomainMetadata || feature == kChangeDataFeed ||
           std::ranges::find(kLegacyFeatures, feature) != kLegacyFeatures.end();
}

[[noreturn]] void refuse(std::string_view verb, const std::string& location, const std::string& cause) {
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "cannot {} the Delta table {}: it uses {}", verb,
         quote_value(location), cause);
}

void require_writer_feature(Protocol& protocol, const std::string& feature) {
    if (protocol.writer_version < kWriterVersionWithFeatures) {
        protocol.writer_features.insert(kLegacyFeatures.begin(), kLegacyFeatures.end());
        protocol.writer_version = kWriterVersionWithFeatures;
    }
    protocol.writer_features.insert(feature);
}

void require_reader_feature(Protocol& protocol, const std::string& feature) {
    require_writer_feature(protocol, feature);
    protocol.reader_version = kReaderVersionWithFeatures;
    protocol.reader_features.insert(feature);
}

std::string property(const Metadata& metadata, const std::string& key) {
    const auto found = metadata.configuration.find(key);
    return found == metadata.configuration.end() ? "" : found->second;
}

void check_readable(const Header& header, Owner owner) {
    const auto& location = header.folder->location;
    const int version = header.protocol.reader_version;
    if (version < 1 || version > kReaderVersionWithFeatures) {
        refuse("read", location, fmt::format("reader version {}", version));
    }
    for (const auto& feature : header.protocol.reader_features) {
        if (!is_readable(feature) && !(owner == Owner::Other && is_only_readable(feature)))
            refuse("read", location, "the feature " + feature);
    }
    if (header.metadata.file_format != "parquet")
        refuse("read", location, "the file format " + header.metadata.file_format);
}

ColumnMapping mapping_of(const Metadata& metadata, const std::string& location, Owner owner) {
    const auto mode = duckdb::StringUtil::Lower(property(metadata, kColumnMappingProperty));
    if (mode.empty() || mode == "none") return ColumnMapping::None;
    if (mode == "name") return ColumnMapping::ByName;
    if (mode != "id" || owner == Owner::Upwell) refuse("read", location, "column mapping by " + mode);
    return ColumnMapping::ById;
}

TableDefinition decode_definition(const Metadata& metadata, const std::string& location, Owner owner) {
    TableDefinition definition{.properties = metadata.configuration, .comment = metadata.description.value_or("")};
    if (const auto format = definition.properties.extract(kFormatKey)) {
        check_format_version(parse_json(format.mapped()), kFormatVersion, location);
    }
    definition.properties.erase(kMaxIdKey);
    auto& schema = definition.schema =
        decode_schema(parse_json(metadata.schema_json), mapping_of(metadata, location, owner));
    if (const auto clash = clashing_names(schema)) refuse("read", location, *clash);
    for (auto& column : schema) {
        if (const auto what = owner == Owner::Upwell ? unreadable_part(column.type) : std::nullopt)
            refuse("read", location, *what);
        if (owner == Owner::Upwell && column.stored)
            refuse("read", location, "other names in its files for the fields of " + quote_name(column.name));
        column.nullable |= owner == Owner::Other;
    }
    const auto user = "the log of " + quote_value(location);
    const auto listed = [&](const char* key) -> std::optional<Positions> {
        const auto names = definition.properties.extract(key);
        if (!names) return std::nullopt;
        return existing_columns(schema, parse_json(names.mapped()), user);
    };
    definition.primary_key = listed(kPrimaryKeyKey).value_or(Positions());
    definition.inferred_key = listed(kInferredKeyKey);
    if (owner == Owner::Other && !definition.primary_key.empty())
        definition.inferred_key = std::exchange(definition.primary_key, {});
    definition.cluster_columns = listed(kClusterKey).value_or(Positions());
    definition.partition_columns = existing_columns(schema, metadata.partition_columns, user);
    return definition;
}

// Gives each column a physical name and an id, and returns the greatest id that the table has ever had.
int64_t map_columns(Schema& schema, const Schema& present, int64_t max_id) {
    for (auto& column : schema) {
        if (column.id != 0) continue;
        const auto earlier = std::ranges::find_if(present, [&](const Column& other) {
            return other.type == column.type &&
                   (column.physical_name.empty() ? other.name == column.name
                                                 : other.stored_name() == column.physical_name);
        });
        if (earlier != present.end())
            std::tie(column.physical_name, column.id) = std::pair(earlier->stored_name(), earlier->id);
        if (column.physical_name.empty()) column.physical_name = "col-" + unique_id();
        if (column.id != 0) continue;
        column.id = static_cast<int32_t>(max_id + 1);
        max_id += count_ids(column.type);
    }
    return max_id;
}

// The property is a second spelling of CLUSTER BY, and follows it.
void settle_z_order(TableDefinition& definition) {
    if (definition.cluster_columns.empty()) definition.properties.erase(kZOrderProperty);
    if (!definition.properties.contains(kZOrderProperty)) return;
    definition.properties[kZOrderProperty] = quote_names(names_at(definition.schema, definition.cluster_columns), ",");
}

}  // namespace

const Header& header_of(const Snapshot& snapshot) { return dynamic_cast<const Header&>(*snapshot.header); }

bool has_later_format(const Metadata& metadata) {
    return whole_number(property(metadata, kFormatKey)) > kFormatVersion;
}

void Header::check_writable() const {
    const auto& location = folder->location;
    if (protocol.writer_version > 2 && protocol.writer_version != kWriterVersionWithFeatures) {
        refuse("write to", location, fmt::format("writer version {}", protocol.writer_version));
    }
    for (const auto& feature : protocol.writer_features) {
        if (!is_writable(feature)) refuse("write to", location, "the feature " + feature);
    }
    if (duckdb::StringUtil::CIEquals(property(metadata, "delta.appendOnly"), "true"))
        refuse("write to", location, "delta.appendOnly");
    if (metadata.schema_json.find(R"("delta.invariants":)") != std::string::npos) {
        refuse("write to", location, "column invariants");
    }
}

void Header::define(TableDefinition new_definition) {
    if (options.maps_columns) new_definition.properties[kColumnMappingProperty] = "name";
    check_definition(new_definition);
    settle_z_order(new_definition);
    options = TableOptions(new_definition);
    auto configuration = new_definition.properties;
    if (options.maps_columns) {
        const auto max_id = whole_number(property(metadata, kMaxIdKey)).value_or(0);
        configuration[kMaxIdKey] = std::to_string(map_columns(new_definition.schema, definition.schema, max_id));
        require_reader_feature(protocol, kColumnMapping);
    }
    definition = std::move(new_definition);

    const auto list = [&](const char* key, const Positions& columns) {
        configuration[key] = Json(names_at(definition.schema, columns)).dump();
    };
    if (!definition.primary_key.empty()) list(kPrimaryKeyKey, definition.primary_key);
    if (definition.inferred_key) list(kInferredKeyKey, *definition.inferred_key);
    if (!definition.cluster_columns.empty()) list(kClusterKey, definition.cluster_columns);
    configuration[kFormatKey] = std::to_string(kFormatVersion);
    metadata.configuration = std::move(configuration);
    metadata.schema_json = encode_schema(definition.schema).dump();
    metadata.partition_columns = names_at(definition.schema, definition.partition_columns);
    metadata.description = definition.comment.empty() ? std::nullopt : std::optional(definition.comment);

    for (const auto& column : definition.schema) {
        if (duckdb::TypeVisitor::Contains(column.type, duckdb::LogicalTypeId::TIMESTAMP)) {
            require_reader_feature(protocol, kTimestampNtz);
        }
    }
    if (options.deletion_vectors == true) enable_deletion_vectors();
    if (options.change_feed) require_writer_feature(protocol, kChangeDataFeed);
}

void Header::enable_deletion_vectors() {
    require_reader_feature(protocol, kDeletionVectors);
    metadata.configuration[kDeletionVectorsProperty] = definition.properties[kDeletionVectorsProperty] = "true";
    options.deletion_vectors = true;
}

void Header::enable_domains() { require_writer_feature(protocol, kDomainMetadata); }

Header new_header(const Host& host, const std::string& location) {
    Header header;
    header.metadata.id = unique_id();
    header.metadata.created_ms = host.clock->now_ms();
    header.folder = std::make_shared<TableFolder>(host, location, header.metadata.id);
    return header;
}

Header decode_header(const Host& host, const std::string& location, Protocol protocol, Metadata metadata, Owner owner) {
    Header header;
    header.revision =
        digest(Json{metadata.id, metadata.schema_json, metadata.partition_columns, metadata.configuration}.dump());
    header.protocol = std::move(protocol);
    header.metadata = std::move(metadata);
    header.folder = std::make_shared<TableFolder>(host, location, header.metadata.id);
    check_readable(header, owner);
    header.definition = decode_definition(header.metadata, location, owner);
    header.options = TableOptions(header.definition);
    return header;
}

}  // namespace upwell::delta
