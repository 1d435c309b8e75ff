// JSON records as rows, by DuckDB's parser. Numbers stay text until their column's type is known, so no digit is lost.
#include <unordered_set>
#include <yyjson.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "stream/files/json_records.hpp"
#include "stream/files/reader.hpp"
#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

using namespace duckdb_yyjson;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalTypeId;
using duckdb::Vector;

using Document = std::unique_ptr<yyjson_doc, decltype(&yyjson_doc_free)>;

// Null, with the cause, unless the record is an object.
Document parse_record(std::string_view record, std::string& cause) {
    yyjson_read_err error{};
    // It writes to its input only under a flag that is not set.
    Document document(
        yyjson_read_opts(const_cast<char*>(record.data()), record.size(),
                         YYJSON_READ_NUMBER_AS_RAW | YYJSON_READ_ALLOW_INF_AND_NAN | YYJSON_READ_ALLOW_TRAILING_COMMAS,
                         nullptr, &error),
        yyjson_doc_free);
    if (error.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION) throw std::bad_alloc();
    if (yyjson_is_obj(yyjson_doc_get_root(document.get()))) return document;
    cause = document ? "expected a JSON object" : fmt::format("malformed JSON: {}", error.msg);
    document.reset();
    return document;
}

// Of a string or a number.
std::string_view content_of(yyjson_val* value) { return {unsafe_yyjson_get_str(value), unsafe_yyjson_get_len(value)}; }

std::string json_of(yyjson_val* value) {
    const std::unique_ptr<char, decltype(&free)> text(yyjson_val_write(value, 0, nullptr), free);
    if (!text) throw std::bad_alloc();
    return text.get();
}

bool has_content(yyjson_val* value) { return yyjson_is_str(value) || yyjson_is_raw(value); }
std::string text_of(yyjson_val* value) { return has_content(value) ? std::string(content_of(value)) : json_of(value); }

// A list's elements have no key.
template <class Visit>
void each_inside(yyjson_val* container, const Visit& visit) {
    auto members = yyjson_obj_iter_with(container);
    while (auto* key = yyjson_obj_iter_next(&members)) visit(key, yyjson_obj_iter_get_val(key));
    auto elements = yyjson_arr_iter_with(container);
    while (auto* element = yyjson_arr_iter_next(&elements)) visit(nullptr, element);
}

void see(yyjson_val* value, Shape& shape, size_t levels_left) {
    if (shape.is_text() || yyjson_is_null(value)) return;
    if (levels_left == 0 || yyjson_is_str(value)) return shape.see(LogicalTypeId::VARCHAR);
    if (yyjson_is_bool(value)) return shape.see(LogicalTypeId::BOOLEAN);
    if (yyjson_is_raw(value)) {
        const auto number = content_of(value);
        if (number.find_first_not_of("-0123456789") != std::string_view::npos) return shape.see(LogicalTypeId::DOUBLE);
        return shape.see(whole_number(number) ? LogicalTypeId::BIGINT : LogicalTypeId::VARCHAR);
    }
    if (yyjson_is_arr(value)) shape.element();
    each_inside(value, [&](yyjson_val* key, yyjson_val* inner) {
        if (key == nullptr) return see(inner, shape.element(), levels_left - 1);
        // No column can have the empty name.
        if (yyjson_get_len(key) > 0) see(inner, shape.field(std::string(content_of(key))), levels_left - 1);
    });
}

// A value, which is null if it is absent, and the row that it is a part of.
struct Cell {
    yyjson_val* value = nullptr;
    idx_t row = 0;

    bool is_null() const { return value == nullptr || yyjson_is_null(value); }
};
using Cells = std::vector<Cell>;

struct Conversion {
    void to_fields(const Cells& objects, const Schema& fields, const std::vector<Vector*>& results,
                   const std::string& prefix) {
        duckdb::case_insensitive_map_t<size_t> places;
        for (size_t field = 0; field < fields.size(); ++field) places[fields[field].name] = field;
        std::vector<Cells> cells(fields.size(), Cells(objects.size()));
        std::string name;
        for (size_t index = 0; index < objects.size(); ++index) {
            const auto [object, row] = objects[index];
            each_inside(object, [&](yyjson_val* key, yyjson_val* value) {
                if (yyjson_is_null(value)) return;
                const auto place = places.find(name = content_of(key));
                if (place == places.end()) return misfits.new_column(row, prefix + name, text_of(value));
                auto& cell = cells[place->second][index];
                if (!cell.is_null()) return misfits.bad_value(row, prefix + name, text_of(value), "is its second");
                cell = {value, row};
            });
        }
        for (size_t field = 0; field < fields.size(); ++field)
            to_vector(std::move(cells[field]), *results[field], prefix + fields[field].name);
    }

    void to_struct(const Cells& objects, Vector& result, const std::string& path) {
        Schema fields;
        std::vector<Vector*> results;
        for (const auto& [name, type] : duckdb::StructType::GetChildTypes(result.GetType()))
            fields.push_back({name, type});
        for (const auto& entry : duckdb::StructVector::GetEntries(result)) results.push_back(entry.get());
        to_fields(objects, fields, results, path + ".");
    }

    void to_list_or_map(const Cells& containers, Vector& result, const std::string& path) {
        Cells keys;
        Cells values;
        for (size_t index = 0; index < containers.size(); ++index) {
            const size_t start = values.size();
            const auto [container, row] = containers[index];
            std::unordered_set<std::string_view> seen;
            each_inside(container, [&](yyjson_val* key, yyjson_val* value) {
                if (key != nullptr && !seen.insert(content_of(key)).second)
                    return misfits.bad_value(row, path + "." + text_of(key), text_of(value), "is its second");
                keys.push_back({key, row});
                values.push_back({value, row});
            });
            FlatVector::GetData<duckdb::list_entry_t>(result)[index] = {start, values.size() - start};
        }
        ListVector::Reserve(result, values.size());
        ListVector::SetListSize(result, values.size());
        if (result.GetType().id() == LogicalTypeId::LIST)
            return to_vector(std::move(values), ListVector::GetEntry(result), path);
        if (duckdb::MapType::KeyType(result.GetType()).id() != LogicalTypeId::VARCHAR)
            fail(duckdb::ExceptionType::BINDER, "JSON's keys are text, so the map {} needs keys of the type STRING",
                 path);
        to_vector(std::move(keys), duckdb::MapVector::GetKeys(result), path);
        to_vector(std::move(values), duckdb::MapVector::GetValues(result), path);
    }

    void to_plain(const Cells& cells, Vector& result, const std::string& path) {
        TextValues texts(cells.size());
        const bool stays_json = result.GetType().IsJSONType();
        for (size_t index = 0; index < cells.size(); ++index) {
            if (cells[index].is_null()) continue;
            auto* value = cells[index].value;
            if (has_content(value) && !stays_json) {
                texts.set(index, content_of(value));
            } else {
                texts.set(index, json_of(value));
            }
        }
        texts.convert(context, spelling, cells.size(), result, [&](idx_t index, auto text, auto complaint) {
            misfits.bad_value(cells[index].row, path, text, complaint);
        });
    }

    void to_vector(Cells cells, Vector& result, const std::string& path) {
        const auto type = result.GetType().id();
        if (type != LogicalTypeId::STRUCT && type != LogicalTypeId::MAP && type != LogicalTypeId::LIST)
            return to_plain(cells, result, path);
        const bool is_list = type == LogicalTypeId::LIST;
        for (size_t index = 0; index < cells.size(); ++index) {
            auto& cell = cells[index];
            if (is_list ? yyjson_is_arr(cell.value) : yyjson_is_obj(cell.value)) continue;
            if (!cell.is_null())
                misfits.bad_value(cell.row, path, text_of(cell.value),
                                  is_list ? "is not an array" : "is not an object");
            cell.value = nullptr;
            FlatVector::SetNull(result, index, true);
        }
        if (type == LogicalTypeId::STRUCT) return to_struct(cells, result, path);
        to_list_or_map(cells, result, path);
    }

    duckdb::ClientContext& context;
    const Spelling& spelling;
    Misfits& misfits;
};

class JsonReader final : public Reader {
public:
    explicit JsonReader(const ReaderInput& input) : input_(input), records_(input.store, input.file, input.options) {}

    uint64_t survey(Shape& row, uint64_t most_records) override {
        uint64_t count = 0;
        std::string cause;
        for (std::string_view record; count < most_records && !(record = records_.next()).empty(); ++count) {
            const auto document = parse_record(record, cause);
            if (document)
                see(yyjson_doc_get_root(document.get()), row, input_.options.infers_types ? kMaxTypeNesting : 1);
        }
        row.sort_fields();
        return count;
    }

    void read(const Schema& columns, duckdb::DataChunk& chunk, Misfits& misfits) override {
        std::vector<Document> documents;
        Cells objects;
        std::string cause;
        for (std::string_view record; objects.size() < STANDARD_VECTOR_SIZE && !(record = records_.next()).empty();) {
            misfits.add_row(records_.line());
            const auto& document = documents.emplace_back(parse_record(record, cause));
            if (!document) misfits.malformed(objects.size(), record, cause);
            objects.push_back({yyjson_doc_get_root(document.get()), objects.size()});
        }
        std::vector<Vector*> results;
        for (auto& vector : chunk.data) results.push_back(&vector);
        Conversion{input_.context, input_.options.spelling, misfits}.to_fields(objects, columns, results, "");
        chunk.SetCardinality(objects.size());
    }

private:
    ReaderInput input_;
    JsonRecords records_;
};

}  // namespace

std::unique_ptr<Reader> open_json(const ReaderInput& input) { return std::make_unique<JsonReader>(input); }

}  // namespace upwell::files
