#include "refresh/explain.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/print.hpp"

namespace upwell {
namespace {

template <class Lines>
std::string section(std::string_view title, const Lines& lines) {
    return lines.empty() ? "" : fmt::format("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
}

std::vector<std::string> lines_of(const std::string& text) { return duckdb::StringUtil::Split(text, '\n'); }

std::string key_line(const ViewPlan& plan) {
    const auto& view = *plan.view.relation;
    if (!view.key) return "Key: none\n";
    if (view.key->empty()) return "Key: none needed, as the view has at most one row\n";
    const auto names = mapped(*view.key, [&](idx_t at) { return quote_name(view.schema[at].name); });
    return fmt::format("Key: {} ({})\n", fmt::join(names, ", "), plan.primary_key.empty() ? "inferred" : "declared");
}

}  // namespace

std::string explain_view(CompiledView& view, const Workplace& place) {
    if (view.is_streaming()) return "Incremental: yes\n  A streaming table appends what its query makes of new rows.\n";
    if (const auto& obstacle = view.obstacle())
        return fmt::format("Incremental: no ({})\n  {}\n", obstacle->code, obstacle->sentence);
    const auto& plan = *view.plan();
    if (view.definition().policy == Policy::Partitions)
        return "Incremental: by partition\n  The view's refresh policy is PCT.\n" + key_line(plan);
    if (!view.keeps_states())
        return "Incremental: no (POLICY_FULL)\n  The view's refresh policy is FULL.\n" + key_line(plan);

    std::set<std::string> indexes;
    std::set<std::string> notes;
    for (const auto& node : inputs_first(view.change_plan(place, StrayPairs::CancelLate).roots())) {
        if (const auto* note = node->as<Note>()) notes.insert(note->text);
        if (const auto* probe = node->as<Probe>())
            indexes.insert(index_text(*probe, *node->inputs[1]->as<Scan>()->relation));
    }
    const auto states = mapped(plan.states, [](const Fill& state) {
        return fmt::format("{} ({})", state.relation->name, fmt::join(column_names(state.relation->schema), ", "));
    });
    return "Incremental: yes\n" + key_line(plan) + section("Plan", lines_of(explain_rules(plan))) +
           section("State", states) + section("Indexes", indexes) +
           section("Work that does not follow the change", notes);
}

std::string explain_choice(const Refresh& refresh) {
    std::vector<std::string> changes;
    for (const auto& source : refresh.compiled().sources()) {
        const auto range = refresh.sources().find(source.id);
        if (range == refresh.sources().end() || range->second.changes.empty()) continue;
        uint64_t added = 0;
        uint64_t removed = 0;
        for (const auto& change : range->second.changes)
            (change.weight > 0 ? added : removed) += change.rows.cardinality();
        changes.push_back(fmt::format("{}: version {} to {}, {} rows added, {} removed", source.object->name.text(),
                                      range->second.before->version, range->second.after->version, added, removed));
    }
    const auto& record = refresh.record();
    const auto reason = record.reason ? fmt::format(" ({})\n  {}", record.reason->code, record.reason->sentence) : "";
    const auto& estimates = record.estimates;
    const auto weighed = estimates && !is_tiny(*estimates)
                             ? fmt::format("Estimates: {:.0f} ms incremental, {:.0f} ms full\n",
                                           estimates->incremental_ms, estimates->full_ms)
                             : "";
    return section("Changes", changes) + weighed + fmt::format("Refresh: {}{}\n", record.mode, reason);
}

std::string explain_outcome(const RefreshRecord& record) {
    return fmt::format("  {} rows read, {} inserted, {} deleted, {:.2f} ms\n", record.rows_read, record.rows_inserted,
                       record.rows_deleted, record.duration_ms);
}

std::string explain_change_plan(const Refresh& refresh, const Workplace& place, const Profile* profile) {
    if (!refresh.compiled().keeps_states()) return "";
    auto roots = refresh.compiled().change_plan(place, refresh.stray_pairs()).roots();
    const auto ran = [&](const NodePtr& root) {
        return profile == nullptr || std::ranges::any_of(inputs_first({root}), [&](const NodePtr& node) {
                   return profile->of(*node).has_value();
               });
    };
    const auto shown = [&](Nodes nodes) {
        // The line of a Probe or an Apply already names its relation.
        std::erase_if(nodes, [&](const NodePtr& node) {
            return (node->is<Scan>() && node->width() == 0 && node->inputs.empty()) || !ran(node);
        });
        return nodes;
    };
    PrintStyle style{.inputs = [&](const Node& node) { return shown(node.inputs); }};
    if (profile != nullptr) {
        style.remark = [&](const Node& node) -> std::string {
            const auto cost = profile->of(node);
            if (!cost) return "";
            const auto time = fmt::format("{:.2f} ms", std::chrono::duration<double, std::milli>(cost->time).count());
            return node.is<Apply>() ? time : fmt::format("{} rows, {}", cost->rows, time);
        };
    }
    return section("Change plan", lines_of(print(shown(roots), style)));
}

}  // namespace upwell
