#include "stream/files/json_records.hpp"

#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// Nothing if the text ends first.
std::optional<size_t> value_length(std::string_view text) {
    size_t depth = 0;
    bool is_in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (is_in_string) {
            if (letter == '\\') ++at;
            is_in_string = letter != '"' && letter != '\n';
        } else if (letter == '"') {
            is_in_string = true;
        } else if (letter == '{' || letter == '[') {
            ++depth;
        } else if (depth == 0 && at > 0 && (letter == ',' || letter == ']' || letter == '\n')) {
            return at;
        } else if (depth > 0 && (letter == '}' || letter == ']')) {
            --depth;
            if (depth == 0) return at + 1;
        }
    }
    return std::nullopt;
}

}  // namespace

JsonRecords::JsonRecords(FileStore& store, const ListedFile& file, const FileOptions& options)
    : file_(store, file, options.encoding) {
    if (!skip(kSpace)) return;
    const auto text = file_.window();
    const size_t first_end = line_end(text);
    const size_t second = text.find_first_not_of(kSpace, first_end);
    const bool goes_on = !trim_end(text.substr(0, first_end)).ends_with('}') && second != std::string_view::npos &&
                         (text[second] == '"' || text[second] == '}');
    is_by_line_ = !text.starts_with('[') && !options.is_multiline.value_or(goes_on);
}

bool JsonRecords::skip(std::string_view letters) {
    do {
        file_.advance(file_.window().find_first_not_of(letters));
    } while (file_.window().empty() && file_.extend());
    return !file_.window().empty();
}

std::string_view JsonRecords::next_value() {
    while (skip(" \t\r\n,")) {
        if (file_.window().starts_with(is_in_array_ ? ']' : '[')) {
            is_in_array_ = !is_in_array_;
            file_.advance(1);
            continue;
        }
        auto length = value_length(file_.window());
        while (!length && file_.extend()) length = value_length(file_.window());
        if (!length) file_.fail_here("the file ends before the value that starts here does");
        return file_.window().substr(0, *length);
    }
    if (is_in_array_) file_.fail_here("the file ends before its array does");
    return {};
}

std::string_view JsonRecords::next() {
    const auto record = !is_by_line_ ? next_value() : skip(kSpace) ? file_.first_line() : std::string_view();
    line_ = file_.line();
    file_.advance(record.size());
    return record;
}

}  // namespace upwell::files
