#include "python/arrow.hpp"

#include <duckdb/common/arrow/result_arrow_wrapper.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/external_dependencies.hpp>
#include <duckdb/main/relation/view_relation.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "base/error.hpp"

namespace upwell::python {
namespace {

namespace nb = nanobind;

constexpr auto kCapsuleName = "arrow_array_stream";
constexpr duckdb::idx_t kBatchRows = 131072;

// Lives as long as a view or a plan refers to it. DuckDB calls it from any thread, without the GIL.
class ArrowSource : public duckdb::DependencyItem {
public:
    explicit ArrowSource(nb::object table) : table_(std::move(table)) {}
    ~ArrowSource() override {
        const nb::gil_scoped_acquire gil;
        table_.reset();
    }

    static duckdb::unique_ptr<duckdb::ArrowArrayStreamWrapper> produce(const ArrowSource* source,
                                                                       duckdb::ArrowStreamParameters& /*pushed*/) {
        return source->open();
    }

    static void describe(const ArrowSource* source, ArrowSchema& schema) {
        duckdb::ArrowSchemaWrapper described;
        source->open()->GetSchema(described);
        schema = std::exchange(described.arrow_schema, {});
    }

private:
    duckdb::unique_ptr<duckdb::ArrowArrayStreamWrapper> open() const {
        const nb::gil_scoped_acquire gil;
        try {
            const auto capsule = nb::cast<nb::capsule>(table_.attr("__arrow_c_stream__")());
            auto stream = duckdb::make_uniq<duckdb::ArrowArrayStreamWrapper>();
            stream->arrow_array_stream = std::exchange(*static_cast<ArrowArrayStream*>(capsule.data()), {});
            return stream;
        } catch (const nb::python_error& error) {
            fail(duckdb::ExceptionType::INVALID_INPUT, "cannot read the registered table: {}", error.what());
        }
    }

    nb::object table_;
};

template <class T>
duckdb::unique_ptr<duckdb::ParsedExpression> pointer_constant(T* pointer) {
    return duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value::POINTER(reinterpret_cast<uintptr_t>(pointer)));
}

}  // namespace

nb::capsule export_arrow(duckdb::unique_ptr<duckdb::QueryResult> result) {
    // Releasing the stream deletes its wrapper.
    auto* wrapper = new duckdb::ResultArrowArrayStreamWrapper(std::move(result), kBatchRows);
    return {new ArrowArrayStream(wrapper->stream), kCapsuleName, [](void* data) noexcept {
                const std::unique_ptr<ArrowArrayStream> stream(static_cast<ArrowArrayStream*>(data));
                if (stream->release != nullptr) stream->release(stream.get());
            }};
}

void create_arrow_view(duckdb::Connection& connection, const std::string& name, nb::object table) {
    auto source = duckdb::make_shared_ptr<ArrowSource>(std::move(table));
    const nb::gil_scoped_release released;
    duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
    arguments.push_back(pointer_constant(source.get()));
    arguments.push_back(pointer_constant(&ArrowSource::produce));
    arguments.push_back(pointer_constant(&ArrowSource::describe));
    auto scan = duckdb::make_uniq<duckdb::TableFunctionRef>();
    // This variant of arrow_scan leaves projections and filters to DuckDB.
    scan->function = duckdb::make_uniq<duckdb::FunctionExpression>("arrow_scan_dumb", std::move(arguments));
    scan->external_dependency = duckdb::make_shared_ptr<duckdb::ExternalDependency>();
    scan->external_dependency->AddDependency("replacement_cache", std::move(source));  // the name that it looks for
    duckdb::make_shared_ptr<duckdb::ViewRelation>(connection.context, std::move(scan), name)
        ->CreateView(name, /*replace=*/true, /*temporary=*/true);
}

}  // namespace upwell::python
