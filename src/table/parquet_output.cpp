#include "table/parquet_output.hpp"

#include <parquet_writer.hpp>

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
        file_->append({static_cast<const char*>(buffer), static_cast<size_t>(count)});
        bytes_ += count;
        return count;
    }

    std::string GetName() const override { return "UpwellOutput"; }

    void close() { file_->close(); }
    uint64_t bytes() const { return bytes_; }

private:
    struct Handle final : duckdb::FileHandle {
        Handle(FileSystem& owner, const std::string& name, duckdb::FileOpenFlags open_flags)
            : FileHandle(owner, name, open_flags) {}
        void Close() override {}
    };

    std::unique_ptr<FileWriter> file_;
    uint64_t bytes_ = 0;
};

constexpr duckdb::idx_t kMaxDictionaryBytes = duckdb::idx_t{16} << 20U;

}  // namespace

struct ParquetOutput::State {
    State(duckdb::ClientContext& context, FileStore& store, const std::string& path, const Schema& schema,
          Dictionaries dictionaries)
        : file(store.create(path)),
          writer(context, file, path, column_types(schema), column_names(schema),
                 duckdb_parquet::CompressionCodec::SNAPPY, duckdb::ChildFieldIDs(), duckdb::ShreddingType(),
                 /*kv_metadata=*/{}, /*encryption_config=*/nullptr,
                 dictionaries == Dictionaries::Allowed ? duckdb::optional_idx() : duckdb::optional_idx(0),
                 kMaxDictionaryBytes, /*enable_bloom_filters=*/false, /*bloom_filter_false_positive_ratio=*/0,
                 /*compression_level=*/0, duckdb::ParquetVersion::V1, duckdb::GeoParquetVersion::NONE) {}

    OutputFileSystem file;
    duckdb::ParquetWriter writer;
    duckdb::unique_ptr<duckdb::ParquetWriteTransformData> transform;
};

ParquetOutput::ParquetOutput(duckdb::ClientContext& context, FileStore& store, const std::string& path,
                             const Schema& schema, Dictionaries dictionaries)
    : state_(std::make_unique<State>(context, store, path, schema, dictionaries)) {}

ParquetOutput::~ParquetOutput() = default;

void ParquetOutput::write_row_group(duckdb::ColumnDataCollection& rows) {
    duckdb::PreparedRowGroup group;
    state_->writer.PrepareRowGroup(rows, group, state_->transform);
    state_->writer.FlushRowGroup(group);
}

void ParquetOutput::close() {
    state_->writer.Finalize();
    state_->file.close();
}

uint64_t ParquetOutput::bytes() const { return state_->file.bytes(); }

}  // namespace upwell
