#include "table/file_reader.hpp"

#include <bitset>
#include <duckdb/execution/adaptive_filter.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/table/column_segment.hpp>
#include <parquet_reader.hpp>

#include "base/error.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"
#include "table/field_reading.hpp"
#include "table/foreign_types.hpp"
#include "table/sealed_file.hpp"

namespace upwell {

using duckdb::DataChunk;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::TableFilter;

struct FileReader::Plan {
    duckdb::ClientContext& context;
    const ReadRequest& request;
    const DataFile& file;
    duckdb::row_t first_row_id;

    // The rows come from memory, or from the store through the decoder, or from neither if no column of the file is
    // requested.
    RowsPtr memory;
    std::unique_ptr<SealedFile> stored;
    std::unique_ptr<duckdb::ParquetReader> parquet;
    // The file's columns that are decoded, each once.
    duckdb::vector<duckdb::column_t> decoded;
    duckdb::vector<LogicalType> decoded_types;
    // For each requested column: its type, and its place among the decoded ones.
    duckdb::vector<LogicalType> types;
    std::vector<std::optional<idx_t>> sources;
    // Unset if the decoded column is as requested.
    std::vector<std::optional<FieldReading>> readings;
    // For one with no place: the partition's value, or the column's in a file that is older than it.
    std::vector<duckdb::Value> constants;
    // Those that the Parquet decoder does not apply.
    std::vector<std::pair<idx_t, const TableFilter*>> late_filters;
    // The first row of each part, and then the file's end.
    std::vector<uint64_t> part_starts{0};
};

namespace {

using Plan = FileReader::Plan;

// DuckDB's decoder takes bad bytes for many things, an internal error among them, and does not always name the file.
template <class Work>
auto decoding(const std::string& path, const Work& work) {
    try {
        return work();
    } catch (const std::exception& exception) {
        const duckdb::ErrorData error(exception);
        switch (error.Type()) {
            case duckdb::ExceptionType::INTERNAL:
            case duckdb::ExceptionType::INVALID:
            case duckdb::ExceptionType::INVALID_INPUT:
                fail(duckdb::ExceptionType::IO, "cannot read {}: {}", quote_value(path), error.RawMessage());
            default: throw;
        }
    }
}

std::unique_ptr<duckdb::ParquetReader> open_parquet(duckdb::ClientContext& context, const SealedFile& file,
                                                    ParquetFile::Footer footer) {
    return decoding(file.path(), [&] {
        return std::make_unique<duckdb::ParquetReader>(context, file.info(), duckdb::ParquetOptions(),
                                                       std::move(footer));
    });
}

void select_column(duckdb::ParquetReader& parquet, idx_t column) {
    parquet.column_ids.emplace_back(column);
    parquet.column_indexes.emplace_back(column);
}

bool is_in_file(const Plan& plan, duckdb::column_t column) {
    return !duckdb::IsVirtualColumn(column) &&
           !plan.file.parquet()->facts().partition.contains(plan.request.schema.at(column).stored_name());
}

std::optional<idx_t> find_column(const RowsInMemory& memory, const std::string& name) {
    const auto found = std::ranges::find(memory.names, name);
    return found == memory.names.end() ? std::nullopt : std::optional(found - memory.names.begin());
}

void open(Plan& plan) {
    const auto& file = *plan.file.parquet();
    if (std::ranges::any_of(plan.request.columns, [&](auto column) { return is_in_file(plan, column); })) {
        plan.memory = file.rows_in_memory();
        if (!plan.memory) {
            plan.stored = std::make_unique<SealedFile>(*file.folder().host.store, file.location(), file.facts().seal);
            plan.parquet = open_parquet(plan.context, *plan.stored, file.footer());
        }
    }
    if (!plan.parquet) {
        plan.part_starts.push_back(plan.file.rows());
        return;
    }
    for (const auto& group : plan.parquet->GetFileMetadata()->row_groups) {
        plan.part_starts.push_back(plan.part_starts.back() + group.num_rows);
    }
    if (plan.part_starts.back() != plan.file.rows()) fail_damaged(file.location(), "the log counts other rows");
    // DuckDB's writer gives no bounds where there is a NaN. Others give those of the remaining numbers.
    plan.parquet->parquet_options.can_have_nan = !plan.parquet->GetFileMetadata()->created_by.starts_with("DuckDB");
    file.keep_footer(plan.parquet->metadata);
}

std::optional<idx_t> plan_source(Plan& plan, duckdb::column_t column) {
    auto& reading = plan.readings.emplace_back();
    if (!is_in_file(plan, column)) return std::nullopt;
    const auto& file = *plan.file.parquet();
    const auto& wanted = plan.request.schema.at(column);
    const auto field = stored_field(wanted);
    const auto stored =
        plan.parquet ? find_field(file, plan.parquet->columns, field) : find_column(*plan.memory, wanted.stored_name());
    if (!stored) return std::nullopt;
    if (plan.parquet && reading.emplace(file, plan.parquet->columns[*stored], wanted.type, field).is_as_decoded())
        reading.reset();
    const idx_t source = std::ranges::find(plan.decoded, *stored) - plan.decoded.begin();
    if (source == plan.decoded.size()) {
        plan.decoded.push_back(*stored);
        plan.decoded_types.push_back(plan.parquet ? plan.parquet->columns[*stored].type
                                                  : plan.memory->rows->Types()[*stored]);
        if (plan.parquet) select_column(*plan.parquet, *stored);
    }
    return source;
}

bool runs_expression(const TableFilter& filter) {
    if (filter.filter_type == duckdb::TableFilterType::EXPRESSION_FILTER) return true;
    const auto* conjunction = dynamic_cast<const duckdb::ConjunctionFilter*>(&filter);
    return conjunction != nullptr &&
           std::ranges::any_of(conjunction->child_filters, [](const auto& child) { return runs_expression(*child); });
}

void plan_filter(Plan& plan, idx_t position, const TableFilter& filter) {
    const auto source = plan.sources[position];
    const auto& type = plan.types[position];
    // The decoder sees deleted rows too, and an expression must not fail on one of those.
    if (!plan.parquet || !source || plan.readings[position] || type.IsNested() ||
        (plan.file.deleted_rows() > 0 && runs_expression(filter))) {
        plan.late_filters.emplace_back(position, &filter);
        return;
    }
    if (!plan.parquet->filters) plan.parquet->filters = duckdb::make_uniq<duckdb::TableFilterSet>();
    plan.parquet->filters->PushFilter(duckdb::ColumnIndex(*source), filter.Copy());
}

class PartStream final : public ChunkStream {
public:
    PartStream(const Plan& plan, size_t part)
        : plan_(plan), next_row_(plan.part_starts[part]), end_row_(plan.part_starts[part + 1]) {
        if (excluded_by_row_id() || is_all_deleted()) next_row_ = end_row_;
        if (next_row_ == end_row_) return;
        if (!plan.decoded.empty()) decoded_.Initialize(plan.context, plan.decoded_types);
        output_.InitializeEmpty(plan.types);
        for (const auto& [position, filter] : plan.late_filters) {
            filter_states_.push_back(duckdb::TableFilterState::Initialize(plan.context, *filter));
        }
        if (plan.decoded.empty()) return;
        if (plan.memory) plan.memory->rows->InitializeScan(memory_scan_, plan.decoded);
        if (plan.parquet) plan.parquet->InitializeScan(plan.context, parquet_scan_, {part});
    }

    DataChunk* next() override {
        while (next_row_ < end_row_) {
            first_row_ = next_row_;
            decode();
            if (decoded_.size() == 0) continue;
            for (idx_t position = 0; position < plan_.types.size(); ++position) fill(position);
            output_.SetCardinality(decoded_.size());
            filter();
            if (output_.size() > 0) return &output_;
        }
        return nullptr;
    }

private:
    bool excluded_by_row_id() const {
        return std::ranges::any_of(plan_.late_filters, [&](const auto& entry) {
            if (plan_.request.columns[entry.first] != duckdb::COLUMN_IDENTIFIER_ROW_ID) return false;
            auto ids = duckdb::BaseStatistics::CreateUnknown(LogicalType::ROW_TYPE);
            duckdb::NumericStats::SetMin(ids, duckdb::Value::BIGINT(row_id(next_row_)));
            duckdb::NumericStats::SetMax(ids, duckdb::Value::BIGINT(row_id(end_row_ - 1)));
            return entry.second->CheckStatistics(ids) == duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE;
        });
    }

    bool is_all_deleted() const {
        return plan_.request.deleted == DeletedRows::Skip && plan_.file.deleted_rows() >= end_row_ - next_row_ &&
               plan_.file.deleted().containsRange(next_row_, end_row_);
    }

    duckdb::row_t row_id(uint64_t row) const { return plan_.first_row_id + static_cast<duckdb::row_t>(row); }

    // Moves past at most a chunk of rows, unless the decoder skips them all. It may keep fewer than it passes.
    void decode() {
        if (plan_.decoded.empty()) {
            decoded_.SetCardinality(std::min<uint64_t>(STANDARD_VECTOR_SIZE, end_row_ - next_row_));
            next_row_ += decoded_.size();
        } else if (plan_.memory) {
            ensure(plan_.memory->rows->Scan(memory_scan_, decoded_), "a file in memory has all its rows");
            next_row_ += decoded_.size();
        } else {
            decoding(plan_.stored->path(), [&] { plan_.parquet->Scan(plan_.context, parquet_scan_, decoded_); });
            next_row_ = parquet_scan_.finished ? end_row_ : parquet_scan_.group_offset + parquet_scan_.offset_in_group;
        }
    }

    // How far each decoded row lies past `first_row_`.
    const duckdb::SelectionVector& offsets() const {
        return decoded_.size() < next_row_ - first_row_ ? parquet_scan_.sel
                                                        : *duckdb::FlatVector::IncrementalSelectionVector();
    }

    void fill(idx_t position) {
        auto& target = output_.data[position];
        const auto& type = plan_.types[position];
        const auto source = plan_.sources[position];
        if (const auto& reading = plan_.readings[position]; source && reading) {
            target.Reference(
                decoding(plan_.stored->path(), [&] { return reading->read(decoded_.data[*source], decoded_.size()); }));
        } else if (source) {
            target.Reference(decoded_.data[*source]);
        } else if (plan_.request.columns[position] == duckdb::COLUMN_IDENTIFIER_ROW_ID) {
            duckdb::Vector ids(type);
            auto* data = duckdb::FlatVector::GetData<duckdb::row_t>(ids);
            const auto& offset = offsets();
            const auto first = row_id(first_row_);
            const idx_t count = decoded_.size();
            for (idx_t row = 0; row < count; ++row)
                data[row] = first + static_cast<duckdb::row_t>(offset.get_index(row));
            target.Reference(ids);
        } else {
            target.Reference(plan_.constants[position]);
        }
    }

    // Leaves the selection unset if it would hold every row.
    idx_t select_live(duckdb::SelectionVector& selection) const {
        const idx_t count = decoded_.size();
        if (plan_.request.deleted == DeletedRows::Include || plan_.file.deleted_rows() == 0) return count;
        const auto& deleted = plan_.file.deleted();
        auto gone = deleted.begin();
        gone.move_equalorlarger(first_row_);
        std::bitset<STANDARD_VECTOR_SIZE> mask;
        for (const auto end = deleted.end(); gone != end && *gone < next_row_; ++gone) mask[*gone - first_row_] = true;
        if (mask.none()) return count;
        selection.Initialize(count);
        auto* selected = selection.data();
        const auto& offset = offsets();
        idx_t live = 0;
        for (idx_t row = 0; row < count; ++row) {
            selected[live] = row;
            live += mask[offset.get_index(row)] ? 0 : 1;
        }
        return live;
    }

    void filter() {
        duckdb::SelectionVector selection;
        idx_t count = select_live(selection);
        for (size_t index = 0; index < filter_states_.size() && count > 0; ++index) {
            const auto [position, filter] = plan_.late_filters[index];
            duckdb::UnifiedVectorFormat format;
            output_.data[position].ToUnifiedFormat(output_.size(), format);
            duckdb::ColumnSegment::FilterSelection(selection, output_.data[position], format, *filter,
                                                   *filter_states_[index], output_.size(), count);
        }
        if (count < output_.size()) output_.Slice(selection, count);
    }

    const Plan& plan_;
    uint64_t first_row_ = 0;
    uint64_t next_row_;
    uint64_t end_row_;
    duckdb::ColumnDataScanState memory_scan_;
    duckdb::ParquetReaderScanState parquet_scan_{};
    std::vector<duckdb::unique_ptr<duckdb::TableFilterState>> filter_states_;
    DataChunk decoded_;
    DataChunk output_;
};

LogicalType requested_type(const Schema& schema, duckdb::column_t column) {
    if (column == duckdb::COLUMN_IDENTIFIER_ROW_ID) return LogicalType::ROW_TYPE;
    return column == duckdb::COLUMN_IDENTIFIER_EMPTY ? LogicalType::BOOLEAN : schema.at(column).type;
}

}  // namespace

FileReader::FileReader(duckdb::ClientContext& context, const ReadRequest& request, const DataFile& file,
                       duckdb::row_t first_row_id)
    : plan_(std::make_unique<Plan>(context, request, file, first_row_id)) {
    for (const auto column : request.columns) {
        if (const auto what = unreadable_part(requested_type(request.schema, column))) {
            fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "cannot read the column {} of {}: it uses {}",
                 quote_name(request.schema[column].name), quote_value(file.parquet()->folder().location), *what);
        }
    }
    open(*plan_);
    for (const auto column : request.columns) {
        plan_->types.push_back(requested_type(request.schema, column));
        plan_->sources.push_back(plan_source(*plan_, column));
        auto& constant = plan_->constants.emplace_back(plan_->types.back());
        if (duckdb::IsVirtualColumn(column) || plan_->sources.back()) continue;
        const auto& absent = request.schema[column];
        constant = file.parquet()->partition_value(absent).value_or(absent_value(stored_field(absent), absent.type));
    }
    if (!request.filters) return;
    for (const auto& [position, filter] : request.filters->filters) plan_filter(*plan_, position, *filter);
}

FileReader::~FileReader() = default;

size_t FileReader::parts() const { return plan_->part_starts.size() - 1; }

uint64_t FileReader::rows_in(size_t part) const { return plan_->part_starts[part + 1] - plan_->part_starts[part]; }

std::unique_ptr<ChunkStream> FileReader::read_part(size_t part) const {
    return std::make_unique<PartStream>(*plan_, part);
}

void FileReader::read_all(const std::function<void(DataChunk&)>& consume) const {
    for (size_t part = 0; part < parts(); ++part) {
        PartStream stream(*plan_, part);
        while (auto* chunk = stream.next()) consume(*chunk);
    }
}

uint64_t count_parquet_rows(const Host& host, const std::string& path) {
    const SealedFile file(*host.store, path, std::nullopt);
    const auto rows = open_parquet(*host.connect().context, file, nullptr)->NumRows();
    check_row_count(path, rows);
    return rows;
}

void check_row_count(const std::string& path, uint64_t rows) {
    if (rows <= std::numeric_limits<uint32_t>::max()) return;
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "the file {} has {} rows, and the limit is below 2^32",
         quote_value(path), rows);
}

void read_parquet_values(duckdb::ClientContext& context, const SealedFile& file, const std::vector<std::string>& names,
                         const std::function<void(const std::string&, const duckdb::Value&)>& consume) {
    const auto parquet = open_parquet(context, file, nullptr);
    std::vector<std::string> found_names;
    duckdb::vector<LogicalType> types;
    for (const auto& name : names) {
        const auto column = std::ranges::find(parquet->columns, name, &duckdb::MultiFileColumnDefinition::name);
        if (column == parquet->columns.end()) continue;
        select_column(*parquet, column - parquet->columns.begin());
        found_names.push_back(name);
        types.push_back(column->type);
    }
    if (types.empty()) return;
    duckdb::vector<idx_t> groups(parquet->NumRowGroups());
    std::iota(groups.begin(), groups.end(), 0);
    duckdb::ParquetReaderScanState scan{};
    parquet->InitializeScan(context, scan, std::move(groups));
    DataChunk chunk;
    chunk.Initialize(context, types);
    while (!scan.finished) {
        decoding(file.path(), [&] { parquet->Scan(context, scan, chunk); });
        for (idx_t column = 0; column < types.size(); ++column) {
            chunk.data[column].Flatten(chunk.size());
            for (idx_t row = 0; row < chunk.size(); ++row) {
                if (duckdb::FlatVector::IsNull(chunk.data[column], row)) continue;
                consume(found_names[column], chunk.GetValue(column, row));
            }
        }
    }
}

}  // namespace upwell
