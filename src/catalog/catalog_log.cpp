#include "catalog/catalog_log.hpp"

#include <duckdb/common/string_util.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "catalog/new_table.hpp"

namespace upwell {
namespace {

constexpr int kFormatVersion = 3;
constexpr int64_t kVersionsBetweenCheckpoints = 64;

// In the order of the enumerations.
constexpr std::array kSpaces{"relation", "macro", "tableMacro"};
constexpr std::array kKinds{"table", "materializedView", "view", "macro", "tableMacro"};
constexpr std::array kSchedules{"manual", "interval", "cron", "onCommit", "targetLag"};

template <class Enum, size_t Size>
Enum decode_enum(const Json& json, const std::array<const char*, Size>& names, const std::string& path) {
    const auto found = std::ranges::find(names, json.get<std::string>());
    if (found == names.end()) fail_damaged(path, "it has the unknown word " + json.dump());
    return static_cast<Enum>(found - names.begin());
}

Json encode_keys(const std::vector<ObjectKey>& keys) {
    auto list = Json::array();
    for (const auto& [space, name] : keys) {
        list.push_back(
            {{"space", kSpaces.at(static_cast<size_t>(space))}, {"schema", name.schema}, {"name", name.name}});
    }
    return list;
}

std::vector<ObjectKey> decode_keys(const Json& list, const std::string& path) {
    std::vector<ObjectKey> keys;
    for (const auto& key : list) {
        keys.push_back({decode_enum<NameSpace>(key.at("space"), kSpaces, path), {key.at("schema"), key.at("name")}});
    }
    return keys;
}

Json encode_options(const ViewOptions& options) {
    const auto& schedule = options.schedule;
    return {{"schedule", kSchedules.at(static_cast<size_t>(schedule.kind))},
            {"periodMs", schedule.period_ms},
            {"startAt", schedule.start_ms ? Json(*schedule.start_ms) : Json()},
            {"cron", schedule.cron},
            {"timeZone", schedule.time_zone},
            {"scheduledAt", schedule.set_ms},
            {"vcluster", options.vcluster},
            {"suspended", options.is_suspended},
            {"rewrite", options.allows_rewrite},
            {"dynamicTable", options.is_dynamic_table},
            {"parameterised", options.is_parameterised},
            {"streaming", options.is_streaming}};
}

ViewOptions decode_options(const Json& options, const std::string& path) {
    const Schedule schedule{decode_enum<Schedule::Kind>(options.at("schedule"), kSchedules, path),
                            options.at("periodMs"),
                            optional_field<int64_t>(options, "startAt"),
                            options.at("cron"),
                            options.at("timeZone"),
                            options.at("scheduledAt")};
    if (schedule.kind == Schedule::Kind::Interval && schedule.period_ms <= 0)
        fail_damaged(path, "an interval is empty");
    return {schedule,
            options.at("vcluster"),
            options.at("suspended"),
            options.at("rewrite"),
            options.at("dynamicTable"),
            options.at("parameterised"),
            options.value("streaming", false)};
}

Json encode_object(const CatalogObject& object) {
    Json encoded{{"kind", kKinds.at(static_cast<size_t>(object.kind))},
                 {"schema", object.name.schema},
                 {"name", object.name.name},
                 {"folder", object.folder},
                 {"sql", object.sql},
                 {"dependencies", encode_keys(object.dependencies)},
                 {"comment", object.comment},
                 {"undroppedAt", object.undropped_ms}};
    if (const auto& source = object.external)
        encoded["external"] = {
            {"format", source->format}, {"location", source->location}, {"options", source->options}};
    if (object.options != ViewOptions()) encoded["options"] = encode_options(object.options);
    return encoded;
}

CatalogObject decode_object(const Json& object, const std::string& path) {
    CatalogObject decoded{decode_enum<ObjectKind>(object.at("kind"), kKinds, path),
                          {object.at("schema"), object.at("name")},
                          object.at("folder"),
                          object.at("sql"),
                          decode_keys(object.at("dependencies"), path),
                          object.value("comment", ""),
                          object.value("undroppedAt", int64_t{0})};
    if (const auto source = optional_field<Json>(object, "external"))
        decoded.external = {source->at("format"), source->at("location"), source->at("options")};
    if (const auto options = optional_field<Json>(object, "options")) decoded.options = decode_options(*options, path);
    if (decoded.is_stored() && !is_table_folder(decoded.folder))
        fail_damaged(path, "it has the folder " + quote_value(decoded.folder));
    return decoded;
}

CatalogChange decode(const std::string& text, const std::string& path) {
    try {
        auto entry = parse_json(text);
        check_format_version(entry.at("formatVersion"), kFormatVersion, path);
        if (const auto sum = entry.value("checksum", "");
            entry.erase("checksum") > 0 && sum != digest_text(entry.dump())) {
            fail_damaged(path, "it fails its checksum");
        }
        CatalogChange change{decode_keys(entry.at("dropped"), path), entry.at("droppedSchemas"),
                             entry.at("createdSchemas")};
        for (const auto& object : entry.at("created")) change.created.push_back(decode_object(object, path));
        change.forgotten = entry.value("forgotten", change.forgotten);
        for (const auto& item : entry.value("discarded", Json::array())) {
            change.discarded.push_back(
                {item.at("id"), decode_object(item.at("object"), path), item.at("droppedAt"), item.at("purged")});
        }
        change.dropped_vclusters = entry.value("droppedVclusters", change.dropped_vclusters);
        for (const auto& item : entry.value("vclusters", Json::array())) {
            change.vclusters.push_back({item.at("name"), item.at("refreshes"), item.at("threads"),
                                        item.at("memoryBytes"), item.at("concurrency")});
        }
        return change;
    } catch (const Json::exception& error) {
        fail_damaged(path, error.what());
    }
}

void apply(CatalogState& state, const CatalogChange& change) {
    for (const auto& key : change.dropped) state.objects.erase(key);
    for (const auto& schema : change.dropped_schemas) state.schemas.erase(duckdb::StringUtil::Lower(schema));
    for (const auto& schema : change.created_schemas) state.schemas[duckdb::StringUtil::Lower(schema)] = schema;
    for (const auto& object : change.created) {
        state.objects.erase(object.key());
        state.objects.emplace(object.key(), std::make_shared<CatalogObject>(object));
    }
    std::erase_if(state.discarded, [&](const auto& item) { return std::ranges::count(change.forgotten, item.id) > 0; });
    state.discarded.insert(state.discarded.end(), change.discarded.begin(), change.discarded.end());
    for (const auto& name : change.dropped_vclusters) state.vclusters.erase(name);
    for (const auto& vcluster : change.vclusters) state.vclusters[vcluster.name] = vcluster;
}

// The oldest that has all that the change needs, so that older releases go on reading a lake that uses nothing new.
int format_for(const CatalogChange& change) {
    const auto has = [&](const auto& test) {
        return std::ranges::any_of(change.created, test) ||
               std::ranges::any_of(change.discarded, test, &DroppedObject::object);
    };
    if (!change.vclusters.empty() || !change.dropped_vclusters.empty() ||
        has([](const CatalogObject& object) { return object.options != ViewOptions(); }))
        return 3;
    return has([](const CatalogObject& object) { return object.external.has_value(); }) ? 2 : 1;
}

}  // namespace

CatalogLog::CatalogLog(Host host, const std::string& folder)
    : host_(std::move(host)), log_(host_.store, folder, "json") {
    const auto listing = log_.list();
    auto start = std::make_shared<CatalogState>();
    if (!listing.checkpoints.empty()) {
        start->version = listing.checkpoints.back();
        const auto path = log_.checkpoint_path(start->version);
        start->entry_path = path;
        apply(*start, decode(host_.store->read(path).value_or(""), path));
    }
    latest_ = start;
    if (listing.newest < 0) append(*start, {});
    if (const auto version = latest()->version; version < listing.newest) {
        fail(duckdb::ExceptionType::IO, "the catalog entry {} is missing", quote_value(log_.entry_path(version + 1)));
    }
}

CatalogStatePtr CatalogLog::latest() {
    const std::scoped_lock lock(mutex_);
    auto text = log_.read(latest_->version + 1);
    if (!text) return latest_;
    auto state = std::make_shared<CatalogState>(*latest_);
    for (; text; text = log_.read(state->version + 1)) apply(*state, decode(*text, log_.entry_path(++state->version)));
    state->entry_path = log_.entry_path(state->version);
    latest_ = std::move(state);
    return latest_;
}

bool CatalogLog::append(const CatalogState& base, const CatalogChange& change) {
    const int64_t version = base.version + 1;
    if (!host_.store->put_if_absent(log_.entry_path(version), encode(change), {})) return false;
    if (version > 0 && version % kVersionsBetweenCheckpoints == 0) attempt([&] { write_checkpoint(*latest()); });
    return true;
}

std::string CatalogLog::encode(const CatalogChange& change) const {
    auto created = Json::array();
    for (const auto& object : change.created) created.push_back(encode_object(object));
    auto discarded = Json::array();
    for (const auto& [id, object, dropped_ms, is_purged] : change.discarded) {
        discarded.push_back(
            {{"id", id}, {"object", encode_object(object)}, {"droppedAt", dropped_ms}, {"purged", is_purged}});
    }
    Json entry{{"formatVersion", format_for(change)},
               {"timestamp", host_.clock->now_ms()},
               {"dropped", encode_keys(change.dropped)},
               {"droppedSchemas", change.dropped_schemas},
               {"createdSchemas", change.created_schemas},
               {"created", std::move(created)},
               {"forgotten", change.forgotten},
               {"discarded", std::move(discarded)}};
    if (!change.dropped_vclusters.empty()) entry["droppedVclusters"] = change.dropped_vclusters;
    for (const auto& [name, runs_refreshes, threads, memory_bytes, concurrency] : change.vclusters) {
        entry["vclusters"].push_back({{"name", name},
                                      {"refreshes", runs_refreshes},
                                      {"threads", threads},
                                      {"memoryBytes", memory_bytes},
                                      {"concurrency", concurrency}});
    }
    entry["checksum"] = digest_text(entry.dump());
    return entry.dump() + '\n';
}

void CatalogLog::write_checkpoint(const CatalogState& state) const {
    CatalogChange everything{.discarded = state.discarded};
    for (const auto& [key, schema] : state.schemas) everything.created_schemas.push_back(schema);
    for (const auto& [key, object] : state.objects) everything.created.push_back(*object);
    for (const auto& [name, vcluster] : state.vclusters) {
        if (vcluster != Vcluster()) everything.vclusters.push_back(vcluster);
    }
    host_.store->put_if_absent(log_.checkpoint_path(state.version), encode(everything), {});
}

}  // namespace upwell
