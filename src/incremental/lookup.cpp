// Finds a node's rows for given keys by pushing the keys down to indexes.
#include <fmt/ranges.h>

#include "incremental/rules.hpp"

namespace upwell {
namespace {

// A guess at the share of rows that a filter above an index lets through.
constexpr double kFilterShare = 0.5;
// Where a key is one constant, as on the padded side of an outer join, a row asks for all of the node or for none.
constexpr double kAllOrNothing = 1e12;

std::string memo_key(const NodePtr& node, const Matches& matches) {
    auto key = std::to_string(node->digest);
    for (const auto& match : matches) {
        key += fmt::format(" {} {}", static_cast<int>(match.comparison), signature(*match.value));
    }
    return key;
}

// Those on the columns from `first` up to `end`, counted from `first`; and the others.
std::pair<Matches, Matches> split_at(const Matches& matches, idx_t first, idx_t end) {
    std::pair<Matches, Matches> parts;
    for (auto match : matches) {
        const bool is_inside = uses_only(match.value, first, end);
        if (is_inside) match.value = shift(match.value, -static_cast<int64_t>(first));
        (is_inside ? parts.first : parts.second).push_back(std::move(match));
    }
    return parts;
}

bool never_holds(const Match& match) {
    return match.comparison != Comparison::COMPARE_NOT_DISTINCT_FROM && !match.null_is_open &&
           is_null_without(*match.value, 0, 0);
}

Exprs conditions_of(const Matches& matches, const Exprs& columns) {
    return mapped(matches, [&](const Match& match) { return match.condition(columns); });
}

bool appends_to_first_input(const Node& node) {
    return node.is<Filter>() || node.is<Expand>() || node.is<Repeat>() || node.is<Exists>() || node.is<Threshold>() ||
           node.is<AsOf>();
}

}  // namespace

Expr Match::condition(const Exprs& columns) const {
    const auto test = compare(or_null(substitute(value, columns)), comparison, probe);
    return null_is_open ? any_of({is_null(probe), test}) : test;
}

Matches substitute(Matches matches, const Exprs& values) {
    for (auto& match : matches) match.value = substitute(match.value, values);
    return matches;
}

Matches same_keys(const Exprs& values, const NodePtr& left) {
    return mapped(every_position(values.size()),
                  [&](idx_t i) { return Match{values[i], Comparison::COMPARE_NOT_DISTINCT_FROM, left->column(i)}; });
}

NodePtr read_whole(const NodePtr& left, const Nodes& inputs, const Exprs& conditions, std::string_view why) {
    std::set<std::string> names;
    const std::function<void(const NodePtr&)> add_names = [&](const NodePtr& node) {
        if (const auto* op = node->as<Scan>()) {
            names.insert(op->relation->name);
        } else if (node->scans) {
            std::ranges::for_each(node->inputs, add_names);
        }
    };
    std::ranges::for_each(inputs, add_names);
    if (names.empty() || left->is<NoRows>()) return join(concat({left}, inputs), conditions);
    const auto noted = make_node(Note{fmt::format("{} reads all of {}", why, fmt::join(names, ", "))}, {left});
    return join(concat({noted}, inputs), conditions);
}

NodePtr Rules::lookup(const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment) {
    if (left->is<NoRows>() || node->is<NoRows>() || std::ranges::any_of(matches, never_holds)) {
        return no_rows(concat(left->fields, node->fields));
    }
    auto key = fmt::format("{} {} {}", left->digest, static_cast<int>(moment), memo_key(node, matches));
    for (const auto& match : matches) key += fmt::format(" {} {}", match.null_is_open, signature(*match.probe));
    if (const auto known = lookups_.find(key); known != lookups_.end()) return known->second;

    const auto [on_columns, on_constants] = split_at(matches, 0, node->width());
    const auto asking = filter(left, conditions_of(on_constants, {}));
    if (asking != left) return lookups_[key] = lookup(asking, node, on_columns, moment);
    return lookups_[key] = derive_lookup(left, node, on_columns, moment);
}

NodePtr Rules::derive_lookup(const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment) {
    const auto found = columns_after(*left, *node);
    if (!fan_out(node, matches)) {
        return read_whole(left, {evaluate(node, moment)}, conditions_of(matches, found), "a join that no index serves");
    }
    if (const auto rows = as_stored_rows(node)) {
        const auto [index, untested] = choose_index(*rows, matches).value();
        return filter(probe(left, *rows, moment, index), conditions_of(untested, found));
    }
    if (node->is<Either>()) return lookup(left, node->inputs[1], matches, moment);
    if (node->is<Join>()) return join_lookup(*this, left, node, matches, moment);
    if (node->is<Union>()) {
        return union_all(
            mapped(node->inputs, [&](const NodePtr& input) { return lookup(left, input, matches, moment); }));
    }
    if (node->inputs.empty()) {
        // The rows that ask for a step of a recursion start with the last round's row.
        const auto values = node->is<Work>()  ? node->columns()
                            : node->is<Now>() ? evaluate(node, moment)->as<Project>()->values
                                              : Exprs{boolean(true)};
        return filter(extend(left, values), conditions_of(matches, found));
    }
    const auto& input = node->inputs[0];
    const auto columns = columns_after(*left, *input);
    if (const auto* op = node->as<Project>()) {
        const auto rows = lookup(left, input, substitute(matches, op->values), moment);
        return project(rows, concat(left->columns(), substitute(op->values, columns)));
    }
    const auto [below, above] = split_at(matches, 0, input->width());
    return filter(append_own(*this, lookup(left, input, below, moment), *node, columns, moment),
                  conditions_of(above, found));
}

std::optional<double> Rules::fan_out(const NodePtr& node, const Matches& matches) {
    if (node->is<NoRows>() || !node->open_loops.empty() || std::ranges::any_of(matches, never_holds)) return 0;
    const auto key = memo_key(node, matches);
    if (const auto known = fan_outs_.find(key); known != fan_outs_.end()) return known->second;
    const auto [on_columns, on_constants] = split_at(matches, 0, node->width());
    const auto found = derive_fan_out(node, on_columns);
    return fan_outs_[key] = found || on_constants.empty() ? found : kAllOrNothing;
}

std::optional<double> Rules::derive_fan_out(const NodePtr& node, const Matches& matches) {
    if (const auto rows = as_stored_rows(node)) {
        const auto index = choose_index(*rows, matches);
        return index ? std::optional(index->first.fan_out) : std::nullopt;
    }
    if (node->has_one_row) return 1;
    if (node->is<Either>()) return fan_out(node->inputs[1], matches);
    if (const auto* op = node->as<Project>()) return fan_out(node->inputs[0], substitute(matches, op->values));
    if (appends_to_first_input(*node)) {
        const auto below = fan_out(node->inputs[0], split_at(matches, 0, node->inputs[0]->width()).first);
        return below && node->is<Filter>() ? *below * kFilterShare : below;
    }
    std::optional<double> result;
    idx_t first = 0;
    for (const auto& input : node->inputs) {
        if (node->is<Union>()) {
            const auto branch = fan_out(input, matches);
            if (!branch) return std::nullopt;
            result = result.value_or(0) + *branch;
        } else if (!input->has_one_row) {
            const auto start = fan_out(input, split_at(matches, first, first + input->width()).first);
            if (start && (!result || *start < *result)) result = start;
        }
        first += input->width();
    }
    return result;
}

}  // namespace upwell
