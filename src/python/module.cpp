// The native half of the Python package, described in python/_upwell.pyi. Locking is left to the Python half.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <duckdb/common/error_data.hpp>
#include <duckdb/main/client_context.hpp>

#include "python/arrow.hpp"
#include "python/from_python.hpp"
#include "python/functions.hpp"
#include "python/to_python.hpp"
#include "sql/watch.hpp"

namespace upwell::python {
namespace {

namespace nb = nanobind;
using duckdb::StatementReturnType;

class Result {
public:
    Result(duckdb::shared_ptr<duckdb::ClientContext> context, duckdb::unique_ptr<duckdb::MaterializedQueryResult> rows)
        : context_(std::move(context)), rows_(std::move(rows)) {
        rows_->client_properties = context_->GetClientProperties();
    }

    bool has_rows() const { return rows_->properties.return_type != StatementReturnType::NOTHING; }

    int64_t row_count() const {
        const auto returned = rows_->properties.return_type;
        if (returned == StatementReturnType::QUERY_RESULT) return static_cast<int64_t>(rows_->RowCount());
        if (returned == StatementReturnType::NOTHING || rows_->RowCount() != 1) return -1;
        return rows_->GetValue<int64_t>(0, 0);
    }

    nb::list columns() const {
        nb::list columns;
        for (size_t i = 0; i < rows_->names.size(); ++i) {
            columns.append(nb::make_tuple(rows_->names[i], rows_->types[i].ToString()));
        }
        return columns;
    }

    nb::list next_rows() {
        auto& collection = rows_->Collection();
        if (next_chunk_ == collection.ChunkCount()) return {};
        duckdb::DataChunk chunk;
        collection.InitializeScanChunk(chunk);
        collection.FetchChunk(next_chunk_, chunk);
        auto rows = rows_to_python(chunk, rows_->client_properties.time_zone);
        ++next_chunk_;
        return rows;
    }

    nb::capsule arrow_stream(nb::handle /*requested_schema*/) { return export_arrow(std::move(rows_)); }

private:
    duckdb::shared_ptr<duckdb::ClientContext> context_;  // the rows may be in its database's memory
    duckdb::unique_ptr<duckdb::MaterializedQueryResult> rows_;
    duckdb::idx_t next_chunk_ = 0;
};

// Closing waits for DuckDB's threads, which may need the GIL to release registered tables.
std::shared_ptr<Session> open_session(const std::string& lake) {
    const nb::gil_scoped_release released;
    return {new Session(lake), [](Session* session) {
                const nb::gil_scoped_release closing;
                delete session;
            }};
}

Result execute(Session& session, const std::string& statement, const nb::dict& arguments) {
    Parameters parameters;
    for (const auto [name, value] : arguments) parameters[nb::cast<std::string>(name)] = value_from_python(value);
    std::optional<nb::python_error> raised_by_signal;
    const auto check_signals = [&] {
        const nb::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() == 0) return Verdict::Continue;
        raised_by_signal.emplace();
        return Verdict::Cancel;
    };
    duckdb::unique_ptr<duckdb::MaterializedQueryResult> rows;
    try {
        const nb::gil_scoped_release released;
        rows = execute_watched(session, statement, parameters, check_signals);
    } catch (const std::exception&) {
        if (!raised_by_signal) throw;
    }
    if (raised_by_signal) throw std::move(*raised_by_signal);
    return {session.connection().context, std::move(rows)};
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
        const duckdb::ErrorData data(error);
        const auto type = nb::module_::import_("upwell.errors")
                              .attr("error_class")(duckdb::Exception::ExceptionTypeToString(data.Type()));
        PyErr_Format(type.ptr(), "%s", data.Message().c_str());
    }
}

}  // namespace

NB_MODULE(_upwell, module) {
    nb::set_leak_warnings(false);  // a connection may stay open until the interpreter ends
    nb::register_exception_translator(translate_error);
    module.attr("version") = UPWELL_VERSION;
    module.def("split_statements", split_statements);
    module.def("open_session", open_session);

    nb::class_<Result>(module, "Result")
        .def_prop_ro("has_rows", &Result::has_rows)
        .def_prop_ro("row_count", &Result::row_count)
        .def_prop_ro("columns", &Result::columns)
        .def("next_rows", &Result::next_rows)
        .def("__arrow_c_stream__", &Result::arrow_stream, nb::arg("requested_schema") = nb::none());

    nb::class_<Session>(module, "Session")
        .def_prop_ro("in_transaction", [](Session& session) { return !session.connection().IsAutoCommit(); })
        .def("execute", execute, nb::keep_alive<0, 1>())
        .def("cancel", &Session::cancel, nb::call_guard<nb::gil_scoped_release>())
        .def(
            "create_function",
            [](Session& session, const std::string& name, nb::object call,
               const std::vector<std::string>& parameter_types, const std::string& return_type, bool is_deterministic) {
                create_function(session.connection(), name, std::move(call), parameter_types, return_type,
                                is_deterministic ? Results::Repeatable : Results::Varying);
            })
        .def("register", [](Session& session, const std::string& name, nb::object table) {
            create_arrow_view(session.connection(), name, std::move(table));
        });
}

}  // namespace upwell::python
