#include "plan/keys.hpp"

#include <unordered_map>

namespace upwell {
namespace {

using Keys = std::vector<ColumnSet>;

// Joins multiply the candidates.
constexpr size_t kMostKeys = 8;

std::optional<ColumnSet> plain_columns(const Exprs& values) {
    ColumnSet columns;
    for (const auto& value : values) {
        const auto position = as_column(value);
        if (!position) return std::nullopt;
        columns.insert(*position);
    }
    return columns;
}

bool covers_one(const ColumnSet& columns, const Keys& keys) {
    return std::ranges::any_of(keys, [&](const ColumnSet& key) { return std::ranges::includes(columns, key); });
}

Keys shifted(const Keys& keys, idx_t offset) {
    return mapped(keys, [&](const ColumnSet& key) {
        ColumnSet moved;
        for (const auto position : key) moved.insert(position + offset);
        return moved;
    });
}

Keys products(const Keys& left, const Keys& right) {
    Keys keys;
    for (const auto& first : left) {
        for (auto second : right) {
            second.insert(first.begin(), first.end());
            keys.push_back(std::move(second));
        }
    }
    return keys;
}

// Each equality both ways round.
std::vector<Compared> equalities(const Exprs& conditions) {
    std::vector<Compared> found;
    for (const auto& condition : conditions) {
        const auto sides = as_comparison(*condition);
        if (sides && is_equality(sides->comparison)) found.insert(found.end(), {*sides, sides->flipped()});
    }
    return found;
}

// The columns from `first` up to `end` that the conditions tie to columns among `known`.
ColumnSet tied_columns(const Exprs& conditions, idx_t first, idx_t end, const ColumnSet& known) {
    ColumnSet tied;
    for (const auto& equality : equalities(conditions)) {
        const auto position = as_column(equality.left);
        if (position && *position >= first && *position < end &&
            std::ranges::includes(known, columns_of(*equality.right))) {
            tied.insert(*position);
        }
    }
    return tied;
}

ColumnSet range_of(idx_t first, idx_t end) {
    ColumnSet columns;
    for (idx_t i = first; i < end; i++) columns.insert(i);
    return columns;
}

class KeyFinder {
public:
    const Keys& keys(const NodePtr& node) {
        if (const auto known = found_.find(node.get()); known != found_.end()) return known->second;
        auto keys = node->has_one_row ? Keys{ColumnSet{}} : find(*node);
        std::ranges::stable_sort(keys, {}, &ColumnSet::size);
        keys.resize(std::min(keys.size(), kMostKeys));
        return found_[node.get()] = std::move(keys);
    }

private:
    Keys find(const Node& node) {
        if (const auto* op = node.as<Scan>()) {
            if (!op->relation->key) return {};
            const auto read = mapped(op->columns, [&](idx_t at) { return column(at, op->relation->schema[at].type); });
            return through({{op->relation->key->begin(), op->relation->key->end()}}, read);
        }
        if (const auto* op = node.as<Project>()) return through(keys(node.inputs[0]), op->values);
        if (const auto* op = node.as<Aggregate>()) {
            return concat(through(keys(node.inputs[0]), op->groups), {range_of(0, op->groups.size())});
        }
        if (const auto* op = node.as<Join>()) return of_join(node, op->conditions);
        if (const auto* op = node.as<OuterJoin>(); op != nullptr && op->keeps == OuterJoin::Keeps::Left) {
            const auto split = node.inputs[0]->width();
            const auto right = shifted(keys(node.inputs[1]), split);
            const bool has_one_match =
                covers_one(tied_columns(op->conditions, split, node.width(), range_of(0, split)), right);
            return has_one_match ? keys(node.inputs[0]) : products(keys(node.inputs[0]), right);
        }
        if (const auto* op = node.as<Top>()) {
            const auto partition = plain_columns(op->partition);
            const bool keeps_one = op->limit == 1 && op->ties == Top::Ties::Cut && partition;
            return concat(keys(node.inputs[0]), keeps_one ? Keys{*partition} : Keys{});
        }
        if (const auto* op = node.as<Recursive>(); op != nullptr && op->kind == Recursive::Kind::Set) {
            return {range_of(0, node.width())};
        }
        const bool keeps_rows = node.is<Filter>() || node.is<Exists>() || node.is<Threshold>() || node.is<AsOf>() ||
                                node.is<Window>() || node.is<Stored>() || node.is<Either>();
        return keeps_rows ? keys(node.inputs[0]) : Keys{};
    }

    static Keys through(const Keys& keys, const Exprs& values) {
        Keys kept;
        for (const auto& key : keys) {
            ColumnSet moved;
            for (const auto position : key) {
                const auto found = std::ranges::find(values, std::optional(position), as_column);
                if (found != values.end()) moved.insert(found - values.begin());
            }
            if (moved.size() == key.size()) kept.push_back(std::move(moved));
        }
        return kept;
    }

    // An input whose key is tied to the others adds no rows, so it needs no place in the join's key.
    Keys of_join(const Node& node, const Exprs& conditions) {
        Positions starts{0};
        for (const auto& input : node.inputs) starts.push_back(starts.back() + input->width());
        const auto keys_of = [&](idx_t i) { return shifted(keys(node.inputs[i]), starts[i]); };
        auto remaining = every_position(node.inputs.size());
        auto known = range_of(0, node.width());
        const auto remove_if_tied = [&](idx_t i) {
            auto others = known;
            std::erase_if(others, [&](idx_t position) { return position >= starts[i] && position < starts[i + 1]; });
            if (!covers_one(tied_columns(conditions, starts[i], starts[i + 1], others), keys_of(i))) return false;
            known = std::move(others);
            return true;
        };
        while (std::erase_if(remaining, remove_if_tied) > 0) {
        }
        Keys result{ColumnSet{}};
        for (const auto i : remaining) {
            result = products(result, keys_of(i));
            result.resize(std::min(result.size(), kMostKeys));
        }
        for (const auto& equality : equalities(conditions)) {
            const auto from = as_column(equality.left);
            const auto to = as_column(equality.right);
            for (auto key : Keys(result)) {
                if (!from || !to || result.size() >= kMostKeys || key.erase(*from) == 0) continue;
                key.insert(*to);
                if (std::ranges::find(result, key) == result.end()) result.push_back(std::move(key));
            }
        }
        return result;
    }

    std::unordered_map<const Node*, Keys> found_;
};

}  // namespace

std::optional<Positions> infer_key(const NodePtr& node) {
    const auto keys = KeyFinder().keys(node);
    return keys.empty() ? std::nullopt : std::optional(Positions(keys[0].begin(), keys[0].end()));
}

bool is_unique_on(const NodePtr& node, const Exprs& values) {
    ColumnSet columns;
    for (const auto& value : values) {
        if (const auto position = as_column(value)) columns.insert(*position);
    }
    return covers_one(columns, KeyFinder().keys(node));
}

}  // namespace upwell
