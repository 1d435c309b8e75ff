#include "table/delta/header.hpp"

#include <duckdb/common/string_util.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/delta/schema.hpp"

namespace upwell::delta {
namespace {

// Covers everything that we add to Delta: these keys, column defaults, file positions and states.
constexpr int kFormatVersion = 1;
constexpr auto kFormatKey = "upwell.formatVersion";
constexpr auto kPrimaryKeyKey = "upwell.primaryKey";

constexpr int kReaderVersionWithFeatures = 3;
constexpr int kWriterVersionWithFeatures = 7;
constexpr auto kDeletionVectors = "deletionVectors";
constexpr auto kTimestampNtz = "timestampNtz";
constexpr auto kDomainMetadata = "domainMetadata";
// What writer version 2 implies.
constexpr std::array kLegacyFeatures{"appendOnly", "invariants"};

bool is_readable(const std::string& feature) { return feature == kDeletionVectors || feature == kTimestampNtz; }

bool is_writable(const std::string& feature) {
    return is_readable(feature) || feature == kDomainMetadata ||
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

bool property_is(const Metadata& metadata, const std::string& key, const std::string& value) {
    const auto found = metadata.configuration.find(key);
    return found != metadata.configuration.end() && duckdb::StringUtil::CIEquals(found->second, value);
}

void check_readable(const Header& header) {
    const auto& location = header.folder->location;
    const int version = header.protocol.reader_version;
    if (version != 1 && version != kReaderVersionWithFeatures) {
        refuse("read", location, fmt::format("reader version {}", version));
    }
    for (const auto& feature : header.protocol.reader_features) {
        if (!is_readable(feature)) refuse("read", location, "the feature " + feature);
    }
    if (!header.metadata.partition_columns.empty()) refuse("read", location, "partition columns");
}

TableDefinition decode_definition(const Metadata& metadata, const std::string& location) {
    TableDefinition definition{.properties = metadata.configuration};
    if (const auto format = definition.properties.extract(kFormatKey)) {
        check_format_version(Json::parse(format.mapped()), kFormatVersion, location);
    }
    definition.schema = decode_schema(Json::parse(metadata.schema_json));
    if (const auto key = definition.properties.extract(kPrimaryKeyKey)) {
        for (const auto& name : Json::parse(key.mapped())) {
            const auto column = std::ranges::find(definition.schema, name.get<std::string>(), &Column::name);
            if (column == definition.schema.end()) refuse("read", location, "a primary key on a column that it lacks");
            definition.primary_key.push_back(column - definition.schema.begin());
        }
    }
    return definition;
}

}  // namespace

bool Header::allows_deletion_vectors() const { return !property_is(metadata, kDeletionVectorsProperty, "false"); }

void Header::check_writable() const {
    const auto& location = folder->location;
    if (protocol.writer_version > 2 && protocol.writer_version != kWriterVersionWithFeatures) {
        refuse("write to", location, fmt::format("writer version {}", protocol.writer_version));
    }
    for (const auto& feature : protocol.writer_features) {
        if (!is_writable(feature)) refuse("write to", location, "the feature " + feature);
    }
    if (property_is(metadata, "delta.appendOnly", "true")) refuse("write to", location, "delta.appendOnly");
    if (metadata.schema_json.find(R"("delta.invariants":)") != std::string::npos) {
        refuse("write to", location, "column invariants");
    }
}

void Header::define(TableDefinition new_definition) {
    definition = std::move(new_definition);
    metadata.schema_json = encode_schema(definition.schema).dump();
    metadata.configuration = definition.properties;
    metadata.configuration[kFormatKey] = std::to_string(kFormatVersion);
    Json key;
    for (const auto column : definition.primary_key) key.push_back(definition.schema.at(column).name);
    if (!key.empty()) metadata.configuration[kPrimaryKeyKey] = key.dump();
    for (const auto& column : definition.schema) {
        if (duckdb::TypeVisitor::Contains(column.type, duckdb::LogicalTypeId::TIMESTAMP)) {
            require_reader_feature(protocol, kTimestampNtz);
        }
    }
    if (property_is(metadata, kDeletionVectorsProperty, "true")) enable_deletion_vectors();
}

void Header::enable_deletion_vectors() {
    require_reader_feature(protocol, kDeletionVectors);
    metadata.configuration[kDeletionVectorsProperty] = definition.properties[kDeletionVectorsProperty] = "true";
}

void Header::enable_domains() { require_writer_feature(protocol, kDomainMetadata); }

Header new_header(const Host& host, const std::string& location) {
    Header header;
    header.metadata.id = unique_id();
    header.metadata.created_ms = host.clock->now_ms();
    header.folder = std::make_shared<TableFolder>(host, location, header.metadata.id);
    return header;
}

Header decode_header(const Host& host, const std::string& location, Protocol protocol, Metadata metadata) {
    Header header{std::move(protocol), std::move(metadata)};
    header.folder = std::make_shared<TableFolder>(host, location, header.metadata.id);
    check_readable(header);
    header.definition = decode_definition(header.metadata, location);
    return header;
}

}  // namespace upwell::delta
