#include "table/delta/checkpoint.hpp"

#include <duckdb/main/connection.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "table/file_reader.hpp"
#include "table/parquet_output.hpp"
#include "table/sealed_file.hpp"

namespace upwell::delta {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Value;

Schema checkpoint_schema() {
    const LogicalType text = LogicalType::VARCHAR;
    const LogicalType int32 = LogicalType::INTEGER;
    const LogicalType int64 = LogicalType::BIGINT;
    const LogicalType flag = LogicalType::BOOLEAN;
    const auto texts = LogicalType::LIST(text);
    const auto map = LogicalType::MAP(text, text);
    const auto vector = LogicalType::STRUCT({{"storageType", text},
                                             {"pathOrInlineDv", text},
                                             {"offset", int32},
                                             {"sizeInBytes", int32},
                                             {"cardinality", int64}});
    return {
        {"protocol", LogicalType::STRUCT({{"minReaderVersion", int32},
                                          {"minWriterVersion", int32},
                                          {"readerFeatures", texts},
                                          {"writerFeatures", texts}})},
        {"metaData", LogicalType::STRUCT({{"id", text},
                                          {"name", text},
                                          {"description", text},
                                          {"format", LogicalType::STRUCT({{"provider", text}, {"options", map}})},
                                          {"schemaString", text},
                                          {"partitionColumns", texts},
                                          {"configuration", map},
                                          {"createdTime", int64}})},
        {"add", LogicalType::STRUCT({{"path", text},
                                     {"partitionValues", map},
                                     {"size", int64},
                                     {"modificationTime", int64},
                                     {"dataChange", flag},
                                     {"stats", text},
                                     {"tags", map},
                                     {"deletionVector", vector}})},
        {"domainMetadata", LogicalType::STRUCT({{"domain", text}, {"configuration", text}, {"removed", flag}})},
        {"txn", LogicalType::STRUCT({{"appId", text}, {"version", int64}})},
        {"remove",
         LogicalType::STRUCT(
             {{"path", text}, {"deletionTimestamp", int64}, {"dataChange", flag}, {"deletionVector", vector}})},
    };
}

Value to_value(const Json& json, const LogicalType& type);

Value member_value(const Json& object, const std::string& name, const LogicalType& type) {
    const auto found = object.find(name);
    return found == object.end() ? Value(type) : to_value(*found, type);
}

Value to_value(const Json& json, const LogicalType& type) {
    duckdb::vector<Value> children;
    switch (type.id()) {
        case LogicalTypeId::STRUCT:
            for (const auto& [name, field] : duckdb::StructType::GetChildTypes(type)) {
                children.push_back(member_value(json, name, field));
            }
            return Value::STRUCT(type, std::move(children));
        case LogicalTypeId::LIST:
            for (const auto& element : json) children.emplace_back(element.get<std::string>());
            return Value::LIST(LogicalType::VARCHAR, std::move(children));
        case LogicalTypeId::MAP: {
            duckdb::vector<Value> keys;
            for (const auto& [key, element] : json.items()) {
                keys.emplace_back(key);
                children.push_back(element.is_null() ? Value(LogicalType::VARCHAR) : Value(element.get<std::string>()));
            }
            return Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(children));
        }
        case LogicalTypeId::VARCHAR: return {json.get<std::string>()};
        case LogicalTypeId::BOOLEAN: return Value::BOOLEAN(json.get<bool>());
        default: return Value::Numeric(type, json.get<int64_t>());
    }
}

Json to_json(const Value& value) {
    if (value.IsNull()) return nullptr;
    auto json = Json::object();
    switch (value.type().id()) {
        case LogicalTypeId::STRUCT: {
            const auto& fields = duckdb::StructValue::GetChildren(value);
            for (idx_t field = 0; field < fields.size(); ++field) {
                json[duckdb::StructType::GetChildName(value.type(), field)] = to_json(fields[field]);
            }
            return json;
        }
        case LogicalTypeId::LIST:
            json = Json::array();
            for (const auto& element : duckdb::ListValue::GetChildren(value)) json.push_back(to_json(element));
            return json;
        case LogicalTypeId::MAP:
            for (const auto& entry : duckdb::MapValue::GetChildren(value)) {
                const auto& pair = duckdb::StructValue::GetChildren(entry);
                json[pair[0].ToString()] = to_json(pair[1]);
            }
            return json;
        case LogicalTypeId::VARCHAR: return duckdb::StringValue::Get(value);
        case LogicalTypeId::BOOLEAN: return duckdb::BooleanValue::Get(value);
        case LogicalTypeId::INTEGER:
        case LogicalTypeId::BIGINT: return value.GetValue<int64_t>();
        default: return nullptr;
    }
}

// A value in the footer: this, and the digest of the file as it is with zeros in the digest's place.
constexpr std::string_view kChecksumMark = "upwell-xxh3:";
constexpr size_t kChecksumDigits = 16;

// Where the digits are, if the file has them.
std::optional<size_t> find_checksum(std::string_view file) {
    constexpr size_t kTrailerBytes = 8;
    const auto mark = file.rfind(kChecksumMark);
    if (mark == std::string_view::npos || mark + kChecksumMark.size() + kChecksumDigits > file.size())
        return std::nullopt;
    const auto footer_bytes = duckdb::Load<uint32_t>(duckdb::const_data_ptr_cast(file.end() - kTrailerBytes));
    return file.size() - mark <= footer_bytes + kTrailerBytes ? std::optional(mark + kChecksumMark.size())
                                                              : std::nullopt;
}

void test_checksum(std::string file, const std::string& path) {
    const auto digits = find_checksum(file);
    if (!digits) return;
    const auto stated = file.substr(*digits, kChecksumDigits);
    file.replace(*digits, kChecksumDigits, kChecksumDigits, '0');
    if (digest_text(file) != stated) fail_damaged(path, "it fails its checksum");
}

struct StringWriter final : FileWriter {
    explicit StringWriter(std::string& target) : content(target) {}
    void append(std::string_view bytes) override { content += bytes; }
    void close() override {}

    std::string& content;
};

std::string encode_file(duckdb::ClientContext& context, const std::vector<Json>& actions) {
    const auto schema = checkpoint_schema();
    duckdb::ColumnDataCollection rows(duckdb::Allocator::DefaultAllocator(), column_types(schema));
    duckdb::DataChunk chunk;
    chunk.Initialize(context, rows.Types());
    for (const auto& action : actions) {
        for (idx_t column = 0; column < schema.size(); ++column) {
            chunk.SetValue(column, chunk.size(), member_value(action, schema[column].name, schema[column].type));
        }
        chunk.SetCardinality(chunk.size() + 1);
        if (chunk.size() < chunk.GetCapacity() && &action != &actions.back()) continue;
        rows.Append(chunk);
        chunk.Reset();
    }
    std::string file;
    ParquetOutput output(context, std::make_unique<StringWriter>(file), schema, Dictionaries::Forbidden,
                         {{"upwell.checksum", std::string(kChecksumMark).append(kChecksumDigits, '0')}});
    output.write_row_group(rows);
    output.close();
    return file.replace(find_checksum(file).value(), kChecksumDigits, digest_text(file));
}

void write_whole(FileStore& store, const std::string& path, std::string_view content) {
    const auto staged = staging_path(path);
    try {
        store.write(staged, content);
        store.publish(staged, path);
    } catch (...) {
        store.remove(staged);
        throw;
    }
}

}  // namespace

void write_checkpoint(duckdb::ClientContext& context, FileStore& store, const NumberedLog& log, int64_t version,
                      const Commit& summary) {
    const auto actions = encode_actions(summary);
    write_whole(store, log.checkpoint_path(version), encode_file(context, actions));
    // For other engines. We list the log, which also shows a missing entry.
    write_whole(store, log.folder() + "/_last_checkpoint", Json{{"version", version}, {"size", actions.size()}}.dump());
}

Commit read_checkpoint(const Host& host, const std::string& path) {
    const auto database = host.database.lock();
    ensure(database != nullptr, "a table does not outlive its DuckDB instance");
    const duckdb::Connection connection(*database);
    const auto source = host.store->open(path);
    test_checksum(source->read_range(0, source->size()), path);
    auto names = column_names(checkpoint_schema());
    std::erase(names, "remove");
    Commit summary;
    try {
        read_parquet_values(*connection.context, SealedFile(*host.store, path, std::nullopt), names,
                            [&](const std::string& kind, const Value& body) {
                                Json action;
                                action[kind] = to_json(body);
                                decode_action(action, summary);
                            });
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
    return summary;
}

}  // namespace upwell::delta
