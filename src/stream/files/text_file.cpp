#include "stream/files/text_file.hpp"

#include <iconv.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "stream/files/misfits.hpp"

namespace upwell::files {
namespace {

constexpr size_t kMaxRecordBytes = size_t{64} << 20U;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

iconv_t open_converter(const std::string& encoding) {
    // Suffixes such as //IGNORE would drop characters.
    auto* converter = iconv_open("UTF-8", encoding.substr(0, encoding.find('/')).c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1)
        fail(duckdb::ExceptionType::BINDER, "there is no encoding called {}", quote_value(encoding));
    return converter;
}

}  // namespace

size_t line_end(std::string_view text, size_t from) {
    return std::find_if(text.begin() + from, text.end(), [](char letter) { return letter == '\n' || letter == '\r'; }) -
           text.begin();
}

TextFile::TextFile(FileStore& store, const ListedFile& file, std::string encoding)
    : path_(file.path),
      encoding_(std::move(encoding)),
      bytes_(store, file),
      converter_(open_converter(encoding_),
                 [](void* converter) { return iconv_close(static_cast<iconv_t>(converter)); }) {
    extend();
    if (window().starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
}

void TextFile::decode() {
    constexpr size_t kMostGrowth = 4;
    const size_t old_size = text_.size();
    size_t unread = undecoded_.size();
    size_t room = unread * kMostGrowth;
    text_.resize(old_size + room);
    char* input = undecoded_.data();
    char* output = &text_[old_size];
    const bool is_invalid =
        iconv(static_cast<iconv_t>(converter_.get()), &input, &unread, &output, &room) == SIZE_MAX && errno != EINVAL;
    text_.resize(text_.size() - room);
    undecoded_.erase(0, undecoded_.size() - unread);
    // No text has a NUL, but UTF-16 that is taken for UTF-8 does.
    const size_t nul = text_.find('\0', old_size);
    if (!is_invalid && nul == std::string::npos) return;
    advance(std::min(nul, text_.size()) - start_);
    fail_here(
        fmt::format("this is not {} text; give the option encoding, such as 'UTF-16' or 'windows-1252'", encoding_));
}

bool TextFile::extend() {
    text_.erase(0, std::exchange(start_, 0));
    const size_t old_size = text_.size();
    if (old_size > kMaxRecordBytes)
        fail_here("the record is longer than 64 MiB, or a quote or a bracket is never closed");
    // It doubles, so that a long record is not scanned too often.
    while (text_.size() <= 2 * old_size && bytes_.read(undecoded_)) decode();
    if (text_.size() == old_size && !undecoded_.empty()) fail_here("the file ends in the middle of a character");
    return text_.size() > old_size;
}

void TextFile::advance(size_t bytes) {
    const auto passed = window().substr(0, bytes);
    line_ += std::ranges::count(passed, '\n');
    for (size_t at = passed.find('\r'); at != std::string_view::npos; at = passed.find('\r', at + 1))
        line_ += text_[start_ + at + 1] == '\n' ? 0 : 1;
    start_ += passed.size();
}

std::string_view TextFile::first_line() {
    size_t end = line_end(window());
    // One more, since \n may follow \r.
    while (end + 1 >= window().size() && extend()) end = line_end(window(), end);
    return window().substr(0, end);
}

void TextFile::skip_line() {
    const size_t length = first_line().size();
    advance(length + (window().substr(length).starts_with("\r\n") ? 2 : 1));
}

void TextFile::fail_here(std::string_view cause) const { fail_at(path_, "line", line_, cause); }

}  // namespace upwell::files
