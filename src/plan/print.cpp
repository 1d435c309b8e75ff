#include "plan/print.hpp"

#include <fmt/ranges.h>

#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <unordered_map>

#include "base/text.hpp"

namespace upwell {
namespace {

// How expressions and relations are written: by name for people, or by identity for digests.
class Speller {
public:
    Speller() = default;
    explicit Speller(Fields fields) : fields_(std::move(fields)) {}

    Speller over(const Relation& relation) const {
        return fields_ ? Speller(fields_of(relation, every_position(relation.schema.size()))) : Speller();
    }
    bool is_for_people() const { return fields_.has_value(); }

    std::string operator()(const Expr& expr) const { return fields_ ? to_text(expr, *fields_) : signature(*expr); }
    std::string operator()(const Exprs& exprs, std::string_view separator = ", ") const {
        return fmt::to_string(fmt::join(mapped(exprs, *this), separator));
    }
    std::string operator()(const Ordering& ordering) const {
        return (*this)(ordering.value) + (ordering.direction == duckdb::OrderType::DESCENDING ? " DESC" : "") +
               (ordering.nulls == duckdb::OrderByNullType::NULLS_FIRST ? " NULLS FIRST" : "");
    }
    std::string operator()(const Relation& relation, const Positions& columns) const {
        const auto names = mapped(columns, [&](idx_t position) {
            const auto& column = relation.schema[position];
            if (fields_) return column.name;
            // A source's columns keep their identity when others come and go.
            const auto identity =
                relation.kind == Relation::Kind::Source ? column.identity() : std::to_string(position);
            return fmt::format("{} {}", quote_name(identity), column.type.ToString());
        });
        const auto& name = fields_ ? relation.name : relation.id;
        return columns.empty() ? name : fmt::format("{} ({})", name, fmt::join(names, ", "));
    }
    // Nothing if there are no expressions.
    std::string clause(std::string_view lead, const Exprs& exprs, std::string_view separator = ", ") const {
        return exprs.empty() ? "" : fmt::format("{}{}", lead, (*this)(exprs, separator));
    }

private:
    std::optional<Fields> fields_;
};

constexpr auto kAnd = " AND ";

std::string index_words(const Probe& probe, const Speller& stored) {
    const auto keys = mapped(probe.keys, [](const Probe::Key& key) { return key.indexed; });
    return fmt::format("({}){}{}{}", stored(keys), probe.order ? " by " + stored(probe.order) : "",
                       probe.reach ? " and " + stored(probe.reach) : "", stored.clause(" where ", probe.only, kAnd));
}

std::string probe_words(const Probe& probe, const Relation& relation, const Speller& spell) {
    constexpr std::array kVerbs{"Probe", "Probe or pad", "Probe whether", "Locate in"};
    const auto stored = spell.over(relation);
    const auto values = mapped(probe.keys, [&](const Probe::Key& key) {
        return spell(key.value) + (key.null_matches && !spell.is_for_people() ? " or null" : "");
    });
    auto text = fmt::format("{} {} index {} for ({})", kVerbs.at(static_cast<size_t>(probe.output)),
                            spell(relation, probe.columns), index_words(probe, stored), fmt::join(values, ", "));
    if (probe.lower.value) text += (probe.lower.inclusive ? " from " : " after ") + spell(probe.lower.value);
    if (probe.upper.value) text += (probe.upper.inclusive ? " to " : " before ") + spell(probe.upper.value);
    if (probe.least_reach) text += " reaching " + spell(probe.least_reach);
    if (probe.direction == duckdb::OrderType::DESCENDING) text += " backwards";
    if (probe.skip > 0) text += fmt::format(" skip {}", probe.skip);
    if (probe.limit) text += " limit " + spell(probe.limit);
    return text + stored.clause(" filter ", probe.filter, kAnd);
}

std::string project_words(const Node& node, const Project& op, const Speller& spell) {
    std::vector<std::string> parts;
    for (idx_t i = 0; i < op.values.size(); i++) {
        const auto text = spell(op.values[i]);
        const bool is_renamed = spell.is_for_people() && text != node.fields[i].name;
        parts.push_back(is_renamed ? fmt::format("{} AS {}", text, node.fields[i].name) : text);
    }
    return fmt::format("Project {}", fmt::join(parts, ", "));
}

std::string expand_words(const Expand& op, const Speller& spell) {
    auto text = fmt::format("Expand {}({})", op.function ? op.function->function.name : "unnest", spell(op.arguments));
    if (!op.function || spell.is_for_people()) return text;
    for (const auto& id : op.function->GetColumnIds()) text += fmt::format(" {}", id.GetPrimaryIndex());
    return text;
}

std::string words(const Node& node, const Speller& spell) {
    using std::string;
    const auto hidden = [&](auto value) { return spell.is_for_people() ? "" : fmt::format(" {}", value); };
    return std::visit(
        Overloaded{
            [&](const Scan& op) {
                constexpr std::array kMoments{"", " as it was", " as it is"};
                return "Scan " + spell(*op.relation, op.columns) + kMoments.at(static_cast<size_t>(op.moment));
            },
            [&](const NoRows&) { return string("No rows"); },
            [&](const OneRow&) { return string("One row"); },
            [&](const Constant& op) { return "Constant rows" + hidden(op.digest); },
            [&](const Now&) { return string("Clock"); },
            [&](const Work& op) { return (op.is_recurring ? "All rounds" : "Last round") + hidden(op.id); },
            [&](const Filter& op) { return "Filter " + spell(op.conditions, kAnd); },
            [&](const Project& op) { return project_words(node, op, spell); },
            [&](const Union&) { return string("Union all"); },
            [&](const Repeat& op) { return "Repeat " + spell(op.count); },
            [&](const Expand& op) { return expand_words(op, spell); },
            [&](const Join& op) { return "Join" + spell.clause(" on ", op.conditions, kAnd); },
            [&](const OuterJoin& op) {
                return (op.keeps == OuterJoin::Keeps::Left ? "Left join" : "Full join") +
                       spell.clause(" on ", op.conditions, kAnd);
            },
            [&](const Exists& op) { return "Exists" + spell.clause(" on ", op.keys, kAnd); },
            [&](const Threshold& op) { return "Threshold " + spell(op.test); },
            [&](const AsOf& op) {
                return "As-of join on " + spell(concat(op.keys, {op.starts}), kAnd) + " until " + spell(op.until);
            },
            [&](const Aggregate& op) {
                return (op.aggregates.empty() ? "Distinct" : "Aggregate " + spell(op.aggregates)) +
                       spell.clause(" by ", op.groups);
            },
            [&](const Window& op) { return "Window " + spell(op.functions); },
            [&](const Top& op) {
                return fmt::format("Top {}{}{}{}{}", op.limit, op.ties == Top::Ties::Kept ? " with ties" : "",
                                   spell.clause(" for each ", op.partition), op.order.empty() ? "" : " by ",
                                   fmt::join(mapped(op.order, spell), ", "));
            },
            [&](const Recursive& op) {
                return (op.keeps_duplicates ? "Recursive union all" : "Recursive union") +
                       spell.clause(" using key ", op.keys) + hidden(op.id) + hidden(static_cast<int>(op.kind));
            },
            [&](const Stored& op) { return "Stored as " + spell(*op.relation, {}); },
            [&](const Either&) { return string("Maintained as"); },
            [&](const Changes& op) { return "Changes of " + spell(*op.relation, op.columns); },
            [&](const Probe& op) { return probe_words(op, *node.inputs[1]->as<Scan>()->relation, spell); },
            [&](const Apply& op) { return "Apply to " + spell(*op.relation, {}); },
            [&](const Iterate& op) { return (op.level ? "Iterate by level" : "Iterate") + hidden(op.id); },
            [&](const Note& op) { return "Note: " + op.text; },
        },
        node.op);
}

// Spells a sort key as an ORDER BY list.
Expr abbreviated(const duckdb::Expression& expr) {
    return rewrite(expr, [](const duckdb::Expression& part) -> Expr {
        if (part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return nullptr;
        const auto& call = part.Cast<duckdb::BoundFunctionExpression>();
        if (call.function.name != "upwell_sort_key") return nullptr;
        std::vector<std::string> keys;
        for (size_t i = 0; i + 1 < call.children.size(); i += 2) {
            const auto order = as_constant(*call.children[i + 1]).value_or(Value("")).ToString();
            keys.push_back(abbreviated(*call.children[i])->ToString() + " " + order);
        }
        return named(column(0, part.return_type), fmt::format("order({})", fmt::join(keys, ", ")));
    });
}

class Printer {
public:
    explicit Printer(const PrintStyle& style) : style_(style) {}

    void count_readers(const NodePtr& node) {
        if (readers_[node->digest]++ > 0) return;
        for (const auto& input : inputs_of(*node)) count_readers(input);
    }

    void print(const Node& node, size_t depth) {
        text_.append(2 * depth, ' ');
        const auto inputs = inputs_of(node);
        if (readers_[node.digest] > 1 && !inputs.empty()) {
            const auto [entry, is_first] = numbers_.try_emplace(node.digest, numbers_.size() + 1);
            text_ += fmt::format(fmt::runtime(is_first ? "[{}] " : "see [{}]\n"), entry->second);
            if (!is_first) return;
        }
        Fields visible;
        for (const auto& input : node.inputs) visible = concat(std::move(visible), input->fields);
        const auto remark = style_.remark ? style_.remark(node) : "";
        text_ += words(node, Speller(visible)) + (remark.empty() ? "" : "  -- " + remark) + "\n";
        for (const auto& input : inputs) print(*input, depth + 1);
    }

    const std::string& text() const { return text_; }

private:
    Nodes inputs_of(const Node& node) const { return style_.inputs ? style_.inputs(node) : node.inputs; }

    const PrintStyle& style_;
    std::unordered_map<uint64_t, size_t> readers_;
    std::unordered_map<uint64_t, size_t> numbers_;
    std::string text_;
};

}  // namespace

std::string to_text(const Expr& expr, const Fields& fields) {
    Exprs names(fields.size());
    for (const auto position : columns_of(*expr)) {
        names.at(position) = named(column(position, fields.at(position).type), fields.at(position).name);
    }
    auto text = abbreviated(*substitute(expr, names))->ToString();
    text = duckdb::StringUtil::Replace(text, " ASC NULLS LAST", "");
    text = duckdb::StringUtil::Replace(text, " DESC NULLS LAST", " DESC");
    if (expr->GetExpressionClass() == duckdb::ExpressionClass::BOUND_COMPARISON) text = text.substr(1, text.size() - 2);
    return duckdb::StringUtil::Replace(text, "\n", " ");
}

std::string index_text(const Probe& probe, const Relation& relation) {
    return relation.name + " " + index_words(probe, Speller(Fields{}).over(relation));
}

std::string print(const Nodes& roots, const PrintStyle& style) {
    Printer printer(style);
    for (const auto& root : roots) printer.count_readers(root);
    for (const auto& root : roots) printer.print(*root, 0);
    return printer.text();
}

std::string signature(const Node& node) { return words(node, Speller()); }

}  // namespace upwell
