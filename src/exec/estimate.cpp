#include "exec/estimate.hpp"

#include "exec/operators.hpp"

namespace upwell {
namespace {

// Nanoseconds of one thread, for a row and for each of its columns. A view's past refreshes correct the sum.
struct Rate {
    double row_ns = 0;
    double column_ns = 0;

    double of(double rows, size_t columns) const { return rows * (row_ns + column_ns * static_cast<double>(columns)); }
};
constexpr Rate kReadChange{4, 4};
constexpr Rate kCompute{2, 1};
constexpr Rate kGroup{30, 8};
constexpr Rate kAsk{40, 0};
constexpr Rate kFetch{20, 15};
constexpr Rate kWrite{60, 40};
constexpr Rate kScan{4, 4};
constexpr Rate kHashJoin{60, 8};
constexpr Rate kSort{200, 20};
constexpr Rate kDecodeNumber{20, 0};
constexpr Rate kDecodeOther{100, 0};
constexpr Rate kIndex{35, 0};

// Scanning a string or a nested value costs as much as this many more numbers.
constexpr size_t kNumbersPerOther = 8;

constexpr double kFilterShare = 0.5;
// A probe is preferred unless a scan is this much cheaper.
constexpr double kScanHandicap = 1.5;
constexpr double kQueryStartNs = 2e6;
// A file is rewritten once a tenth is deleted, so that many rows may turn cold for each that changes.
constexpr double kColdRowsPerRow = 10;
// For fewer, the cache is not even asked what it lacks.
constexpr double kNegligibleRows = 5000;
constexpr double kMostRowsToCount = 100'000;

enum class Scans : uint8_t { Avoided, WhereCheaper };

bool is_number(const Column& column) { return duckdb::TypeIsConstantSize(column.type.InternalType()); }

struct Flow {
    double rows = 0;
    // How much of its source the change is that the rows come from.
    double share = 0;
    // Whether they come from changes alone, and few enough to count.
    bool is_cheap = false;
};

class Estimator {
public:
    Estimator(Execution& execution, FirstRows first_rows, Scans scans)
        : execution_(execution), place_(execution.place()), first_rows_(first_rows), scans_(scans) {}

    PlanCost estimate(const Nodes& roots) {
        for (const auto& node : inputs_first(roots)) {
            const auto flow = std::visit([&](const auto& op) { return visit(node, op); }, node->op);
            flows_[node.get()] = flow;
        }
        const auto ms_per_ns = 1e-6 / static_cast<double>(thread_count(place_.context));
        double invested_ns = 0;
        for (const auto& [piece, ns] : pieces_) invested_ns += ns.first - ns.second;
        return {ns_ * ms_per_ns, invested_ns * ms_per_ns, std::move(most_rows_to_probe_)};
    }

private:
    Flow input(const Node& node) const { return flows_.at(node.inputs[0].get()); }

    Flow all_inputs(const Node& node) const {
        Flow sum{.is_cheap = !node.inputs.empty()};
        for (const auto& each : node.inputs) {
            const auto& flow = flows_.at(each.get());
            sum = {sum.rows + flow.rows, std::max(sum.share, flow.share), sum.is_cheap && flow.is_cheap};
        }
        return sum;
    }

    double changed_rows(const Relation& relation) {
        if (relation.kind != Relation::Kind::Source) return 0;
        const auto [rows, is_new] = changed_rows_.try_emplace(relation.id);
        if (!is_new) return rows->second;
        for (const auto& change : place_.storage.changes(relation))
            rows->second += static_cast<double>(change.rows.cardinality());
        return rows->second;
    }

    // The part that counts of making some rows warm. Each piece of the cache is made once.
    double warming_ns(const std::string& piece, const Rate& rate, double asked, const std::function<uint64_t()>& cold) {
        if (asked < kNegligibleRows) return 0;
        auto& [cold_ns, counted_ns] = pieces_[piece];
        const auto ns = rate.of(static_cast<double>(cold()), 1);
        const auto counted = std::clamp(ns - counted_ns, 0.0, rate.of(asked * kColdRowsPerRow, 1));
        cold_ns = std::max(cold_ns, ns);
        counted_ns += counted;
        return counted;
    }

    double decoding_ns(const FileSet& files, const Positions& columns, double asked) {
        double ns = 0;
        for (const auto column : columns) {
            ns += warming_ns(std::to_string(column_key(files, column)),
                             is_number(files.schema[column]) ? kDecodeNumber : kDecodeOther, asked,
                             [&] { return undecoded_rows(place_.cache, files, column); });
        }
        return ns;
    }

    Flow visit(const NodePtr& /*node*/, const Changes& op) {
        const auto& changes = place_.storage.changes(*op.relation);
        if (changes.empty()) return {};
        const auto now = place_.storage.rows(*op.relation, Moment::New);
        const FileSet files{now->id, now->schema, mapped(changes, [](const FileChange& each) { return each.file; })};
        const auto rows = changed_rows(*op.relation);
        ns_ += kReadChange.of(rows, op.columns.size()) + decoding_ns(files, op.columns, rows);
        const auto size = std::max(now->live_rows(), place_.storage.rows(*op.relation, Moment::Old)->live_rows());
        return {rows, rows / static_cast<double>(size + 1), rows <= kMostRowsToCount};
    }

    Flow visit(const NodePtr& node, const Probe& op) {
        auto left = input(*node);
        if (left.rows == 0) return {};
        const auto& stored = *node->inputs[1]->as<Scan>();
        const auto files = place_.storage.rows(*stored.relation, stored.moment);
        const auto stored_rows = static_cast<double>(files->live_rows());
        if (left.is_cheap && first_rows_ == FirstRows::Counted) {
            const auto counted = static_cast<double>(execution_.materialize(node->inputs[0])->Count());
            left = {counted, left.share * counted / left.rows};
        }
        // The groups of a change ask a state for themselves, so there are hardly more than it has.
        if (node->inputs[0]->is<Aggregate>() && op.output == Probe::Output::MatchesOrNulls)
            left.rows = std::min(left.rows, (stored_rows + 1) * (1 + left.share));

        // A fan-out is that of a typical stored row's key, which is far too high for a typical key if a few are hot.
        const auto matches = std::min(left.rows * (op.order ? std::min(op.fan_out, 1.0) : op.fan_out),
                                      std::max(left.rows, left.share * stored_rows));
        ns_ += joining_ns(*node, files, left.rows, matches);
        const bool keeps_all = op.output == Probe::Output::Whether || op.output == Probe::Output::MatchesOrNulls;
        return {keeps_all ? std::max(left.rows, matches) : matches, left.share};
    }

    double joining_ns(const Node& node, const FileSetPtr& files, double asks, double matches) {
        const auto& op = *node.as<Probe>();
        const auto warm_ns =
            kAsk.of(asks, 0) + kFetch.of(matches, op.columns.size() + op.keys.size() + op.filter.size());
        const auto asked = std::max({asks, matches, changed_rows(*node.inputs[1]->as<Scan>()->relation)});
        if (asked < kNegligibleRows && !execution_.lacks_index(node)) return warm_ns;

        const auto definition = index_of(op, place_.settings);
        const auto columns = columns_read_by(op, definition);
        const auto stored_rows = static_cast<double>(files->live_rows());
        const auto others = std::ranges::count_if(columns, [&](idx_t at) { return !is_number(files->schema[at]); });
        // To tell whether there is a match, DuckDB builds its hash table on the stored side.
        const auto hashed = asks + (op.output == Probe::Output::Whether ? stored_rows : matches);
        const auto scanning_ns = kQueryStartNs + kScan.of(stored_rows, columns.size() + others * kNumbersPerOther) +
                                 kHashJoin.of(hashed, node.inputs[0]->width());
        if (execution_.lacks_index(node)) return scanning_ns;
        auto pieces_before = pieces_;
        const auto cold_ns = decoding_ns(*files, columns, asked) +
                             warming_ns(files->id + definition.identity, kIndex, asked,
                                        [&] { return unindexed_rows(place_.cache, files, definition); });
        const auto spare_ns = kScanHandicap * scanning_ns - cold_ns;
        if (scans_ == Scans::Avoided || !can_scan_for(op) || !node.open_loops.empty() || warm_ns <= spare_ns)
            return warm_ns + cold_ns;
        most_rows_to_probe_[&node] = spare_ns > 0 ? static_cast<uint64_t>(asks * spare_ns / warm_ns) : 0;
        // Nothing is made warm after all.
        pieces_ = std::move(pieces_before);
        return scanning_ns;
    }

    // With no columns it only names what a probe or an Apply works on.
    Flow visit(const NodePtr& node, const Scan& op) {
        return {op.columns.empty() ? 0 : static_cast<double>(place_.storage.rows(*op.relation, op.moment)->live_rows()),
                node->inputs.empty() ? 0 : input(*node).share};
    }

    Flow visit(const NodePtr& node, const Apply& op) {
        const auto& change = flows_.at(node->inputs[1].get());
        const auto retracted = change.rows / 2;
        double copied = 0;
        const auto files = place_.storage.rows(*op.relation, Moment::Old);
        for (const auto& file : files->files) {
            const auto rows = static_cast<double>(file->rows());
            if ((static_cast<double>(file->deleted_rows()) + change.share * rows) * kColdRowsPerRow >= rows)
                copied += rows;
        }
        ns_ += kWrite.of(retracted + std::min(copied, retracted * kColdRowsPerRow), node->inputs[1]->width());
        return {0, change.share};
    }

    // The first input holds the change, and without a row of it the others are not read.
    Flow visit(const NodePtr& node, const Join& /*op*/) {
        const auto left = input(*node);
        const auto all = all_inputs(*node);
        if (!node->follows_change) return {all.rows};
        if (left.rows > 0)
            ns_ += kHashJoin.of(left.rows, node->width()) + kScan.of(all.rows - left.rows, node->width());
        return {left.rows, left.share};
    }

    template <class Other>
    Flow visit(const NodePtr& node, const Other& /*op*/) {
        auto flow = all_inputs(*node);
        // What reads whole tables runs only if a change reaches it, and the operator that it meets pays.
        if (!node->follows_change) return {flow.rows};
        if (node->is<Union>() || node->is<Note>()) return flow;
        const bool is_simple = node->is<Filter>() || node->is<Project>();
        ns_ += (is_simple ? kCompute : node->is<Aggregate>() ? kGroup : kSort).of(flow.rows, node->width());
        // One over groups mostly drops those that cancelled.
        if (node->is<Filter>() && !is_over_groups(*node)) flow.rows *= kFilterShare;
        flow.is_cheap &= is_simple || node->is<Aggregate>();
        return flow;
    }

    static bool is_over_groups(const Node& node) {
        const auto& below = *node.inputs[0];
        return below.is<Project>() ? is_over_groups(below) : below.is<Aggregate>();
    }

    Execution& execution_;
    const Workplace& place_;
    FirstRows first_rows_;
    Scans scans_;
    std::unordered_map<const Node*, Flow> flows_;
    std::map<std::string, double> changed_rows_;
    // For each column and index: what it takes to make, and how much of that has been counted.
    std::map<std::string, std::pair<double, double>> pieces_;
    double ns_ = 0;
    std::map<const Node*, uint64_t> most_rows_to_probe_;
};

}  // namespace

PlanCost estimate_cost(Execution& execution, const Nodes& roots, FirstRows first_rows) {
    auto scanning = Estimator(execution, first_rows, Scans::WhereCheaper).estimate(roots);
    if (scanning.most_rows_to_probe.empty()) return scanning;
    // One index may serve several probes, each of which alone would rather scan.
    const auto probing = Estimator(execution, first_rows, Scans::Avoided).estimate(roots);
    return probing.ms <= kScanHandicap * scanning.ms ? probing : scanning;
}

}  // namespace upwell
