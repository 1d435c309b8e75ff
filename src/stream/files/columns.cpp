#include "stream/files/columns.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/tasks.hpp"
#include "stream/files/reader.hpp"
#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

constexpr size_t kSampledFiles = 1000;
constexpr uint64_t kSampledRecords = 1'000'000;

void add_missing(Schema& columns, const Schema& others) {
    for (const auto& column : others) {
        if (!find_column(columns, column.name)) columns.push_back(column);
    }
}

}  // namespace

Schema infer_columns(duckdb::ClientContext& context, FileStore& store, const std::vector<ListedFile>& files,
                     const FileOptions& options) {
    Shape row;
    const size_t sampled = options.schema.empty() ? std::min(files.size(), kSampledFiles) : 0;
    uint64_t records = 0;
    for (size_t index = 0; index < sampled; ++index) {
        throw_if_interrupted(context);
        const auto share = (kSampledRecords - records) / (sampled - index);
        records += open_reader({context, store, files[index * files.size() / sampled], options})->survey(row, share);
    }
    auto columns = row.columns();
    if (columns.size() > kMaxColumns)
        fail(duckdb::ExceptionType::BINDER, "the files have more than {} columns; give a schema", kMaxColumns);

    Shape folders;
    for (const auto& name : options.partition_columns.value_or(std::vector<std::string>())) folders.field(name);
    for (const auto& file : files) {
        for (const auto& [name, value] : partition_values(file, options)) {
            auto& shape = folders.field(name);
            if (options.infers_partition_types) shape.see(type_of_text(value, {}));
        }
    }
    add_missing(columns, folders.columns());
    return columns;
}

Schema settle_columns(const Schema& inferred, const FileOptions& options) {
    auto columns = options.schema;
    add_missing(columns, inferred);
    add_missing(columns, options.hints);
    for (const auto& hint : options.hints) columns[*find_column(columns, hint.name)].type = hint.type;
    // A schema may name it, as Databricks' examples do.
    if (const auto rescued = find_column(columns, options.rescued_column)) columns.erase(columns.begin() + *rescued);
    return columns;
}

}  // namespace upwell::files
