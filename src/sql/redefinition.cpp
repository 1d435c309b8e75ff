#include "sql/redefinition.hpp"

#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression_binder/constant_binder.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "sql/lake/definitions.hpp"
#include "table/file_reader.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

using duckdb::idx_t;

constexpr auto kError = duckdb::ExceptionType::BINDER;

bool has(const Positions& columns, idx_t column) { return std::ranges::count(columns, column) > 0; }

}  // namespace

Redefinition::Redefinition(Statement& statement, const CatalogObject& object)
    : context_(statement.context()),
      name_(object.name.text()),
      table_(statement.engine.catalog().table(object)),
      base_(hold_latest(*table_)),
      definition_(base_.snapshot->definition()) {}

idx_t Redefinition::position_of(const std::string& name) const {
    const auto position = find_column(definition_.schema, name);
    if (!position) fail(kError, "{} has no column {}", name_, quote_name(name));
    return *position;
}

void Redefinition::require_free(const std::string& name) const {
    if (find_column(definition_.schema, name)) fail(kError, "{} has a column {} already", name_, quote_name(name));
}

duckdb::unique_ptr<duckdb::Expression> Redefinition::bind_default(const Column& column) {
    duckdb::unique_ptr<duckdb::Expression> bound;
    context_.RunFunctionInTransaction([&] {
        auto parsed = duckdb::Parser::ParseExpressionList(column.default_sql.empty() ? "NULL" : column.default_sql);
        if (parsed.at(0)->HasParameter()) fail(kError, "a DEFAULT cannot have parameters");
        const auto binder = duckdb::Binder::CreateBinder(context_);
        duckdb::ConstantBinder constants(*binder, context_, "DEFAULT value");
        constants.target_type = column.type;
        bound = constants.Bind(parsed.at(0));
    });
    return bound;
}

void Redefinition::add_column(const std::string& sql, const TableClauses& clauses, IfExists if_exists) {
    duckdb::Parser parser(context_.GetParserOptions());
    parser.ParseQuery(fmt::format("CREATE TABLE added ({}\n)", sql));
    auto& info = parser.statements.at(0)->Cast<duckdb::CreateStatement>().info->Cast<duckdb::CreateTableInfo>();
    if (info.columns.LogicalColumnCount() != 1) refuse_unsupported("adding a constraint");
    auto& declared = info.columns.GetColumnMutable(duckdb::LogicalIndex(0));
    context_.RunFunctionInTransaction(
        [&] { duckdb::Binder::CreateBinder(context_)->BindLogicalType(declared.TypeMutable()); });
    const auto added = to_definition(info, clauses);
    const auto& column = added.schema.front();
    if (!added.primary_key.empty()) refuse_unsupported("adding a PRIMARY KEY", "CREATE OR REPLACE TABLE sets one");
    if (if_exists == IfExists::Keep && find_column(definition_.schema, column.name)) return;
    require_free(column.name);
    defaults_.push_back(bind_default(column));
    must_refill_ |= !column.default_sql.empty() || !column.nullable;
    definition_.schema.push_back(column);
}

void Redefinition::drop_column(const std::string& name) {
    const auto position = position_of(name);
    const auto refuse = [&](std::string_view cause) {
        fail(kError, "cannot drop the column {} of {}: {}", quote_name(name), name_, cause);
    };
    if (has(definition_.primary_key, position)) refuse("it is in the PRIMARY KEY");
    if (has(definition_.partition_columns, position)) refuse("the table is partitioned by it");
    auto others = every_position(definition_.schema.size());
    std::erase(others, position);
    definition_ = definition_.with_columns(others);
    set_property(definition_, kColumnMappingProperty, "name");
}

void Redefinition::rename_column(const std::string& name, const std::string& new_name) {
    auto& renamed = column(name);
    if (!duckdb::StringUtil::CIEquals(name, new_name)) require_free(new_name);
    renamed.physical_name = renamed.stored_name();
    renamed.name = new_name;
    set_property(definition_, kColumnMappingProperty, "name");
}

void Redefinition::set_default(const std::string& name, const std::string& sql) {
    column(name).default_sql = duckdb::Parser::ParseExpressionList(sql).at(0)->ToString();
    bind_default(column(name));
}

void Redefinition::forbid_nulls(const std::string& name) {
    const ReadRequest request{base_.snapshot->rows->schema, {position_of(name)}};
    for (const auto& file : base_.snapshot->rows->files) {
        if (!file->parquet()->statistics(request.schema, request.columns[0]).summary.CanHaveNull()) continue;
        FileReader(context_, request, *file).read_all([&](duckdb::DataChunk& values) {
            throw_if_interrupted(context_);
            if (!duckdb::VectorOperations::HasNull(values.data[0], values.size())) return;
            fail(duckdb::ExceptionType::CONSTRAINT, "cannot make {}.{} NOT NULL: it holds a NULL", name_,
                 quote_name(name));
        });
    }
    column(name).nullable = false;
}

void Redefinition::allow_nulls(const std::string& name) {
    if (has(definition_.primary_key, position_of(name)))
        fail(kError, "{} is in the PRIMARY KEY of {}, and so NOT NULL", quote_name(name), name_);
    column(name).nullable = true;
}

// Delta has no default for the rows of older files.
void Redefinition::refill(RowsEdit& rows) {
    const auto& old = *base_.snapshot->rows;
    const auto added = std::span(definition_.schema).subspan(old.schema.size());
    duckdb::ExpressionExecutor executor(context_);
    for (const auto& value : defaults_) executor.AddExpression(*value);
    duckdb::DataChunk values;
    values.Initialize(context_, column_types({added.begin(), added.end()}));
    const auto appender = rows.appender();
    const ReadRequest request{old.schema, every_position(old.schema.size())};
    for (const auto& file : old.files) {
        FileReader(context_, request, *file).read_all([&](duckdb::DataChunk& chunk) {
            throw_if_interrupted(context_);
            values.Reset();
            executor.Execute(chunk, values);
            duckdb::DataChunk whole;
            for (auto& column : chunk.data) whole.data.emplace_back(column);
            for (size_t at = 0; at < added.size(); ++at) {
                if (!added[at].nullable && duckdb::VectorOperations::HasNull(values.data[at], chunk.size())) {
                    fail(duckdb::ExceptionType::CONSTRAINT, "{} has rows, so the NOT NULL column {} needs a DEFAULT",
                         name_, quote_name(added[at].name));
                }
                whole.data.emplace_back(values.data[at]);
            }
            whole.SetCardinality(chunk);
            appender->append(whole);
        });
    }
    appender->finish();
}

void Redefinition::commit(Operation operation) {
    TableWrite write(context_, table_, base_.snapshot, definition_);
    if (must_refill_) {
        context_.RunFunctionInTransaction([&] { refill(write.rows()); });
    } else {
        write.rows().reset(base_.snapshot->rows->files);
    }
    write.commit(std::move(operation));
}

}  // namespace upwell
