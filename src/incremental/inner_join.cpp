// Inner joins of any number of inputs.
//
//   change(R1 ⋈ … ⋈ Rn) = Σi  new(R1) ⋈ … ⋈ new(Ri-1) ⋈ change(Ri) ⋈ old(Ri+1) ⋈ … ⋈ old(Rn)
//
// State: none; no intermediate result is kept. Cost: each term starts from one input's change and probes outward, the
// input with the fewest matches first, so it reads the rows that the change joins. Duplicates multiply as rows do, and
// a NULL key matches only under IS NOT DISTINCT FROM.
//
// Where a column is used only as the bound of an inequality, and a change only moves that bound, the rows beyond both
// the old and the new bound cancel. They are not read.
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>

#include "incremental/rules.hpp"

namespace upwell {
namespace {

// With a = b and b = c, also a = c, which may be the better way from a to c.
Exprs with_implied_equalities(Exprs conditions) {
    std::vector<Exprs> classes;
    std::erase_if(conditions, [&](const Expr& condition) {
        const auto sides = as_comparison(*condition);
        if (!sides || sides->comparison != Comparison::COMPARE_EQUAL || same(sides->left, sides->right) ||
            columns_of(*sides->left).size() != 1 || columns_of(*sides->right).size() != 1) {
            return false;
        }
        Exprs members{sides->left, sides->right};
        std::erase_if(classes, [&](const Exprs& other) {
            const auto is_side = [&](const Expr& value) {
                return same(value, sides->left) || same(value, sides->right);
            };
            if (std::ranges::none_of(other, is_side)) return false;
            for (const auto& value : other) intern(members, value);
            return true;
        });
        classes.push_back(std::move(members));
        return true;
    });
    for (const auto& members : classes) {
        for (size_t i = 0; i < members.size(); i++) {
            for (size_t j = 0; j < i; j++)
                conditions.push_back(compare(members[j], Comparison::COMPARE_EQUAL, members[i]));
        }
    }
    return conditions;
}

// Joins some rows to the inputs of a Join, one input at a time.
class JoinWalk {
public:
    JoinWalk(Rules& rules, const Node& node, NodePtr rows, Matches matches, std::vector<Moment> moments)
        : rules_(rules),
          node_(node),
          moments_(std::move(moments)),
          rows_(std::move(rows)),
          at_(node.width()),
          remaining_(every_position(node.inputs.size())),
          conditions_(with_implied_equalities(node.as<Join>()->conditions)),
          matches_(std::move(matches)) {
        for (const auto& input : node.inputs) starts_.push_back(starts_.back() + input->width());
    }

    // The rows already hold this input, from their column `first` on.
    void place(idx_t input, idx_t first) {
        for (idx_t at = starts_[input]; at < starts_[input + 1]; at++) at_[at] = rows_->column(first++);
        std::erase(remaining_, input);
    }

    // The rows are a change that may hold rows that cancel. They go before the first probe that is not selective.
    void cancel_when_due() { weight_to_cancel_ = rows_->width() - 1; }

    // Whether the input that has this value can be probed at once, and has at most one match for a row.
    bool finds_one(const Expr& value) {
        const auto input = std::ranges::find_if(remaining_, [&](idx_t each) { return is_on(value, each); });
        if (input == remaining_.end()) return false;
        auto keys = offer_for(*input).matches;
        std::erase_if(keys, [](const Match& match) { return !is_equality(match.comparison); });
        return rules_.fan_out(node_.inputs[*input], keys).value_or(2) <= 1;
    }

    // The rows with the join's columns, then `others`. Conditions that can fail may be left for the caller to test.
    NodePtr finish(const Exprs& others) {
        while (!remaining_.empty()) {
            rows_ = filter(rows_, take_ready_conditions());
            if (probe_best_input()) continue;
            cancel();
            if (!probe_alternatives()) read_rest();
        }
        return project(filter(rows_, take_ready_conditions()), concat(at_, others));
    }

    // Over the join's columns.
    const Exprs& untested() const { return conditions_; }

private:
    struct Offer {
        Matches matches;
        std::set<Expr> covered;
    };

    bool is_ready(const Expr& expr) const {
        return std::ranges::all_of(columns_of(*expr), [&](idx_t at) { return at_[at] != nullptr; });
    }

    bool is_on(const Expr& expr, idx_t input) const { return uses_only(expr, starts_[input], starts_[input + 1]); }
    Expr within(const Expr& expr, idx_t input) const { return shift(expr, -static_cast<int64_t>(starts_[input])); }

    Exprs take_ready_conditions() {
        Exprs ready;
        std::erase_if(conditions_, [&](const Expr& condition) {
            if (!is_ready(condition) || can_fail(*condition)) return false;
            ready.push_back(substitute(condition, at_));
            return true;
        });
        std::erase_if(matches_, [&](const Match& match) {
            if (is_ready(match.value)) ready.push_back(match.condition(at_));
            return is_ready(match.value);
        });
        return ready;
    }

    // What the conditions say of an input, given the rows so far.
    Offer offer_for(idx_t input, const Exprs& conditions) const {
        Offer offer;
        for (const auto& condition : conditions) {
            auto sides = as_comparison(*condition);
            if (!sides || !(is_equality(sides->comparison) || is_range(sides->comparison))) continue;
            if (!is_on(sides->left, input)) sides = sides->flipped();
            if (!is_on(sides->left, input) || !is_ready(sides->right)) continue;
            const Match match{within(sides->left, input), sides->comparison, substitute(sides->right, at_)};
            const auto implies_it = [&](const Match& other) {
                return other.comparison == Comparison::COMPARE_EQUAL && match.comparison == Comparison::COMPARE_EQUAL &&
                       same(other.value, match.value);
            };
            // A second equality on one value is tested on the rows found.
            if (std::ranges::any_of(offer.matches, implies_it)) continue;
            offer.matches.push_back(match);
            offer.covered.insert(condition);
        }
        return offer;
    }

    Offer offer_for(idx_t input) const {
        auto offer = offer_for(input, conditions_);
        for (auto match : matches_) {
            if (!is_on(match.value, input)) continue;
            match.value = within(match.value, input);
            offer.matches.push_back(std::move(match));
        }
        return offer;
    }

    void look_up(idx_t input, const Offer& offer) {
        const auto first = rows_->width();
        rows_ = rules_.lookup(rows_, node_.inputs[input], offer.matches, moments_[input]);
        std::erase_if(conditions_, [&](const Expr& condition) { return offer.covered.contains(condition); });
        std::erase_if(matches_, [&](const Match& match) { return is_on(match.value, input); });
        place(input, first);
    }

    bool probe_best_input() {
        std::optional<std::pair<double, idx_t>> best;
        for (const auto input : remaining_) {
            const auto fan_out = rules_.fan_out(node_.inputs[input], offer_for(input).matches);
            // The last round of a recursion is among the rows that ask, so it comes first.
            const auto cost = node_.inputs[input]->open_loops.empty() ? fan_out : -1;
            if (cost && (!best || *cost < best->first)) best = {*cost, input};
        }
        if (!best) return false;
        if (best->first < 0 || best->first > kSelectiveShare) cancel();
        look_up(best->second, offer_for(best->second));
        return true;
    }

    // Leaves each column in its place.
    void cancel() {
        const auto weight = std::exchange(weight_to_cancel_, std::nullopt);
        if (!weight) return;
        auto columns = rows_->columns();
        std::ranges::rotate(std::span(columns).subspan(*weight), std::span(columns).subspan(*weight + 1).begin());
        const auto kept = rules_.consolidate(project(rows_, columns));
        rows_ = project(kept, concat(concat(kept->columns(0, *weight), {weight_of(kept)}),
                                     kept->columns(*weight, kept->width() - 1)));
    }

    // For `a OR b`: the rows that match a, and those that match b but not a.
    bool probe_alternatives() {
        for (const auto input : remaining_) {
            for (const auto& condition : conditions_) {
                if (condition->GetExpressionType() != duckdb::ExpressionType::CONJUNCTION_OR || can_fail(*condition))
                    continue;
                if (probe_alternatives(input, shared(condition->Cast<duckdb::BoundConjunctionExpression>().children)))
                    return true;
            }
        }
        return false;
    }

    bool probe_alternatives(idx_t input, const Exprs& alternatives) {
        const auto& node = node_.inputs[input];
        const auto offers =
            mapped(alternatives, [&](const Expr& each) { return offer_for(input, conjuncts({each})).matches; });
        const auto has_index = [&](const Matches& matches) { return rules_.fan_out(node, matches).has_value(); };
        if (!std::ranges::all_of(offers, has_index)) return false;
        const auto found = columns_after(*rows_, *node);
        Nodes branches;
        Exprs not_earlier;
        for (const auto& matches : offers) {
            branches.push_back(filter(rules_.lookup(rows_, node, matches, moments_[input]), not_earlier));
            const auto holds = all_of(mapped(matches, [&](const Match& match) { return match.condition(found); }));
            not_earlier.push_back(negation(coalesce(holds, boolean(false))));
        }
        const auto first = rows_->width();
        rows_ = union_all(branches);
        place(input, first);
        return true;
    }

    // An input that is constant or has a key may open the way to the others. Otherwise DuckDB joins them all.
    void read_rest() {
        const auto opener = std::ranges::find_if(remaining_, [&](idx_t input) {
            const auto matches = offer_for(input).matches;
            return !rules_.evaluate(node_.inputs[input], Moment::Old)->scans ||
                   std::ranges::any_of(matches, [](const Match& match) { return is_equality(match.comparison); });
        });
        const auto chosen = opener == remaining_.end() ? remaining_ : Positions{*opener};
        const auto inputs =
            mapped(chosen, [&](idx_t input) { return rules_.evaluate(node_.inputs[input], moments_[input]); });
        const auto left = rows_;
        rows_ = join(concat({left}, inputs), {});
        auto first = left->width();
        for (const auto input : chosen) {
            place(input, first);
            first += node_.inputs[input]->width();
        }
        auto tests = take_ready_conditions();
        // These narrow the join. They are tested again, with their errors, when it is whole.
        for (const auto& condition : conditions_) {
            const auto sides = is_ready(condition) ? as_comparison(*substitute(condition, at_)) : std::nullopt;
            if (sides && sides->comparison == Comparison::COMPARE_EQUAL) {
                tests.push_back(compare(or_null(sides->left), sides->comparison, or_null(sides->right)));
            }
        }
        rows_ = read_whole(left, inputs, tests, "a join that no index serves");
    }

    Rules& rules_;
    const Node& node_;
    std::vector<Moment> moments_;
    Positions starts_{0};
    NodePtr rows_;
    // Where each column of the join is in the rows so far, or null.
    Exprs at_;
    Positions remaining_;
    Exprs conditions_;
    Matches matches_;
    std::optional<idx_t> weight_to_cancel_;
};

// An inequality whose right side is on one input, in columns that nothing else uses.
std::optional<Compared> find_moving_bound(const Node& join, idx_t first, idx_t end, const ColumnSet& wanted) {
    const auto& conditions = join.as<Join>()->conditions;
    for (const auto& condition : conditions) {
        auto sides = as_comparison(*condition);
        if (!sides || !is_range(sides->comparison)) continue;
        if (!uses_only(sides->right, first, end)) sides = sides->flipped();
        const bool is_other = uses_only(sides->left, 0, first) || uses_only(sides->left, end, join.width());
        if (!uses_only(sides->right, first, end) || !is_other) continue;
        auto used = wanted;
        for (const auto& other : conditions) used.merge(other == condition ? ColumnSet{} : columns_of(*other));
        if (std::ranges::none_of(columns_of(*sides->right), [&](idx_t at) { return used.contains(at); })) return sides;
    }
    return std::nullopt;
}

// Appends to each changed row the furthest bound among those that differ from it only in the bound, if their weights
// cancel, and otherwise NULL.
NodePtr with_furthest_bound(const Functions& functions, const NodePtr& change, const Expr& bound,
                            Comparison comparison) {
    Exprs others;
    for (idx_t at = 0; at + 1 < change->width(); at++) {
        if (!columns_of(*bound).contains(at)) others.push_back(change->column(at));
    }
    const auto groups = concat(functions.identity(others), {boolean(true)});
    const auto known = or_null(bound);
    const auto totals = aggregate(change, groups,
                                  {functions.aggregate("sum", {if_else(is_null(known), bigint(0), weight_of(change))}),
                                   functions.aggregate(is_less(comparison) ? "min" : "max", {known})});
    const auto rows = join({change, totals}, same_values(groups, totals->columns(), change->width()));
    const auto cancels =
        compare(rows->column(rows->width() - 2), Comparison::COMPARE_EQUAL, constant(Value::HUGEINT(0)));
    return project(
        rows, concat(change->columns(), {named(only_if(cancels, cast(rows->last(), bound->return_type)), "furthest")}));
}

}  // namespace

NodePtr join_change(Rules& rules, const NodePtr& node, const ColumnSet& wanted) {
    const bool cancels_at_once = rules.stray_pairs() == StrayPairs::CancelAtOnce;
    std::vector moments(node->inputs.size(), Moment::Old);
    Nodes terms{no_rows(concat(node->fields, {{"weight", LogicalType::BIGINT}}))};
    Exprs untested;
    idx_t end = 0;
    for (idx_t i = 0; i < node->inputs.size(); moments[i++] = Moment::New) {
        const auto first = std::exchange(end, end + node->inputs[i]->width());
        auto change = rules.change(node->inputs[i]);
        if (change->is<NoRows>()) continue;
        // Stray pairs cancel at once only if every term has them.
        auto test = cancels_at_once ? std::nullopt : find_moving_bound(*node, first, end, wanted);
        if (test) {
            JoinWalk trial(rules, *node, change, {}, moments);
            trial.place(i, 0);
            if (trial.finds_one(test->left)) test.reset();
        }
        const bool cancels_first = cancels_at_once || test || !node->inputs[i]->open_loops.empty();
        if (cancels_first) change = rules.consolidate(change);
        auto rows = change;
        Matches band;
        if (test) {
            rows = with_furthest_bound(rules.functions(), change, shift(test->right, -static_cast<int64_t>(first)),
                                       test->comparison);
            band.push_back({test->left,
                            is_less(test->comparison) ? Comparison::COMPARE_GREATERTHANOREQUALTO
                                                      : Comparison::COMPARE_LESSTHANOREQUALTO,
                            rows->last(), true});
        }
        JoinWalk walk(rules, *node, rows, band, moments);
        walk.place(i, 0);
        if (!cancels_first) walk.cancel_when_due();
        const auto term = walk.finish({weight_of(change)});
        terms.push_back(cancels_at_once ? term : filter(term, walk.untested()));
        untested = concat(untested, walk.untested());
    }
    return cancels_at_once ? filter(rules.consolidate(union_all(terms)), untested) : union_all(terms);
}

NodePtr join_lookup(Rules& rules, const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment) {
    JoinWalk walk(rules, *node, left, matches, std::vector(node->inputs.size(), moment));
    const auto rows = walk.finish(left->columns());
    return project(filter(rows, walk.untested()), concat(last_columns(rows, left->width()), node->columns()));
}

}  // namespace upwell
