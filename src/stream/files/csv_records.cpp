#include "stream/files/csv_records.hpp"

#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

constexpr std::array<std::string_view, 4> kSeparators{",", ";", "\t", "|"};
// Excel's first line.
constexpr std::string_view kSeparatorHint = "sep=";

bool ends_field(std::string_view text, size_t at, std::string_view separator) {
    return at == text.size() || text[at] == '\n' || text[at] == '\r' ||
           (text[at] == separator[0] && text.substr(at).starts_with(separator));
}

size_t after_spaces(std::string_view text, size_t at, std::string_view separator) {
    while (!ends_field(text, at, separator) && text[at] == ' ') ++at;
    return at;
}

bool are_even(std::span<const size_t> widths) {
    return !widths.empty() && widths[0] > 1 && std::ranges::count(widths, widths[0]) == std::ssize(widths);
}

}  // namespace

size_t CsvRecord::filled_fields() const {
    size_t count = fields.size();
    while (count > 0 && trim(fields[count - 1]).empty()) --count;
    return count;
}

CsvRecords::CsvRecords(FileStore& store, const ListedFile& file, const FileOptions& options)
    : options_(options), file_(store, file, options.encoding), separator_(csv_.separator) {
    for (int64_t line = 0; line < csv_.skipped_lines && !file_.window().empty(); ++line) file_.skip_line();
    if (const auto first = file_.first_line();
        first.starts_with(kSeparatorHint) && first.size() == kSeparatorHint.size() + 1) {
        if (separator_.empty()) separator_ = first.back();
        file_.skip_line();
    }
    if (separator_.empty()) separator_ = find_separator();
}

std::optional<size_t> CsvRecords::unquote(std::string_view text, size_t at, std::string& field) const {
    const bool may_span_lines = options_.is_multiline.value_or(true);
    for (++at; at < text.size() && (may_span_lines || (text[at] != '\n' && text[at] != '\r')); ++at) {
        const char following = at + 1 < text.size() ? text[at + 1] : '\n';
        if ((text[at] == csv_.quote && following == csv_.quote) ||
            (text[at] == csv_.escape && (following == csv_.quote || following == csv_.escape))) {
            ++at;
        } else if (text[at] == csv_.quote) {
            return at + 1;
        }
        field += text[at];
    }
    return std::nullopt;
}

std::optional<size_t> CsvRecords::split(std::string_view text, std::string_view separator, CsvRecord& record) const {
    record.fields.clear();
    record.error = {};
    for (size_t at = 0;; at += separator.size()) {
        auto& field = record.fields.emplace_back();
        if (const size_t first = after_spaces(text, at, separator); first < text.size() && text[first] == csv_.quote) {
            const auto closed = unquote(text, first, field);
            if (closed) at = after_spaces(text, *closed, separator);
            if (!closed || !ends_field(text, at, separator)) {
                record.fields.clear();
                record.error =
                    "a quote is not closed, or text follows it; if \\\" stands for a quote, give escape := '\\'";
                return closed || !options_.is_multiline.value_or(true) ? std::optional(line_end(text)) : std::nullopt;
            }
        } else {
            const size_t start = at;
            while (!ends_field(text, at, separator)) ++at;
            auto written = text.substr(start, at - start);
            if (csv_.trims_start) written = trim_start(written);
            field = csv_.trims_end ? trim_end(written) : written;
        }
        if (at == text.size() || text[at] == '\n' || text[at] == '\r') return at;
    }
}

const CsvRecord* CsvRecords::next() {
    for (;;) {
        const auto line = file_.first_line();
        if (file_.window().empty()) return nullptr;
        if (line.empty() || is_comment(line)) {
            file_.skip_line();
            continue;
        }
        auto length = split(file_.window(), separator_, record_);
        while (length.value_or(file_.window().size()) == file_.window().size() && file_.extend())
            length = split(file_.window(), separator_, record_);
        record_.line = file_.line();
        record_.text = file_.window().substr(0, length ? *length : line_end(file_.window()));
        file_.advance(record_.text.size());
        if (!record_.error.empty() || record_.filled_fields() > 0) return &record_;
    }
}

std::vector<size_t> CsvRecords::sample_widths(std::string_view separator) const {
    constexpr size_t kSampledRecords = 10;
    std::vector<size_t> widths;
    CsvRecord record;
    for (auto text = file_.window(); !text.empty() && widths.size() < kSampledRecords;) {
        const size_t length =
            is_comment(text) ? line_end(text) : split(text, separator, record).value_or(line_end(text));
        if (!is_comment(text) && text.substr(0, length).find_first_not_of(",;\t| ") != std::string_view::npos)
            widths.push_back(record.fields.size());
        text.remove_prefix(std::min(length + 1, text.size()));
    }
    return widths;
}

std::string CsvRecords::find_separator() const {
    std::string_view best = kSeparators[0];
    std::tuple<bool, bool, size_t> best_merit{false, false, 1};
    bool is_even_below_first = false;
    for (const auto separator : kSeparators) {
        const auto widths = sample_widths(separator);
        if (widths.empty() || (csv_.is_by_position && options_.schema.size() == 1)) break;
        const std::tuple merit{widths[0] > 1 && widths[0] == options_.schema.size(), are_even(widths), widths[0]};
        if (merit > best_merit) std::tie(best, best_merit) = std::tie(separator, merit);
        is_even_below_first |= widths.size() > 2 && widths[0] <= 1 && are_even(std::span(widths).last(2));
    }
    if (std::get<size_t>(best_merit) == 1 && options_.schema.size() != 1 && is_even_below_first) {
        file_.fail_here(
            "this line has one field and later ones have more; give skipRows to pass over a title, or else sep");
    }
    return std::string(best);
}

}  // namespace upwell::files
