// CSV records as rows. A header's names place the fields, so files may differ in the order of their columns.
#include "base/error.hpp"
#include "stream/files/csv_records.hpp"
#include "stream/files/reader.hpp"
#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

using duckdb::idx_t;

std::string default_name(size_t field) { return fmt::format("_c{}", field); }

// As in Spark, a repeated name gets its field's number.
std::vector<std::string> names_in(const CsvRecord& header) {
    std::vector<std::string> names;
    duckdb::case_insensitive_map_t<size_t> uses;
    for (size_t field = 0; field < header.filled_fields(); ++field)
        ++uses[names.emplace_back(trim(header.fields[field]))];
    for (size_t field = 0; field < names.size(); ++field) {
        auto& name = names[field];
        if (name.empty()) {
            name = default_name(field);
        } else if (uses[name] > 1) {
            name += std::to_string(field);
        }
    }
    return names;
}

class CsvReader final : public Reader {
public:
    explicit CsvReader(const ReaderInput& input) : input_(input), records_(input.store, input.file, input.options) {
        record_ = records_.next();
        if (record_ == nullptr) return;
        if (csv_.header == Header::Absent || (csv_.header == Header::Guess && !looks_like_header(*record_))) {
            for (size_t field = 0; field < record_->fields.size(); ++field) names_.push_back(default_name(field));
            return;
        }
        header_line_ = record_->line;
        if (!record_->error.empty()) fail_at_header(record_->error);
        names_ = names_in(*record_);
        const bool is_padded = record_->fields.size() > names_.size();
        record_ = records_.next();
        if (names_.size() == 1 && is_padded && record_ != nullptr && record_->filled_fields() > 1)
            fail_at_header("this line names one column and the next has more; give skipRows to pass over a title");
    }

    uint64_t survey(Shape& row, uint64_t most_records) override {
        std::vector<Shape*> shapes;
        for (const auto& name : names_) shapes.push_back(&row.field(name));
        uint64_t count = 0;
        for (; input_.options.infers_types && record_ != nullptr && count < most_records;
             record_ = records_.next(), ++count) {
            if (!fits(*record_)) continue;
            for (size_t field = 0; field < shapes.size(); ++field) {
                const auto& text = record_->fields[field];
                if (!shapes[field]->is_text() && !is_null(text))
                    shapes[field]->see(type_of_text(text, input_.options.spelling));
            }
        }
        return count;
    }

    void read(const Schema& columns, duckdb::DataChunk& chunk, Misfits& misfits) override {
        if (record_ == nullptr) return;
        if (targets_.empty()) place_fields(columns);
        std::vector<TextValues> values;
        for (size_t column = 0; column < columns.size(); ++column) values.emplace_back(STANDARD_VECTOR_SIZE);
        idx_t row = 0;
        for (; row < STANDARD_VECTOR_SIZE && record_ != nullptr; record_ = records_.next(), ++row) {
            misfits.add_row(record_->line);
            const auto& fields = record_->fields;
            if (!fits(*record_)) {
                const auto widths = fmt::format("expected {} fields, and found {}", names_.size(), fields.size());
                misfits.malformed(row, record_->text, record_->error.empty() ? widths : record_->error);
            }
            for (size_t field = 0; field < std::min(fields.size(), targets_.size()); ++field) {
                if (is_null(fields[field])) continue;
                if (targets_[field]) {
                    values[*targets_[field]].set(row, fields[field]);
                } else {
                    misfits.new_column(row, names_[field], fields[field]);
                }
            }
        }
        for (size_t column = 0; column < columns.size(); ++column) {
            values[column].convert(input_.context, input_.options.spelling, row, chunk.data[column],
                                   [&](idx_t index, auto text, auto complaint) {
                                       misfits.bad_value(index, columns[column].name, text, complaint);
                                   });
        }
        chunk.SetCardinality(row);
    }

private:
    bool is_null(const std::string& text) const { return text.empty() || text == csv_.null_text; }
    bool fits(const CsvRecord& record) const {
        return record.fields.size() >= names_.size() && record.filled_fields() <= names_.size();
    }
    [[noreturn]] void fail_at_header(std::string_view cause) const {
        fail_at(input_.file.path, "line", header_line_, cause);
    }

    size_t count_column_names(const std::vector<std::string>& names) const {
        return std::ranges::count_if(
            names, [&](const auto& name) { return find_column(input_.options.schema, name).has_value(); });
    }

    // One bad value must not make a header of a record, which would lose it.
    bool looks_like_header(const CsvRecord& record) const {
        const auto names = names_in(record);
        if (2 * count_column_names(names) > names.size()) return true;
        const auto& columns = input_.options.schema;
        bool has_typed_column = false;
        for (size_t field = 0; field < std::min(names.size(), columns.size()); ++field) {
            if (columns[field].type.id() == duckdb::LogicalTypeId::VARCHAR) continue;
            const auto& text = record.fields[field];
            if (is_null(text) || duckdb::StringUtil::CharacterIsDigit(names[field][0]) ||
                !convert_text(input_.context, input_.options.spelling, text, columns[field].type).value.IsNull())
                return false;
            has_typed_column = true;
        }
        return has_typed_column;
    }

    void place_fields(const Schema& columns) {
        const size_t given = input_.options.schema.size();
        const bool names_all = csv_.header == Header::Guess && count_column_names(names_) == given;
        if (csv_.is_by_position && given > 0 && !names_all) {
            names_ = column_names(input_.options.schema);
            for (const auto& [name, value] : partition_values(input_.file, input_.options))
                std::erase_if(names_, [&](const auto& own) { return duckdb::StringUtil::CIEquals(own, name); });
        }
        for (const auto& name : names_) targets_.push_back(find_column(columns, name));
        if (std::ranges::any_of(targets_, [](const auto& target) { return target.has_value(); })) return;
        fail_at_header(
            "the header names none of the columns; see the options header, skipRows and sep, or match by position "
            "with enforceSchema := true");
    }

    ReaderInput input_;
    const CsvOptions& csv_ = input_.options.csv;
    CsvRecords records_;
    // The next one.
    const CsvRecord* record_ = nullptr;
    uint64_t header_line_ = 1;
    // For each field.
    std::vector<std::string> names_;
    std::vector<std::optional<idx_t>> targets_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(const ReaderInput& input) { return std::make_unique<CsvReader>(input); }

}  // namespace upwell::files
