#include "table/delta/checkpoint.hpp"

#include <duckdb/main/connection.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/location.hpp"
#include "base/text.hpp"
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
        case LogicalTypeId::DATE:
        case LogicalTypeId::TIMESTAMP:
        case LogicalTypeId::TIMESTAMP_TZ: return value.ToString();
        case LogicalTypeId::TINYINT:
        case LogicalTypeId::SMALLINT:
        case LogicalTypeId::INTEGER:
        case LogicalTypeId::BIGINT: {
            // Unsigned where it can be, as the parser would make it.
            const auto number = value.GetValue<int64_t>();
            return number < 0 ? Json(number) : Json(static_cast<uint64_t>(number));
        }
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

void test_checksum(const FileSource& source, const std::string& path) {
    constexpr uint64_t kEndBytes = uint64_t{64} << 10U;
    // The mark is near the end of ours, so another engine's is not read twice.
    const auto end = source.read_range(source.size() - std::min(source.size(), kEndBytes), kEndBytes);
    if (end.find(kChecksumMark) == std::string::npos) return;
    auto file = source.read_range(0, source.size());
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

void read_part(const Host& host, const std::string& path, Commit& summary) {
    if (path.ends_with(".json")) {
        summary = decode_commit(host.store->read_existing(path), path);
        summary.removes.clear();
        return;
    }
    const auto source = host.store->open(path);
    test_checksum(*source, path);
    auto names = column_names(checkpoint_schema());
    std::ranges::replace(names, "remove", "sidecar");
    try {
        read_parquet_values(*host.connect().context, SealedFile(*host.store, path, std::nullopt), names,
                            [&](const std::string& kind, const Value& body) {
                                Json action;
                                action[kind] = to_json(body);
                                decode_action(action, summary);
                            });
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
}

}  // namespace

void write_checkpoint(duckdb::ClientContext& context, FileStore& store, const NumberedLog& log, int64_t version,
                      const Commit& summary) {
    const auto actions = encode_actions(summary);
    store.replace(log.checkpoint_path(version), encode_file(context, actions));
    // For other engines. We list the log, which also shows a missing entry.
    store.replace(log.folder() + "/_last_checkpoint", Json{{"version", version}, {"size", actions.size()}}.dump());
}

Checkpoints checkpoints_in(const NumberedLog& log, const NumberedLog::Listing& listing) {
    Checkpoints checkpoints;
    // By version and count of parts.
    std::map<std::pair<int64_t, int64_t>, std::vector<std::string>> in_parts;
    for (const auto& [version, suffix] : listing.others) {
        const auto words = duckdb::StringUtil::Split(suffix, ".");
        if (words.size() < 3 || words[0] != "checkpoint") continue;
        const auto path = fmt::format("{}/{:020}{}", log.folder(), version, suffix);
        if (words.size() == 3 && (words[2] == "json" || words[2] == "parquet")) checkpoints[version] = {path};
        if (words.size() == 4 && words[3] == "parquet")
            in_parts[{version, whole_number(words[2]).value_or(0)}].push_back(path);
    }
    for (const auto& [key, parts] : in_parts) {
        if (std::ssize(parts) == key.second) checkpoints[key.first] = parts;
    }
    for (const auto version : listing.checkpoints) checkpoints[version] = {log.checkpoint_path(version)};
    return checkpoints;
}

Commit read_checkpoint(const Host& host, const std::vector<std::string>& parts) {
    Commit summary;
    for (const auto& path : parts) read_part(host, path, summary);
    for (const auto& uri : std::exchange(summary.sidecars, {})) {
        // They are always in this folder, whatever the URI says.
        const auto path = fmt::format("{}/_sidecars/{}", folder_of(parts.front()),
                                      duckdb::StringUtil::URLDecode(uri.substr(uri.rfind('/') + 1)));
        if (!path.ends_with(".parquet")) fail_damaged(parts.front(), "it has the sidecar " + quote_value(uri));
        read_part(host, path, summary);
    }
    return summary;
}

}  // namespace upwell::delta
