#include "exec/sound_try.hpp"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/list.hpp>

#include "exec/operators.hpp"

namespace upwell {
namespace {

using duckdb::FunctionData;
using duckdb::ScalarFunction;

constexpr duckdb::field_id_t kBodyField = 100;

// The TRY, over the function's arguments.
struct Body : FunctionData {
    explicit Body(Expr value) : expr(std::move(value)) {}

    duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<Body>(expr); }
    bool Equals(const FunctionData& other) const override { return same(expr, other.Cast<Body>().expr); }

    Expr expr;
};

struct Runner : duckdb::FunctionLocalState {
    Runner(duckdb::ClientContext& context, const duckdb::Expression& body) : executor(context, body) {}
    duckdb::ExpressionExecutor executor;
};

ScalarFunction try_function(const LogicalType& result) {
    ScalarFunction function(
        "upwell_try", {}, result,
        [](duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& out) {
            duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<Runner>().executor.ExecuteExpression(arguments,
                                                                                                             out);
        });
    function.varargs = LogicalType::ANY;
    function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    function.SetBindCallback(
        [](duckdb::ClientContext&, ScalarFunction&, duckdb::vector<OwnedExpr>&) -> duckdb::unique_ptr<FunctionData> {
            throw duckdb::BinderException("upwell_try is internal; use TRY");
        });
    function.SetInitStateCallback([](duckdb::ExpressionState& state, const duckdb::BoundFunctionExpression&,
                                     FunctionData* body) -> duckdb::unique_ptr<duckdb::FunctionLocalState> {
        return duckdb::make_uniq<Runner>(state.GetContext(), *body->Cast<Body>().expr);
    });
    function.SetSerializeCallback(
        [](duckdb::Serializer& serializer, const duckdb::optional_ptr<FunctionData> body, const ScalarFunction&) {
            serializer.WriteProperty(kBodyField, "body", body->Cast<Body>().expr->Copy());
        });
    function.SetDeserializeCallback(
        [](duckdb::Deserializer& deserializer, ScalarFunction&) -> duckdb::unique_ptr<FunctionData> {
            return duckdb::make_uniq<Body>(share(deserializer.ReadProperty<OwnedExpr>(kBodyField, "body")));
        });
    return function;
}

bool is_try(const duckdb::Expression& expr) { return expr.GetExpressionType() == duckdb::ExpressionType::OPERATOR_TRY; }

}  // namespace

Expr with_sound_try(const Expr& expr) {
    if (!expr || !contains(*expr, is_try)) return expr;
    return rewrite(*expr, [](const duckdb::Expression& part) -> Expr {
        if (!is_try(part)) return nullptr;
        Exprs arguments;
        auto body = part.Copy();
        auto& tried = body->Cast<duckdb::BoundOperatorExpression>().children[0];
        tried = with_sound_try(rewrite(*tried, [&](const duckdb::Expression& leaf) -> Expr {
                    if (leaf.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF) return nullptr;
                    return column(intern(arguments, share(leaf.Copy())), leaf.return_type);
                }))->Copy();
        return std::make_shared<duckdb::BoundFunctionExpression>(part.return_type, try_function(part.return_type),
                                                                 copies(arguments),
                                                                 duckdb::make_uniq<Body>(share(std::move(body))));
    });
}

void register_sound_try(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(try_function(LogicalType::ANY));
}

}  // namespace upwell
