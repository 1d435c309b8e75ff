#include "refresh/instance.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "refresh/partition_set.hpp"

namespace upwell {
namespace {

constexpr auto kPartitionDomain = "upwell.partition";

}  // namespace

Instance::Instance(const Snapshot& view, const ObjectName& name, const Partition& partition,
                   const std::map<std::string, std::string>& settings)
    : id_(digest_text(partition.key())), text_(partition.text(view.definition())), partition_key_(partition.key()) {
    const auto& table = view.definition();
    auto definition = definition_of(view, name);
    Json record{{"settings", Json::object()}};
    if (const auto stored = view.domains.find(own(kPartitionDomain)); stored != view.domains.end())
        record = parse_json(stored->second);
    auto& variables = definition.settings.variables;
    for (const auto& parameter : definition.parameters) {
        if (record["settings"].contains(parameter)) variables[parameter] = record["settings"][parameter];
        if (settings.contains(parameter)) variables[parameter] = settings.at(parameter);
        if (!variables.contains(parameter)) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "cannot build the partition {0} of {1} without a setting; first use SET {2} = ...", text_, name.text(),
                 parameter);
        }
        record["settings"][parameter] = variables[parameter];
    }
    std::string condition = "true";
    record["values"] = Json::array();
    for (size_t part = 0; part < partition.values.size(); ++part) {
        const auto value = PartitionSet::text_of(partition.values[part]);
        record["values"].push_back(value ? Json(*value) : Json());
        condition += " AND " + PartitionSet{{value}}.condition(table.schema[table.partition_columns[part]]);
    }
    definition.query = restricted_query(definition.query, table.schema, condition);
    record_ = record.dump();
    definition_ = encode(definition);
}

std::vector<Instance> Instance::all_of(const Snapshot& view, const ObjectName& name) {
    if (definition_of(view, name).parameters.empty()) return {Instance()};
    const auto& table = view.definition();
    std::vector<Instance> instances;
    for (const auto& [domain, text] : view.domains) {
        if (!domain.starts_with(kPartitionDomain)) continue;
        Partition partition;
        const auto record = parse_json(text);
        for (const auto& value : record.at("values")) {
            const auto& type = table.schema[table.partition_columns.at(partition.values.size())].type;
            partition.values.push_back(value.is_null() ? duckdb::Value(type)
                                                       : duckdb::Value(value.get<std::string>()).DefaultCastAs(type));
        }
        instances.emplace_back(view, name, partition, std::map<std::string, std::string>());
    }
    return instances;
}

bool Instance::has_new_settings(const Snapshot& view) const {
    const auto stored = view.domains.find(own(kPartitionDomain));
    return stored != view.domains.end() && stored->second != record_;
}

bool Instance::holds(const DataFile& file, const TableDefinition& table) const {
    return partition_of(file, table.schema, table.partition_columns).key() == partition_key_;
}

SnapshotPtr Instance::seen_in(const SnapshotPtr& view) const {
    if (id_.empty()) return view;
    auto seen = std::make_shared<Snapshot>(*view);
    auto rows = std::make_shared<FileSet>(*view->rows);
    std::erase_if(rows->files, [&](const DataFilePtr& file) { return !holds(*file, view->definition()); });
    seen->rows = std::move(rows);
    seen->states.clear();
    for (const auto& [name, state] : view->states) {
        if (name.ends_with(own(""))) seen->states[name.substr(0, name.size() - own("").size())] = state;
    }
    seen->domains[kDefinitionDomain] = definition_;
    // Until then it has the view's, which is never built.
    if (view->domains.contains(own(kPositionDomain)))
        seen->domains[kPositionDomain] = view->domains.at(own(kPositionDomain));
    return seen;
}

ViewWrite::ViewWrite(duckdb::ClientContext& context, const TablePtr& table, const SnapshotPtr& view, Instance instance)
    : owned_(std::in_place, context, table, view), write_(*owned_), instance_(std::move(instance)) {
    if (instance_.id_.empty()) return;
    DataFiles own_files;
    for (const auto& file : view->rows->files)
        (instance_.holds(*file, view->definition()) ? own_files : other_files_).push_back(file);
    write_.rows().reset(std::move(own_files));
    write_.set_domain(instance_.own(kPartitionDomain), instance_.record_);
}

void ViewWrite::drop(const Snapshot& seen) {
    rows().reset();
    for (const auto& [name, state] : seen.states) drop_state(name);
    for (const auto* domain : {kPartitionDomain, kPositionDomain}) write_.set_domain(instance_.own(domain), "");
}

SnapshotPtr ViewWrite::commit(Operation operation) {
    if (!other_files_.empty()) {
        std::ranges::copy(write_.rows().current()->files, std::back_inserter(other_files_));
        write_.rows().reset(std::move(other_files_));
    }
    return write_.commit(std::move(operation));
}

}  // namespace upwell
