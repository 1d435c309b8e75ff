#include "plan/prune.hpp"

#include <ranges>
#include <unordered_map>

#include "plan/build.hpp"

namespace upwell {
namespace {

struct Pruned {
    NodePtr node;
    // For each column of the original, where it is now, or null.
    Exprs columns;
};

idx_t passed_width(const Node& node) {
    idx_t width = 0;
    for (size_t i = 0; i < inputs_passed_on(node); i++) width += node.inputs[i]->width();
    return width;
}

bool needs_everything(const Node& node) { return node.is<Recursive>() || node.is<Iterate>() || node.is<Apply>(); }

// What is left of a node once it computes only the wanted columns.
struct Narrowed {
    Operator op;
    // The original's columns that it adds to those that it passes on.
    Positions own;
    // The original's inputs that it reads, with the columns that it needs of each.
    std::map<size_t, ColumnSet> needs;
    // Whether it only passes its first input on.
    bool is_idle = false;

    Narrowed(const Node& node, const ColumnSet& wanted) : op(node.op) {
        drop_unwanted(node, wanted);
        const bool only_adds = node.is<Window>() || node.is<Exists>() || node.is<Threshold>();
        is_idle = only_adds && wanted.lower_bound(passed_width(node)) == wanted.end();
        ColumnSet used(wanted.begin(), wanted.lower_bound(passed_width(node)));
        if (!is_idle) each_expr(op, [&](Expr& expr) { used.merge(columns_of(*expr)); });
        idx_t first = 0;
        for (size_t i = 0; i < (is_idle ? 1 : node.inputs.size()); i++) {
            const auto& input = *node.inputs[i];
            for (idx_t at = 0; at < input.width(); at++) {
                if (needs_everything(node) || (node.is<Union>() ? wanted.contains(at) : used.contains(first + at))) {
                    needs[i].insert(at);
                }
            }
            const bool is_last_hope = needs.empty() && i + 1 == node.inputs.size();
            if (!node.is<Join>() || !input.has_one_row || is_last_hope) needs[i];
            first += input.width();
        }
    }

private:
    void drop_unwanted(const Node& node, const ColumnSet& wanted) {
        const auto first = passed_width(node);
        for (idx_t at = first; at < node.width(); at++) own.push_back(at);
        const auto keep_wanted = [&](auto& list, idx_t start) {
            for (idx_t i = list.size(); i-- > 0;) {
                if (wanted.contains(start + i)) continue;
                list.erase(list.begin() + static_cast<ptrdiff_t>(i));
                std::erase(own, start + i);
            }
        };
        std::visit(Overloaded{
                       [&](Scan& it) { keep_wanted(it.columns, 0); },
                       [&](Changes& it) { keep_wanted(it.columns, 0); },
                       [&](Project& it) { keep_wanted(it.values, 0); },
                       [&](Aggregate& it) { keep_wanted(it.aggregates, it.groups.size()); },
                       [&](Window& it) { keep_wanted(it.functions, first); },
                       [&](Probe& it) { keep_wanted(it.columns, first); },
                       [](auto&) {},
                   },
                   op);
    }
};

class Pruner {
public:
    explicit Pruner(const Nodes& roots) {
        for (const auto& root : roots) {
            for (idx_t at = 0; at < root->width(); at++) wanted_[root.get()].insert(at);
            wanted_[root.get()];
        }
        for (const auto& node : inputs_first(roots) | std::views::reverse) {
            const auto wanted = wanted_.find(node.get());
            if (wanted == wanted_.end()) continue;
            const auto& narrowed = narrowed_.try_emplace(node.get(), *node, wanted->second).first->second;
            for (const auto& [i, columns] : narrowed.needs) {
                wanted_[node->inputs[i].get()].insert(columns.begin(), columns.end());
            }
        }
    }

    // Exactly these columns, in order.
    NodePtr select(const NodePtr& node, const ColumnSet& columns) {
        const auto& pruned = prune(node);
        return project(pruned.node, mapped(columns, [&](idx_t at) { return pruned.columns[at]; }));
    }

    const Pruned& prune(const NodePtr& node) {
        if (const auto done = pruned_.find(node.get()); done != pruned_.end()) return done->second;
        auto pruned = rebuild(*node, narrowed_.at(node.get()));
        return pruned_[node.get()] = std::move(pruned);
    }

private:
    Pruned rebuild(const Node& node, Narrowed narrowed) {
        Nodes inputs;
        Exprs moved;
        idx_t width = 0;
        for (size_t i = 0; i < node.inputs.size(); i++) {
            const auto first = moved.size();
            moved.resize(first + node.inputs[i]->width());
            const auto needs = narrowed.needs.find(i);
            if (needs == narrowed.needs.end()) continue;
            const auto input = input_for(node, i, needs->second);
            for (const auto at : needs->second)
                moved[first + at] = shift(input.columns[at], static_cast<int64_t>(width));
            width += input.node->width();
            inputs.push_back(input.node);
        }
        if (narrowed.is_idle) return {inputs[0], std::move(moved)};

        each_expr(narrowed.op, [&](Expr& expr) {
            const auto name = expr->GetAlias();
            expr = name.empty() ? substitute(expr, moved) : named(substitute(expr, moved), name);
        });
        const auto result = assemble(node, std::move(narrowed.op), inputs);
        moved.resize(passed_width(node));
        moved.resize(node.width());
        for (idx_t i = 0; i < narrowed.own.size(); i++) {
            moved[narrowed.own[i]] = result->column(result->width() - narrowed.own.size() + i);
        }
        return {result, std::move(moved)};
    }

    Pruned input_for(const Node& node, size_t i, const ColumnSet& needs) {
        const auto& input = node.inputs[i];
        const bool names_stored_rows = node.is<Scan>() || (node.is<Probe>() && i == 1) || (node.is<Apply>() && i == 0);
        if (names_stored_rows) return prune(input);
        // These do not carry their input's other columns along. Still, a join's rule gains by knowing what is used.
        const bool sheds_columns = node.is<Project>() || (node.is<Aggregate>() && !input->is<Join>());
        if (sheds_columns && prune(input).node->width() > 0) return prune(input);
        Pruned selected{select(input, needs), Exprs(input->width())};
        idx_t next = 0;
        for (const auto at : needs) selected.columns[at] = selected.node->column(next++);
        return selected;
    }

    static NodePtr assemble(const Node& node, Operator op, const Nodes& inputs) {
        if (const auto* it = std::get_if<Project>(&op)) return project(inputs[0], it->values);
        if (const auto* it = std::get_if<Aggregate>(&op)) return aggregate(inputs[0], it->groups, it->aggregates);
        if (const auto* it = std::get_if<Join>(&op)) return join(inputs, it->conditions);
        return remake(node, std::move(op), inputs);
    }

    std::unordered_map<const Node*, ColumnSet> wanted_;
    std::unordered_map<const Node*, Narrowed> narrowed_;
    std::unordered_map<const Node*, Pruned> pruned_;
};

}  // namespace

Nodes prune_columns(const Nodes& roots) {
    Pruner pruner(roots);
    return mapped(roots, [&](const NodePtr& root) {
        const auto all = every_position(root->width());
        return root->is<Apply>() ? pruner.prune(root).node : pruner.select(root, {all.begin(), all.end()});
    });
}

Nodes merge_equal_nodes(const Nodes& roots) {
    std::unordered_map<uint64_t, NodePtr> merged;
    const auto canonical = [&](const NodePtr& node) { return merged.at(node->digest); };
    for (const auto& node : inputs_first(roots)) {
        if (merged.contains(node->digest)) continue;
        auto copy = std::make_shared<Node>(*node);
        copy->inputs = mapped(node->inputs, canonical);
        merged[node->digest] = std::move(copy);
    }
    return mapped(roots, canonical);
}

}  // namespace upwell
