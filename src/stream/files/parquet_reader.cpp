// A Parquet file as rows, by DuckDB's decoder. A value of another type is taken if it casts there and back unchanged.
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <parquet_reader.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "stream/files/file_bytes.hpp"
#include "stream/files/reader.hpp"
#include "table/sealed_file.hpp"

namespace upwell::files {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::Vector;
using duckdb::VectorOperations;

class ParquetReader final : public Reader {
public:
    explicit ParquetReader(const ReaderInput& input)
        : context_(input.context), file_(input.store, input.file.path, std::nullopt) {
        require_listed_size(input.file, file_.size());
        naming_file([&] {
            decoder_ = std::make_unique<duckdb::ParquetReader>(context_, file_.info(), duckdb::ParquetOptions());
        });
        for (const auto& column : decoder_->columns) stored_.push_back({column.name, column.type});
    }

    uint64_t survey(Shape& row, uint64_t /*most_records*/) override {
        for (const auto& column : stored_) row.field(column.name).see(column.type);
        return 0;
    }

    void read(const Schema& columns, duckdb::DataChunk& chunk, Misfits& misfits) override {
        naming_file([&] { decode(); });
        const idx_t count = decoded_.size();
        for (idx_t row = 0; row < count; ++row) misfits.add_row(++rows_read_);
        std::vector<bool> is_filled(columns.size());
        for (size_t index = 0; index < stored_.size(); ++index) {
            auto& values = decoded_.data[index];
            const auto& name = stored_[index].name;
            if (const auto column = find_column(columns, name)) {
                convert(values, chunk.data[*column], name, misfits);
                is_filled[*column] = true;
                continue;
            }
            for (idx_t row = 0; row < count; ++row) {
                if (!FlatVector::IsNull(values, row)) misfits.new_column(row, name, values.GetValue(row).ToString());
            }
        }
        for (size_t column = 0; column < columns.size(); ++column) {
            if (!is_filled[column]) chunk.data[column].Reference(duckdb::Value(columns[column].type));
            chunk.data[column].Flatten(count);
        }
        chunk.SetCardinality(count);
    }

private:
    void naming_file(const std::function<void()>& work) const {
        try {
            work();
        } catch (const std::exception& exception) {
            const duckdb::ErrorData error(exception);
            if (error.Type() == duckdb::ExceptionType::INTERRUPT) throw;
            fail(duckdb::ExceptionType::IO, "cannot read {} as Parquet: {}", quote_value(file_.path()),
                 error.RawMessage());
        }
    }

    void decode() {
        if (decoded_.ColumnCount() == 0) {
            for (const auto column : every_position(stored_.size())) {
                decoder_->column_ids.emplace_back(column);
                decoder_->column_indexes.emplace_back(column);
            }
            const auto groups = every_position(decoder_->NumRowGroups());
            decoder_->InitializeScan(context_, scan_, {groups.begin(), groups.end()});
            decoded_.Initialize(context_, column_types(stored_));
        }
        decoded_.Reset();
        while (decoded_.size() == 0 && !scan_.finished) decoder_->Scan(context_, scan_, decoded_);
        decoded_.Flatten();
    }

    void convert(Vector& values, Vector& result, const std::string& name, Misfits& misfits) {
        const auto& type = result.GetType();
        if (values.GetType() == type) return result.Reference(values);
        const idx_t count = decoded_.size();
        Vector back(values.GetType());
        std::string ignored_error;
        naming_file([&] {
            VectorOperations::TryCast(context_, values, result, count, &ignored_error);
            VectorOperations::TryCast(context_, result, back, count, &ignored_error);
        });
        result.Flatten(count);
        duckdb::SelectionVector changed(count);
        const idx_t changes = VectorOperations::DistinctFrom(values, back, nullptr, count, &changed, nullptr);
        for (idx_t change = 0; change < changes; ++change) {
            const idx_t row = changed.get_index(change);
            misfits.bad_value(row, name, values.GetValue(row).ToString(), "does not fit the type " + type.ToString());
            // A struct with a new field keeps its others.
            if (!type.IsNested()) FlatVector::SetNull(result, row, true);
        }
    }

    duckdb::ClientContext& context_;
    SealedFile file_;
    std::unique_ptr<duckdb::ParquetReader> decoder_;
    Schema stored_;
    duckdb::ParquetReaderScanState scan_{};
    duckdb::DataChunk decoded_;
    uint64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_parquet(const ReaderInput& input) { return std::make_unique<ParquetReader>(input); }

}  // namespace upwell::files
