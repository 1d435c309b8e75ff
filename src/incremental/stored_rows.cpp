// Reading stored rows through indexes, and writing changes to them.
#include "incremental/rules.hpp"

namespace upwell {
namespace {

// An index on one column serves more views than one on several. It is chosen if it finds at most this many rows, or
// this many times as many as the wider one.
constexpr double kFewRows = 8;
constexpr double kNarrowIndexSlack = 2;
// A range is worth an ordered index once the equalities leave more rows than this.
constexpr double kManyRows = 64;
// A smaller table has no index of its own for each filter.
constexpr double kFewestRowsToSift = 2048;
// Guesses at the share of rows that one bound, and that two bounds, let through.
constexpr std::array kRangeShare{1.0, 0.3, 0.01};

Exprs indexed_of(const std::vector<Probe::Key>& keys) {
    return mapped(keys, [](const Probe::Key& key) { return key.indexed; });
}

// The keys that are the relation's own, if they are all there.
std::optional<std::vector<Probe::Key>> unique_keys(const Relation& relation, std::vector<Probe::Key> keys) {
    if (!relation.key) return std::nullopt;
    std::erase_if(keys, [&](const Probe::Key& key) {
        const auto position = as_column(key.indexed);
        return !position || std::ranges::find(*relation.key, *position) == relation.key->end();
    });
    return keys.size() == relation.key->size() ? std::optional(keys) : std::nullopt;
}

// The bounds on the one value that has most, at most one at each end.
Matches best_range(const Matches& matches) {
    Matches best;
    for (const auto& match : matches) {
        if (!is_range(match.comparison)) continue;
        Matches range;
        range.reserve(2);
        range.push_back(match);
        const auto other_end = std::ranges::find_if(matches, [&](const Match& other) {
            return is_range(other.comparison) && is_less(other.comparison) != is_less(match.comparison) &&
                   same(other.value, match.value);
        });
        if (other_end != matches.end()) range.push_back(*other_end);
        if (range.size() > best.size()) best = range;
    }
    return best;
}

Probe::Bound bound_for(const Functions& functions, const Match& match) {
    const auto open_end = is_less(match.comparison) ? highest_key() : lowest_key();
    const auto key = if_else(is_null(match.probe), match.null_is_open ? open_end : null_of(LogicalType::BLOB),
                             functions.sort_key({{match.probe}}));
    // An open end has to be inclusive, so such a match is tested again on the rows found.
    return {key, match.null_is_open || match.comparison == Comparison::COMPARE_LESSTHANOREQUALTO ||
                     match.comparison == Comparison::COMPARE_GREATERTHANOREQUALTO};
}

void sort_keys(std::vector<Probe::Key>& keys) {
    std::ranges::stable_sort(keys, {}, [](const Probe::Key& key) { return signature(*key.indexed); });
}

}  // namespace

std::optional<StoredRows> Rules::as_stored_rows(const NodePtr& node) const {
    const auto stored_column = [](const Relation& relation, idx_t at) { return column(at, relation.schema[at].type); };
    if (const auto* op = node->as<Scan>()) {
        return StoredRows{node, op->relation,
                          mapped(op->columns, [&](idx_t at) { return stored_column(*op->relation, at); })};
    }
    if (const auto* op = node->as<Stored>()) {
        return StoredRows{node, op->relation, mapped(every_position(node->width()), [&](idx_t at) {
                              return functions_.decode(stored_column(*op->relation, at), node->fields[at].type);
                          })};
    }
    auto rows = node->is<Filter>() || node->is<Project>() ? as_stored_rows(node->inputs[0]) : std::nullopt;
    if (!rows) return std::nullopt;
    if (const auto* op = node->as<Filter>()) {
        rows->conditions = concat(rows->conditions, substitute(op->conditions, rows->values));
    } else {
        rows->values = substitute(node->as<Project>()->values, rows->values);
    }
    return rows;
}

NodePtr Rules::stored_rows_at(const NodePtr& leaf, Moment moment) {
    if (const auto* op = leaf->as<Scan>()) {
        return make_node(Scan{op->relation, {}, op->moment == Moment::Current ? moment : op->moment}, leaf->inputs);
    }
    const auto& stored = *leaf->as<Stored>();
    if (moment == Moment::Old) return make_node(Scan{stored.relation, {}, moment}, {});
    if (const auto known = applied_.find(leaf->digest); known != applied_.end()) return known->second;
    auto applied = stored.rule->applied(*this, leaf);
    return applied_[leaf->digest] = std::move(applied);
}

NodePtr Rules::apply(const NodePtr& scan, const NodePtr& change) const {
    if (change->is<NoRows>()) return scan;
    const auto& relation = scan->as<Scan>()->relation;
    const auto rows =
        project(change, mapped(change->columns(), [&](const Expr& value) { return functions_.encode(value); }));
    const auto identity = relation->key ? mapped(*relation->key, [&](idx_t at) { return rows->column(at); })
                                        : functions_.identity(rows->columns(0, relation->schema.size()));
    Probe locate{.keys = mapped(identity, [](const Expr& value) { return Probe::Key{value, value, true}; }),
                 .limit = functions_.call("-", {weight_of(rows)}),
                 .output = Probe::Output::Location};
    sort_keys(locate.keys);
    const auto retracted = filter(rows, {compare(weight_of(rows), Comparison::COMPARE_LESSTHAN, bigint(0))});
    const auto located = make_node(locate, {retracted, scan});
    const auto applied = make_node(Apply{relation}, {scan, rows, project(located, {located->last()})});
    return make_node(Scan{relation, {}, Moment::New}, {applied});
}

std::vector<Probe::Key> Rules::keys_for(const StoredRows& rows, const Matches& matches) {
    auto keys = mapped(matches, [&](const Match& match) {
        return Probe::Key{match.probe, or_null(substitute(match.value, rows.values)),
                          match.comparison == Comparison::COMPARE_NOT_DISTINCT_FROM};
    });
    sort_keys(keys);
    return keys;
}

bool Rules::are_unique(const StoredRows& rows, const std::vector<Probe::Key>& keys) {
    return unique_keys(*rows.relation, keys).has_value();
}

bool Rules::are_few_of_many(const StoredRows& rows) {
    return !rows.conditions.empty() && statistics_.rows_per_key(*rows.relation, {}) > kFewestRowsToSift &&
           statistics_.share_passing(*rows.relation, rows.conditions) <= kSelectiveShare;
}

NodePtr Rules::probe(const NodePtr& left, const StoredRows& rows, Moment moment, Probe probe) {
    const bool stops_early = probe.limit || probe.output == Probe::Output::Whether;
    // Rows that fail the conditions stay out of an index whose probes would otherwise wade through them.
    if ((stops_early && (probe.order || !are_unique(rows, probe.keys))) || are_few_of_many(rows)) {
        probe.only = concat(rows.conditions, probe.only);
    } else {
        probe.filter = rows.conditions;
    }
    // An index also holds deleted rows, and those must raise no error.
    probe.only = mapped(probe.only, or_null);
    if (probe.order) probe.order = or_null(probe.order);
    const auto handle = stored_rows_at(rows.leaf, moment);
    const auto output = probe.output;
    if (output == Probe::Output::Whether) {
        return left->is<NoRows>() ? extend(left, {boolean(false)}) : make_node(std::move(probe), {left, handle});
    }

    Exprs fetched(rows.relation->schema.size());
    for (const auto& value : rows.values) {
        for (const auto at : columns_of(*value)) {
            if (fetched[at]) continue;
            fetched[at] = column(left->width() + probe.columns.size(), rows.relation->schema[at].type);
            probe.columns.push_back(at);
        }
    }
    auto found = make_node(std::move(probe), {left, handle});
    if (left->is<NoRows>()) found = no_rows(found->fields);
    auto values = substitute(rows.values, fetched);
    if (output == Probe::Output::MatchesOrNulls) {
        for (auto& value : values) value = as_column(value) ? value : only_if(found->last(), value);
        values.push_back(found->last());
    }
    return project(found, concat(left->columns(), values));
}

std::optional<std::pair<Probe, Matches>> Rules::choose_index(const StoredRows& rows, const Matches& matches) {
    const auto& relation = *rows.relation;
    Matches equalities;
    Matches ranges;
    for (const auto& match : matches) {
        if (columns_of(*substitute(match.value, rows.values)).empty()) continue;
        const auto repeats = [&](const Match& other) { return same(other.value, match.value); };
        if (is_range(match.comparison)) ranges.push_back(match);
        if (is_equality(match.comparison) && std::ranges::none_of(equalities, repeats)) equalities.push_back(match);
    }
    Probe probe{.keys = keys_for(rows, equalities)};
    auto range = best_range(ranges);
    if (const auto unique = unique_keys(relation, probe.keys)) {
        probe.keys = *unique;
        range.clear();
    } else if (probe.keys.empty() && range.empty()) {
        return std::nullopt;
    } else {
        probe.fan_out = statistics_.rows_per_key(relation, indexed_of(probe.keys));
        if (!probe.keys.empty() && probe.fan_out <= kManyRows) range.clear();
        double enough = std::max(kFewRows, kNarrowIndexSlack * probe.fan_out);
        for (const auto& key : probe.keys.size() > 1 && range.empty() ? probe.keys : std::vector<Probe::Key>{}) {
            const auto found = statistics_.rows_per_key(relation, {key.indexed});
            if (found > enough) continue;
            probe.keys = {key};
            enough = found;
        }
    }
    for (const auto& match : range) {
        const auto value = or_null(substitute(match.value, rows.values));
        probe.order = functions_.sort_key({{value}});
        probe.only = {is_not_null(value)};
        (is_less(match.comparison) ? probe.upper : probe.lower) = bound_for(functions_, match);
    }
    const auto other_side = std::ranges::find_if(ranges, [&](const Match& match) {
        return range.size() == 1 && !match.null_is_open && !same(match.value, range[0].value);
    });
    if (other_side != ranges.end()) {
        const auto direction =
            is_less(other_side->comparison) ? duckdb::OrderType::DESCENDING : duckdb::OrderType::ASCENDING;
        const auto key_of = [&](const Expr& value) {
            return functions_.sort_key({{value, direction, duckdb::OrderByNullType::NULLS_FIRST}});
        };
        probe.reach = key_of(or_null(substitute(other_side->value, rows.values)));
        probe.least_reach = only_if(is_not_null(other_side->probe), key_of(other_side->probe));
    }
    probe.fan_out *= kRangeShare.at(range.size() + (probe.reach ? 1 : 0));
    if (!rows.conditions.empty()) probe.fan_out *= statistics_.share_passing(relation, rows.conditions);

    Matches untested = matches;
    std::erase_if(untested, [&](const Match& match) {
        if (!is_equality(match.comparison)) return false;
        const auto own = keys_for(rows, {match})[0];
        return std::ranges::any_of(probe.keys, [&](const Probe::Key& key) {
            return key.value == own.value && key.null_matches == own.null_matches && same(key.indexed, own.indexed);
        });
    });
    return std::pair{probe, untested};
}

}  // namespace upwell
