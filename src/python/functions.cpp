#include "python/functions.hpp"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/arrow/arrow_wrapper.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parser/parsed_data/create_scalar_function_info.hpp>

#include "base/error.hpp"

namespace upwell::python {
namespace {

namespace nb = nanobind;

// DuckDB calls it from any thread, without the GIL.
class Callable {
public:
    Callable(std::string name, nb::object call) : name_(std::move(name)), call_(std::move(call)) {}
    ~Callable() {
        const nb::gil_scoped_acquire gil;
        call_.reset();
    }

    void operator()(duckdb::DataChunk& arguments, duckdb::ClientContext& context, duckdb::Vector& result) const {
        auto properties = context.GetClientProperties();
        const auto types = arguments.GetTypes();
        duckdb::ArrowSchemaWrapper given_schema;
        duckdb::ArrowArrayWrapper given;
        duckdb::ArrowConverter::ToArrowSchema(&given_schema.arrow_schema, types, {types.size(), "argument"},
                                              properties);
        duckdb::ArrowConverter::ToArrowArray(arguments, &given.arrow_array, properties, {});

        duckdb::ArrowSchemaWrapper schema;
        auto returned = duckdb::make_uniq<duckdb::ArrowArrayWrapper>();
        call(given_schema.arrow_schema, given.arrow_array, schema.arrow_schema, returned->arrow_array);
        if (std::cmp_not_equal(returned->arrow_array.length, arguments.size())) {
            fail(duckdb::ExceptionType::INVALID_INPUT, "{}() returned {} values for {} rows", name_,
                 returned->arrow_array.length, arguments.size());
        }
        duckdb::ArrowTableSchema columns;
        duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, columns, schema.arrow_schema);
        duckdb::DataChunk values;
        values.Initialize(context, columns.GetTypes());
        values.SetCardinality(arguments.size());
        duckdb::ArrowScanLocalState scan(std::move(returned), context);
        duckdb::ArrowTableFunction::ArrowToDuckDB(scan, columns.GetColumns(), values, false);
        duckdb::VectorOperations::Cast(context, values.data[0], result, arguments.size());
        result.Flatten(arguments.size());
        if (arguments.size() == 1) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
    }

private:
    void call(ArrowSchema& given_schema, ArrowArray& given, ArrowSchema& schema, ArrowArray& returned) const {
        const nb::gil_scoped_acquire gil;
        try {
            const auto capsules = call_(nb::capsule(&given_schema, "arrow_schema"), nb::capsule(&given, "arrow_array"));
            schema = std::exchange(*static_cast<ArrowSchema*>(nb::cast<nb::capsule>(capsules[0]).data()), {});
            returned = std::exchange(*static_cast<ArrowArray*>(nb::cast<nb::capsule>(capsules[1]).data()), {});
        } catch (const nb::python_error& error) {
            fail(duckdb::ExceptionType::INVALID_INPUT, "{}() failed: {}", name_, error.what());
        }
    }

    std::string name_;
    nb::object call_;
};

}  // namespace

void create_function(duckdb::Connection& connection, const std::string& name, nb::object call,
                     const std::vector<std::string>& parameter_types, const std::string& return_type, Results results) {
    const auto callable = std::make_shared<Callable>(name, std::move(call));
    const nb::gil_scoped_release released;
    auto& context = *connection.context;
    context.RunFunctionInTransaction([&] {
        duckdb::ScalarFunction function(
            name, {}, duckdb::TransformStringToLogicalType(return_type, context),
            [callable](duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
                (*callable)(arguments, state.GetContext(), result);
            });
        for (const auto& type : parameter_types)
            function.arguments.push_back(duckdb::TransformStringToLogicalType(type, context));
        function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
        function.SetFallible();
        if (results == Results::Varying) function.SetVolatile();
        duckdb::CreateScalarFunctionInfo info(function);
        info.on_conflict = duckdb::OnCreateConflict::ALTER_ON_CONFLICT;
        duckdb::Catalog::GetSystemCatalog(context).CreateFunction(context, info);
    });
}

}  // namespace upwell::python
