#include "table/parquet_output.hpp"

#include <parquet_writer.hpp>

#include "table/delta/schema.hpp"

namespace upwell {
namespace {

// Presents one FileWriter as the file system that DuckDB's writer expects.
class OutputFileSystem final : public duckdb::FileSystem {
public:
    explicit OutputFileSystem(std::unique_ptr<FileWriter> file) : file_(std::move(file)) {}

    duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags open_flags,
                                                    duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
        return duckdb::make_uniq<Handle>(*this, path, open_flags);
    }

    using FileSystem::Write;
    int64_t Write(duckdb::FileHandle& /*handle*/, void* buffer, int64_t count) override {
        const std::string_view written(static_cast<const char*>(buffer), count);
        file_->append(written);
        sealer_.add(written);
        bytes_ += count;
        return count;
    }

    std::string GetName() const override { return "UpwellOutput"; }

    Sealer& sealer() { return sealer_; }
    void close() { file_->close(); }
    uint64_t bytes() const { return bytes_; }

private:
    struct Handle final : duckdb::FileHandle {
        Handle(FileSystem& owner, const std::string& name, duckdb::FileOpenFlags open_flags)
            : FileHandle(owner, name, open_flags) {}
        void Close() override {}
    };

    std::unique_ptr<FileWriter> file_;
    Sealer sealer_;
    uint64_t bytes_ = 0;
};

constexpr duckdb::idx_t kMaxDictionaryBytes = duckdb::idx_t{16} << 20U;

duckdb::ChildFieldIDs field_ids(const Schema& fields) {
    duckdb::ChildFieldIDs ids;
    for (const auto& field : fields) {
        if (field.id == 0) continue;
        duckdb::FieldID id(field.id);
        id.child_field_ids = field_ids(delta::fields_inside(field));
        ids.ids->emplace(field.stored_name(), std::move(id));
    }
    return ids;
}

}  // namespace

struct ParquetOutput::State {
    State(duckdb::ClientContext& context, std::unique_ptr<FileWriter> target, const Schema& schema,
          Dictionaries dictionaries, const Notes& notes)
        : file(std::move(target)),
          writer(context, file, "output", column_types(schema), stored_names(schema),
                 duckdb_parquet::CompressionCodec::SNAPPY, field_ids(schema), duckdb::ShreddingType(), notes,
                 /*encryption_config=*/nullptr,
                 dictionaries == Dictionaries::Allowed ? duckdb::optional_idx() : duckdb::optional_idx(0),
                 kMaxDictionaryBytes, /*enable_bloom_filters=*/false, /*bloom_filter_false_positive_ratio=*/0,
                 /*compression_level=*/0, duckdb::ParquetVersion::V1, duckdb::GeoParquetVersion::NONE) {}

    OutputFileSystem file;
    duckdb::ParquetWriter writer;
    duckdb::unique_ptr<duckdb::ParquetWriteTransformData> transform;
};

ParquetOutput::ParquetOutput(duckdb::ClientContext& context, std::unique_ptr<FileWriter> file, const Schema& schema,
                             Dictionaries dictionaries, const Notes& notes)
    : state_(std::make_unique<State>(context, std::move(file), schema, dictionaries, notes)) {}

ParquetOutput::~ParquetOutput() = default;

void ParquetOutput::write_row_group(duckdb::ColumnDataCollection& rows) {
    duckdb::PreparedRowGroup group;
    state_->writer.PrepareRowGroup(rows, group, state_->transform);
    state_->writer.FlushRowGroup(group);
}

Seal ParquetOutput::close() {
    auto& stream = state_->writer.GetWriter();
    stream.Flush();
    const auto sums = state_->file.sealer().end_body();
    stream.WriteData(duckdb::const_data_ptr_cast(sums.data()), sums.size());
    state_->writer.Finalize();
    state_->file.close();
    return state_->file.sealer().finish();
}

uint64_t ParquetOutput::bytes() const { return state_->file.bytes(); }

}  // namespace upwell
