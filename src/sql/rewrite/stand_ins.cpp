#include "sql/rewrite/stand_ins.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/planner.hpp>

#include "base/tasks.hpp"
#include "plan/translator.hpp"
#include "refresh/compiled_view.hpp"
#include "refresh/freshness.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

// Each costs a query that it cannot answer about a millisecond in a new connection.
constexpr size_t kMostCandidates = 32;

const std::set<std::string> kSessionFunctions{"getvariable",     "current_setting", "current_schema",
                                              "current_schemas", "in_search_path",  "alias"};

using Uses = std::map<ObjectKey, ObjectUse>;

// By folder, with all that the plan depends on. A null plan is one that this connection cannot use.
struct KnownPlans final : duckdb::ClientContextState {
    std::map<std::string, std::pair<std::string, OutlinePtr>> plans;
};

bool uses_time_zone(duckdb::LogicalOperator& op) {
    const auto has_zone = [](const duckdb::Expression& part) {
        // A lambda is taken to, since its body is not among the parts.
        if (part.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
            part.Cast<duckdb::BoundFunctionExpression>().function.HasBindLambdaCallback())
            return true;
        return duckdb::TypeVisitor::Contains(part.return_type, [](const LogicalType& type) {
            return type.id() == duckdb::LogicalTypeId::TIMESTAMP_TZ || type.id() == duckdb::LogicalTypeId::TIME_TZ;
        });
    };
    bool found = std::ranges::any_of(op.children, [](const auto& child) { return uses_time_zone(*child); });
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        op, [&](OwnedExpr* expr) { found = found || contains(**expr, has_zone); });
    return found;
}

// Hides the columns that the tables have gained. False if they have lost or moved any.
bool pin_known_columns(Pins& pins, const Uses& uses, const KnownColumns& known) {
    for (const auto& [key, use] : uses) {
        const auto columns = use.table ? known.find(use.object->folder) : known.end();
        if (columns == known.end()) continue;
        if (std::ranges::mismatch(columns->second, stored_names(use.snapshot->rows->schema)).in1 !=
            columns->second.end())
            return false;
        pins.pin(use.table, with_only(use.snapshot, columns->second));
    }
    return true;
}

// Null if the view's query could mean something else on this connection.
OutlinePtr translate_here(duckdb::ClientContext& context, const ObjectUse& view, const Uses& uses) {
    const auto& name = view.object->name;
    const auto definition = definition_of(*view.snapshot, name);
    auto theirs = definition.settings.options;
    auto ours = QuerySettings::of(context).options;
    const bool has_other_zone = theirs["TimeZone"] != ours["TimeZone"];
    for (auto* options : {&theirs, &ours})
        std::erase_if(*options, [](const auto& it) { return it.first == "TimeZone" || it.first == "search_path"; });
    auto& pins = Pins::of(context);
    if (theirs != ours || !definition.settings.variables.empty() ||
        !pin_known_columns(pins, uses, known_columns_of(*view.snapshot, name)))
        return nullptr;

    duckdb::Parser parser(context.GetParserOptions());
    parser.ParseQuery(definition.query);
    duckdb::Planner planner(context);
    bool is_private = false;
    planner.binder->SetCatalogLookupCallback([&](duckdb::CatalogEntry& entry) {
        if (entry.type == duckdb::CatalogType::SCHEMA_ENTRY) return;
        is_private |=
            entry.internal ? kSessionFunctions.contains(entry.name) : entry.ParentCatalog().IsTemporaryCatalog();
    });
    pins.forget_uses();
    planner.CreatePlan(std::move(parser.statements.at(0)));
    if (is_private || !std::ranges::equal(std::views::keys(pins.uses()), view.object->dependencies) ||
        planner.types.size() != view.snapshot->rows->schema.size() || (has_other_zone && uses_time_zone(*planner.plan)))
        return nullptr;
    planner.plan->ResolveOperatorTypes();
    const auto whole_table = [&](const FileSet& rows) {
        const auto is_it = [&](const auto& it) { return it.second.table && it.second.snapshot->rows->id == rows.id; };
        return relation_of(*std::ranges::find_if(uses, is_it)->second.snapshot->rows);
    };
    return outline_of(Translator(context, whole_table).rows_of(*planner.plan));
}

OutlinePtr plan_of(duckdb::ClientContext& context, const ObjectUse& view, const Uses& uses) {
    auto basis = fmt::format("{} {} {}", LakeTransaction::of(context).names()->version,
                             QuerySettings::of(context).script(), view.snapshot->domains.at(kColumnsDomain));
    for (const auto& key : view.object->dependencies) {
        if (const auto& snapshot = uses.at(key).snapshot) basis += fmt::format(" {}", snapshot->header->revision);
    }
    auto& plans = context.registered_state->GetOrCreate<KnownPlans>("upwell_stand_ins")->plans;
    if (plans.size() > 8 * kMostCandidates) plans.clear();
    auto& [known_basis, plan] = plans[view.object->folder];
    if (std::exchange(known_basis, basis) == basis) return plan;
    plan = nullptr;
    attempt([&] { plan = translate_here(context, view, uses); });
    Pins::of(context).unpin_all();
    return plan;
}

}  // namespace

RelationPtr relation_of(const FileSet& rows) {
    return std::make_shared<Relation>(Relation::Kind::Source, rows.id, "", rows.schema);
}

std::vector<StandIn> find_stand_ins(duckdb::ClientContext& context) {
    const auto uses = Pins::of(context).uses();
    if (uses.empty()) return {};
    auto& transaction = LakeTransaction::of(context);
    const auto names = transaction.names();
    // The transaction's own writes are in no view.
    if (transaction.has_written()) return {};
    const auto is_current = [&](const ObjectUse& view) {
        return is_level(LakeDatabase::of(*context.db).names(), *names, position_of(*view.snapshot, view.object->name),
                        [&](const CatalogObjectPtr& object) { return transaction.use(object).snapshot; });
    };
    std::vector<StandIn> found;
    size_t candidates = 0;
    for (const auto& [key, object] : names->objects) {
        const auto& read = object->dependencies;
        if (object->kind != ObjectKind::MaterializedView || !object->options.allows_rewrite ||
            object->options.is_streaming || read.empty() ||
            !std::ranges::all_of(read, [&](const ObjectKey& other) { return uses.contains(other); }))
            continue;
        if (++candidates > kMostCandidates) break;
        // A view that cannot be read is no reason for the query to fail.
        attempt([&] {
            const auto glanced = transaction.glance(object);
            if (!is_current(glanced)) return;
            if (auto plan = plan_of(context, glanced, uses)) found.push_back({glanced, std::move(plan)});
        });
    }
    std::ranges::stable_sort(found, {}, [](const StandIn& each) { return each.view.snapshot->rows->live_rows(); });
    return found;
}

}  // namespace upwell
