// Both plans are read as a join of some leaves with conditions, which may be grouped. The query is answered if it has
// the view's leaves and conditions, and if all else in it can be computed from the view's columns.
#include "plan/answer.hpp"

#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "plan/exactness.hpp"

namespace upwell {
namespace {

// Its expressions are over the leaves' columns, side by side.
struct Block {
    Nodes leaves;
    Exprs conditions;
    Exprs values;
};

// Each projection that uses a column twice would double it.
bool is_too_large(const Expr& expr) {
    constexpr size_t kMostParts = 200;
    size_t parts = 0;
    return contains(*expr, [&](const duckdb::Expression&) { return ++parts > kMostParts; });
}

Block flatten(const NodePtr& node) {
    if (!node->is<Project>() && !node->is<Filter>() && !node->is<Join>()) return {{node}, {}, node->columns()};
    Block block;
    int64_t width = 0;
    for (const auto& input : node->inputs) {
        const auto part = flatten(input);
        const auto shifted = [&](const Expr& expr) { return shift(expr, width); };
        block = {concat(block.leaves, part.leaves), concat(block.conditions, mapped(part.conditions, shifted)),
                 concat(block.values, mapped(part.values, shifted))};
        for (const auto& leaf : part.leaves) width += static_cast<int64_t>(leaf->width());
    }
    if (const auto* project = node->as<Project>()) {
        block.values = substitute(project->values, block.values);
        if (std::ranges::any_of(block.values, is_too_large)) return {{node}, {}, node->columns()};
    } else {
        const auto& own = node->is<Join>() ? node->as<Join>()->conditions : node->as<Filter>()->conditions;
        block.conditions = concat(block.conditions, conjuncts(substitute(own, block.values)));
    }
    return block;
}

// With its leaves in one order, whichever the text had.
Block sorted(const Block& block) {
    auto order = every_position(block.leaves.size());
    std::ranges::stable_sort(order, {}, [&](idx_t at) { return block.leaves[at]->digest; });
    std::vector<Exprs> moved(order.size());
    idx_t width = 0;
    for (const auto at : order) {
        for (const auto& field : block.leaves[at]->fields) moved[at].push_back(column(width++, field.type));
    }
    Exprs columns;
    for (const auto& own : moved) columns = concat(columns, own);
    return {mapped(order, [&](idx_t at) { return block.leaves[at]; }), substitute(block.conditions, columns),
            substitute(block.values, columns)};
}

// Its values and `having` hold aggregates, which like all else are over the leaves of `rows`.
struct Grouping {
    Block rows;
    Exprs groups;
    Exprs aggregates;
    Exprs having;
    Exprs values;
};

std::optional<Grouping> as_grouping(const Block& block) {
    const auto* aggregate = block.leaves.size() == 1 ? block.leaves[0]->as<Aggregate>() : nullptr;
    if (aggregate == nullptr) return std::nullopt;
    const auto rows = sorted(flatten(block.leaves[0]->inputs[0]));
    Grouping grouping{rows, substitute(aggregate->groups, rows.values), substitute(aggregate->aggregates, rows.values)};
    const auto results = concat(grouping.groups, grouping.aggregates);
    grouping.having = substitute(block.conditions, results);
    grouping.values = substitute(block.values, results);
    return grouping;
}

bool is_among(const Expr& expr, const Exprs& list) {
    const auto test = as_comparison(*expr);
    return std::ranges::any_of(
        list, [&](const Expr& other) { return same(expr, other) || (test && same(test->flipped().expr(), other)); });
}

// The query's other conditions. Nothing if it lacks one of the view's.
std::optional<Exprs> beyond(Exprs query, const Exprs& view) {
    for (const auto& condition : view) {
        if (std::erase_if(query, [&](const Expr& own) { return is_among(own, {condition}); }) == 0) return std::nullopt;
    }
    return query;
}

std::optional<Exprs> beyond(const Block& query, const Block& view) {
    const auto digest = [](const NodePtr& leaf) { return leaf->digest; };
    if (!std::ranges::equal(query.leaves, view.leaves, {}, digest, digest)) return std::nullopt;
    return beyond(query.conditions, view.conditions);
}

bool is_aggregate(const duckdb::Expression& expr) {
    return expr.GetExpressionClass() == duckdb::ExpressionClass::BOUND_AGGREGATE;
}

// Expressions whose values are at hand, and how to get each.
class Vocabulary {
public:
    void add(const Expr& meaning, const Expr& word) { words_.emplace(signature(*meaning), word); }
    Expr find(const Expr& meaning) const {
        const auto found = words_.find(signature(*meaning));
        return found == words_.end() ? nullptr : found->second;
    }

    // Nothing if one of them needs more.
    std::optional<Exprs> say(const Exprs& exprs) const {
        bool is_complete = true;
        auto said = mapped(exprs, [&](const Expr& expr) {
            return rewrite(*expr, [&](const duckdb::Expression& part) -> Expr {
                if (const auto found = words_.find(signature(part)); found != words_.end()) return found->second;
                is_complete &= !is_aggregate(part) && part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF;
                return nullptr;
            });
        });
        return is_complete ? std::optional(std::move(said)) : std::nullopt;
    }

private:
    std::map<std::string, Expr> words_;
};

class Matcher {
public:
    Matcher(const Functions& functions, const Schema& stored) : functions_(functions), stored_(stored) {}

    std::optional<Answer> from_rows(const Block& query, const Block& view) const {
        const auto words = vocabulary(view.values);
        const auto others = beyond(query, view);
        const auto conditions = others ? words.say(*others) : std::nullopt;
        const auto values = conditions ? words.say(query.values) : std::nullopt;
        return values ? std::optional(Answer{.conditions = *conditions, .values = *values}) : std::nullopt;
    }

    std::optional<Answer> from_rows(const Grouping& query, const Block& view) const {
        const auto words = vocabulary(view.values);
        return regroup(query, beyond(query.rows, view), words, [&](const Expr& aggregate, Answer& answer) {
            const auto call = over_arguments(aggregate, words);
            return call ? result_of(call, answer) : nullptr;
        });
    }

    std::optional<Answer> from_groups(const Grouping& query, const Grouping& view) const {
        const auto others = beyond(query.rows, view.rows);
        // A view with no groups has a row even if it has no input.
        if (!others || (view.groups.empty() && !query.groups.empty())) return std::nullopt;
        const auto words = vocabulary(view.values);
        const auto keys = vocabulary(view.values, [](const Expr& value) {
            return compares_exactly(value->return_type) && !contains(*value, is_aggregate);
        });
        const auto is_kept = [&](const Expr& group) { return is_among(group, query.groups); };
        const auto is_known = [&](const Expr& group) { return is_among(group, view.groups) || keys.say({group}); };
        if (std::ranges::all_of(view.groups, is_kept) && std::ranges::all_of(query.groups, is_known) &&
            (!query.groups.empty() || others->empty())) {
            const auto conditions = keys.say(*others);
            const auto more = beyond(query.having, view.having);
            const auto having = more ? words.say(*more) : std::nullopt;
            const auto values = words.say(query.values);
            if (conditions && having && values)
                return Answer{.conditions = concat(*conditions, *having), .values = *values};
        }
        if (!view.having.empty()) return std::nullopt;
        return regroup(query, others, keys, [&](const Expr& aggregate, Answer& answer) {
            return roll_up(aggregate, words, view.groups.empty() ? nullptr : &keys, answer);
        });
    }

private:
    Vocabulary vocabulary(const Exprs& values, const std::function<bool(const Expr&)>& is_wanted = {}) const {
        Vocabulary words;
        for (idx_t at = 0; at < values.size(); at++) {
            if ((is_wanted && !is_wanted(values[at])) || as_constant(*values[at])) continue;
            words.add(values[at], functions_.convert(column(at, stored_[at].type), values[at]->return_type));
        }
        return words;
    }

    static Expr result_of(const Expr& aggregate, Answer& answer) {
        return column(answer.groups.size() + intern(answer.aggregates, aggregate), aggregate->return_type);
    }

    // The same call on the view's rows. Null if it needs more.
    static Expr over_arguments(const Expr& aggregate, const Vocabulary& words) {
        bool is_complete = true;
        const auto call = rewrite(*aggregate, [&](const duckdb::Expression& part) -> Expr {
            if (is_aggregate(part)) return nullptr;
            const auto said = words.say({share(part.Copy())});
            is_complete &= said.has_value();
            return said ? said->front() : share(part.Copy());
        });
        return is_complete ? call : nullptr;
    }

    // `result` gives an aggregate's value over the answer's grouping, or null. The query has no HAVING here, since
    // the operator below it is tried too.
    template <class Result>
    static std::optional<Answer> regroup(const Grouping& query, const std::optional<Exprs>& others,
                                         const Vocabulary& words, const Result& result) {
        const auto conditions = others ? words.say(*others) : std::nullopt;
        const auto groups = words.say(query.groups);
        if (!conditions || !groups || !query.having.empty()) return std::nullopt;
        Answer answer{*conditions, *groups};
        Vocabulary results;
        for (idx_t at = 0; at < groups->size(); at++)
            results.add(query.groups[at], column(at, query.groups[at]->return_type));
        for (const auto& aggregate : query.aggregates) {
            const auto value = result(aggregate, answer);
            if (!value) return std::nullopt;
            results.add(aggregate, value);
        }
        answer.values = results.say(query.values).value();
        return answer;
    }

    // The keys are null for a view with no groups, whose row may stand for none.
    Expr roll_up(const Expr& aggregate, const Vocabulary& words, const Vocabulary* keys, Answer& answer) const {
        static const std::set<std::string> ignore_repeats{"min", "max", "bool_and", "bool_or"};
        const auto& call = aggregate->Cast<duckdb::BoundAggregateExpression>();
        const auto& name = call.function.name;
        const auto combined = [&](const std::string& function, const Expr& part) {
            const auto stored = words.find(part);
            return stored ? result_of(functions_.aggregate(function, {stored}), answer) : nullptr;
        };
        // With a count, min() and max() give a list.
        if (call.order_bys || (ignore_repeats.contains(name) && call.children.size() != 1)) return nullptr;
        if (call.IsDistinct() || ignore_repeats.contains(name)) {
            if (const auto over_keys = keys != nullptr ? over_arguments(aggregate, *keys) : nullptr)
                return result_of(over_keys, answer);
            return call.IsDistinct() ? nullptr : combined(name, aggregate);
        }
        if (name == "sum" || name == "count" || name == "count_star") {
            const auto total = combined("sum", aggregate);
            if (!total) return nullptr;
            return name == "sum" ? cast(total, call.return_type) : coalesce(cast(total, call.return_type), bigint(0));
        }
        if (name != "avg" || call.filter || call.return_type != LogicalType::DOUBLE) return nullptr;
        const auto arguments = shared(call.children);
        const auto total = combined("sum", functions_.aggregate("sum", arguments));
        const auto count = combined("sum", functions_.aggregate("count", arguments));
        if (!total || !count) return nullptr;
        return functions_.call("/", {cast(total, LogicalType::DOUBLE), cast(count, LogicalType::DOUBLE)});
    }

    const Functions& functions_;
    const Schema& stored_;
};

}  // namespace

struct Outline {
    Block block;
    std::optional<Grouping> grouping;
};

OutlinePtr outline_of(const NodePtr& plan) {
    const auto block = sorted(flatten(plan));
    return std::make_shared<Outline>(block, as_grouping(block));
}

std::optional<Answer> answer_from(const Functions& functions, const Outline& query, const Outline& view,
                                  const Schema& stored) {
    const Matcher matcher(functions, stored);
    if (auto answer = matcher.from_rows(query.block, view.block)) return answer;
    if (!query.grouping) return std::nullopt;
    if (auto answer = matcher.from_rows(*query.grouping, view.block)) return answer;
    return view.grouping ? matcher.from_groups(*query.grouping, *view.grouping) : std::nullopt;
}

}  // namespace upwell
