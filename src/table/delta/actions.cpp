#include "table/delta/actions.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/delta/header.hpp"

namespace upwell::delta {
namespace {

constexpr auto kPositionTag = "upwell.position";
constexpr auto kSealTag = "upwell.checksum";
constexpr auto kRunTag = "upwell.sortedRun";
// In `commitInfo`, of the lines after it.
constexpr auto kChecksumKey = "upwell.checksum";

Json encode_protocol(const Protocol& protocol) {
    Json action{{"minReaderVersion", protocol.reader_version}, {"minWriterVersion", protocol.writer_version}};
    if (protocol.reader_version >= 3) action["readerFeatures"] = protocol.reader_features;
    if (protocol.writer_version >= 7) action["writerFeatures"] = protocol.writer_features;
    return action;
}

Protocol decode_protocol(const Json& action) {
    return {action.at("minReaderVersion"), action.at("minWriterVersion"),
            field_or_empty<std::set<std::string>>(action, "readerFeatures"),
            field_or_empty<std::set<std::string>>(action, "writerFeatures")};
}

Json encode_metadata(const Metadata& metadata) {
    Json action{{"id", metadata.id},
                {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                {"schemaString", metadata.schema_json},
                {"partitionColumns", metadata.partition_columns},
                {"configuration", metadata.configuration},
                {"createdTime", metadata.created_ms}};
    if (metadata.name) action["name"] = *metadata.name;
    if (metadata.description) action["description"] = *metadata.description;
    return action;
}

Metadata decode_metadata(const Json& action) {
    return {action.at("id"),
            optional_field<std::string>(action, "name"),
            optional_field<std::string>(action, "description"),
            action.at("schemaString"),
            field_or_empty<std::vector<std::string>>(action, "partitionColumns"),
            field_or_empty<std::map<std::string, std::string>>(action, "configuration"),
            field_or_empty<int64_t>(action, "createdTime"),
            optional_field<std::string>(field_or_empty<Json>(action, "format"), "provider").value_or("parquet")};
}

Json encode_file(const FileAction& file) {
    auto action = Json::object();
    action["path"] = file.path;
    action["partitionValues"] = encode_partition(file.partition);
    action["size"] = file.bytes;
    action["dataChange"] = file.changes_data;
    if (file.vector) {
        auto& vector = action["deletionVector"];
        vector["storageType"] = file.vector->storage_type;
        vector["pathOrInlineDv"] = file.vector->path_or_inline;
        vector["sizeInBytes"] = file.vector->bytes;
        vector["cardinality"] = file.vector->cardinality;
        if (file.vector->offset) vector["offset"] = *file.vector->offset;
    }
    return action;
}

Json encode_remove(const FileAction& remove) {
    auto action = encode_file(remove);
    action["deletionTimestamp"] = remove.time_ms;
    action["extendedFileMetadata"] = true;
    return action;
}

// Other engines may put anything there.
void decode_commit_info(const Json& info, Commit& commit) {
    constexpr uint64_t kYear10000Ms = 253'402'300'800'000;
    const auto text = [](const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); };
    const auto* time_key = info.contains("inCommitTimestamp") ? "inCommitTimestamp" : "timestamp";
    for (const auto& [key, value] : info.items()) {
        if (key == "isBlindAppend") commit.is_blind_append = value == true;
        if (key == time_key && value.is_number_unsigned() && value < kYear10000Ms) commit.time_ms = value;
        if (key == "operation") commit.operation = text(value);
        if (key == "engineInfo") commit.engine = text(value);
        if (key != "operationParameters" || !value.is_object()) continue;
        for (const auto& [name, parameter] : value.items()) commit.parameters[name] = text(parameter);
    }
}

}  // namespace

bool Commit::changes_content() const {
    return !domains.empty() || std::ranges::any_of(adds, &FileAction::changes_data) ||
           std::ranges::any_of(removes, &FileAction::changes_data);
}

Json encode_partition(const PartitionValues& partition) {
    auto values = Json::object();
    for (const auto& [column, text] : partition) values[column] = text ? Json(*text) : Json();
    return values;
}

PartitionValues decode_partition(const Json& values) {
    PartitionValues partition;
    for (const auto& [column, text] : values.items()) {
        partition[column] = text.is_null() ? std::nullopt : std::optional(text.get<std::string>());
    }
    return partition;
}

Json encode_add(const FileAction& add) {
    auto action = encode_file(add);
    action["modificationTime"] = add.time_ms;
    action["stats"] = add.statistics;
    if (add.position) action["tags"][kPositionTag] = std::to_string(*add.position);
    if (add.seal) action["tags"][kSealTag] = add.seal->text();
    if (!add.sorted_run.empty()) action["tags"][kRunTag] = add.sorted_run;
    return action;
}

FileAction decode_file_action(const Json& action) {
    FileAction file{action.at("path"), field_or_empty<uint64_t>(action, "size"),
                    field_or_empty<int64_t>(action, "modificationTime"),
                    optional_field<bool>(action, "dataChange").value_or(true)};
    if (const auto vector = optional_field<Json>(action, "deletionVector")) {
        const std::string storage = vector->at("storageType");
        if (storage != "u" && storage != "i" && storage != "p")
            throw Json::other_error::create(501, "a deletion vector has the storage type " + storage, nullptr);
        file.vector = {storage, vector->at("pathOrInlineDv"), optional_field<uint32_t>(*vector, "offset"),
                       vector->at("sizeInBytes"), vector->at("cardinality")};
    }
    file.statistics = field_or_empty<std::string>(action, "stats");
    // A checkpoint may have them only as a struct.
    if (const auto parsed = optional_field<Json>(action, "stats_parsed"); parsed && file.statistics.empty())
        file.statistics = parsed->dump();
    file.partition = decode_partition(field_or_empty<Json::object_t>(action, "partitionValues"));
    const auto tags = field_or_empty<Json>(action, "tags");
    file.position = whole_number(field_or_empty<std::string>(tags, kPositionTag));
    file.seal = Seal::parse(field_or_empty<std::string>(tags, kSealTag));
    file.sorted_run = field_or_empty<std::string>(tags, kRunTag);
    return file;
}

std::vector<Json> encode_actions(const Commit& commit) {
    std::vector<Json> actions;
    const auto emit = [&](const char* kind, Json body) { actions.emplace_back()[kind] = std::move(body); };
    if (commit.protocol) emit("protocol", encode_protocol(*commit.protocol));
    if (commit.metadata) emit("metaData", encode_metadata(*commit.metadata));
    for (const auto& remove : commit.removes) emit("remove", encode_remove(remove));
    for (const auto& add : commit.adds) emit("add", encode_add(add));
    for (const auto& file : commit.change_files) emit("cdc", encode_file(file));
    for (const auto& [domain, text] : commit.domains) {
        emit("domainMetadata", {{"domain", domain}, {"configuration", text.value_or("")}, {"removed", !text}});
    }
    for (const auto& [application, version] : commit.applications) {
        emit("txn", {{"appId", application}, {"version", version}});
    }
    return actions;
}

void decode_action(const Json& action, Commit& commit) {
    for (const auto& [kind, body] : action.get_ref<const Json::object_t&>()) {
        if (body.is_null()) continue;
        if (kind == "add") {
            commit.adds.push_back(decode_file_action(body));
        } else if (kind == "remove") {
            commit.removes.push_back(decode_file_action(body));
        } else if (kind == "cdc") {
            commit.change_files.push_back(decode_file_action(body));
        } else if (kind == "protocol") {
            commit.protocol = decode_protocol(body);
        } else if (kind == "metaData") {
            commit.metadata = decode_metadata(body);
        } else if (kind == "domainMetadata") {
            auto& text = commit.domains[body.at("domain")];
            if (!body.at("removed").get<bool>()) text = body.at("configuration").get<std::string>();
        } else if (kind == "txn") {
            commit.applications[body.at("appId")] = body.at("version");
        } else if (kind == "sidecar") {
            commit.sidecars.push_back(body.at("path"));
        } else if (kind == "commitInfo") {
            decode_commit_info(body, commit);
        }
    }
}

std::string encode_commit(const Commit& commit) {
    std::string actions;
    for (const auto& action : encode_actions(commit)) actions.append(action.dump()).push_back('\n');
    if (actions.size() > kMaxLogEntryBytes - kMaxStatementBytes) {
        fail(duckdb::ExceptionType::INVALID_INPUT,
             "the commit would be past the limit of {} bytes for a log entry; change fewer files at once",
             kMaxLogEntryBytes);
    }
    Json first;
    auto& info = first["commitInfo"];
    info["timestamp"] = commit.time_ms;
    info["operation"] = commit.operation;
    info["operationParameters"] = commit.parameters;
    info["isBlindAppend"] = commit.is_blind_append;
    info["engineInfo"] = "Upwell/" UPWELL_VERSION;
    info[kChecksumKey] = digest_text(actions);
    return first.dump() + '\n' + actions;
}

Commit decode_commit(std::string_view text, const std::string& path) {
    if (text.empty()) fail_damaged(path, "it is empty");
    Commit commit;
    bool is_intact = true;
    try {
        while (!text.empty()) {
            const auto line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(line.size() + 1, text.size()));
            if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
            // The parser would take it for the end of the line.
            if (line.find('\0') != std::string_view::npos) fail_damaged(path, "it holds a zero byte");
            const auto action = parse_json(line);
            decode_action(action, commit);
            const auto sum = optional_field<std::string>(field_or_empty<Json>(action, "commitInfo"), kChecksumKey);
            is_intact = is_intact && (!sum || *sum == digest_text(text));
        }
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
    // A later format is refused by name, and may sum in another way.
    if (!is_intact && !(commit.metadata && has_later_format(*commit.metadata))) {
        fail_damaged(path, "it fails its checksum");
    }
    return commit;
}

}  // namespace upwell::delta
