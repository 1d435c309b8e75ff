#include "stream/kafka/function.hpp"

#include <atomic>
#include <duckdb/execution/partition_info.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "base/error.hpp"
#include "stream/batch.hpp"
#include "stream/kafka/range_reader.hpp"

namespace upwell::kafka {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::LogicalType;

constexpr auto kError = duckdb::ExceptionType::BINDER;
constexpr int64_t kDefaultPatienceMs = 10'000;

struct KafkaScan final : duckdb::TableFunctionData {
    bool SupportStatementCache() const override { return false; }

    Settings settings;
    std::vector<Range> ranges;
};

Settings read_settings(const duckdb::TableFunctionBindInput& input, const Subscription& subscription) {
    constexpr int64_t kMostPatienceMs = INT32_MAX;
    if (input.inputs[0].IsNull() || input.inputs[0].ToString().empty())
        fail(kError, "stream_kafka() needs its servers, such as 'broker1:9092,broker2:9092'");
    Properties properties;
    const auto given = input.named_parameters.find("client");
    if (given != input.named_parameters.end() && !given->second.IsNull()) {
        for (const auto& entry : duckdb::MapValue::GetChildren(given->second)) {
            const auto& pair = duckdb::StructValue::GetChildren(entry);
            properties[pair[0].ToString()] = pair[1].ToString();
        }
    }
    check_query_properties(properties);
    // For records that are removed while a batch runs.
    properties["auto.offset.reset"] = subscription.fails_on_data_loss ? "error" : "earliest";
    const auto patience_ms =
        std::min(Arguments(input).count("timeoutMs").value_or(kDefaultPatienceMs), kMostPatienceMs);
    return {input.inputs[0].ToString(), std::move(properties), std::chrono::milliseconds(patience_ms)};
}

// So that a topic of one partition keeps every thread busy too.
std::vector<Range> split_among(const std::vector<Range>& ranges, int64_t threads) {
    constexpr int64_t kFewestOffsets = 100'000;
    int64_t total = 0;
    for (const auto& range : ranges) total += range.end - range.start;
    const int64_t share = std::max(total / threads, kFewestOffsets);
    std::vector<Range> parts;
    for (const auto& [topic, partition, start, end] : ranges) {
        const int64_t count = std::max<int64_t>((end - start) / share, 1);
        const int64_t length = (end - start) / count;
        for (int64_t part = 0; part < count; ++part)
            parts.push_back(
                {topic, partition, start + part * length, part + 1 == count ? end : start + (part + 1) * length});
    }
    return parts;
}

std::vector<Range> plan_ranges(ClientContext& context, StreamBatch& batch, const std::string& key,
                               const Settings& settings, const Subscription& subscription) {
    if (batch.purpose() == StreamBatch::Purpose::Describe) return {};
    Client client(context, settings);
    const auto& position = batch.position(key);
    if (batch.purpose() == StreamBatch::Purpose::Audit) {
        for (auto& sentence : find_losses(client, subscription, position)) batch.report_loss(std::move(sentence));
        return {};
    }
    const auto step = next_step(client, subscription, position);
    if (step.position != position) batch.move_to(key, step.position);
    return split_among(step.ranges, duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads());
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                              duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
    if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context))
        fail(duckdb::ExceptionType::PERMISSION,
             "Kafka cannot be read on a server, or while enable_external_access is false");
    auto& batch = StreamBatch::of(context, "stream_kafka");
    const Arguments arguments(input);
    const Subscription subscription(arguments);
    auto scan = duckdb::make_uniq<KafkaScan>();
    const auto& settings = scan->settings = read_settings(input, subscription);

    // Without the servers, since a cluster's addresses change. Its topics' ids tell it from another.
    const auto key =
        Json{"kafka", arguments.text("flow").value_or(""), subscription.topics, subscription.pattern.value_or("")}
            .dump();
    const auto& plan = batch.plan(key, [&] {
        return Json{{"servers", settings.servers},
                    {"ranges", plan_ranges(context, batch, key, settings, subscription)}};
    });
    if (plan.at("servers") != settings.servers)
        fail(kError, "the query reads the same topics from two clusters; give each call a flow of its own");
    scan->ranges = plan.at("ranges").get<std::vector<Range>>();

    const auto columns =
        record_columns(arguments.flag("includeHeaders").value_or(false) ? Headers::Include : Headers::Omit);
    types = column_types(columns);
    names = column_names(columns);
    return scan;
}

struct SharedScan final : duckdb::GlobalTableFunctionState {
    explicit SharedScan(const KafkaScan& bound) : scan(bound) {}
    idx_t MaxThreads() const override { return std::max<idx_t>(scan.ranges.size(), 1); }

    const KafkaScan& scan;
    std::atomic<size_t> next_range = 0;
};

// A client decodes on one thread for each broker, so each of our threads has its own.
struct ThreadScan final : duckdb::LocalTableFunctionState {
    size_t index = 0;
    std::optional<Client> client;
    std::optional<RangeReader> reader;
};

void produce(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
    auto& shared = input.global_state->Cast<SharedScan>();
    auto& own = input.local_state->Cast<ThreadScan>();
    while (!own.reader || !own.reader->read(output)) {
        own.reader.reset();
        output.Reset();
        const size_t index = shared.next_range++;
        if (index >= shared.scan.ranges.size()) return;
        own.index = index;
        if (!own.client) own.client.emplace(context, shared.scan.settings);
        own.reader.emplace(*own.client, shared.scan.ranges[index]);
    }
}

}  // namespace

void register_function(duckdb::DatabaseInstance& database) {
    duckdb::TableFunction function("stream_kafka", {LogicalType::VARCHAR}, produce, bind);
    declare_arguments(function, std::array{"failOnDataLoss", "flow", "includeHeaders", "startingOffsets",
                                           "startingTimestamp", "subscribe", "subscribePattern", "timeoutMs"});
    function.named_parameters["client"] = LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR);
    function.init_global = [](ClientContext&, duckdb::TableFunctionInitInput& input) {
        return duckdb::make_uniq_base<duckdb::GlobalTableFunctionState, SharedScan>(input.bind_data->Cast<KafkaScan>());
    };
    function.init_local = [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
                             duckdb::GlobalTableFunctionState*) {
        return duckdb::make_uniq_base<duckdb::LocalTableFunctionState, ThreadScan>();
    };
    function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
        return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadScan>().index);
    };
    function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
        idx_t offsets = 0;
        for (const auto& range : data->Cast<KafkaScan>().ranges) offsets += range.end - range.start;
        return duckdb::make_uniq<duckdb::NodeStatistics>(offsets);
    };
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(function);
}

}  // namespace upwell::kafka
