#pragma once

#include "stream/files/file_bytes.hpp"

namespace upwell::files {

// A window that moves over a file's text, as UTF-8 with no byte-order mark.
class TextFile {
public:
    TextFile(FileStore& store, const ListedFile& file, std::string encoding);

    // Valid until extend().
    std::string_view window() const { return std::string_view(text_).substr(start_); }
    // Of the window's start, from 1.
    uint64_t line() const { return line_; }
    // Makes the window longer. False at the end of the file.
    bool extend();
    void advance(size_t bytes);
    // Extends the window until it holds the end of its first line, and gives that line without the end.
    std::string_view first_line();
    void skip_line();

    [[noreturn]] void fail_here(std::string_view cause) const;

private:
    void decode();

    std::string path_;
    std::string encoding_;
    FileBytes bytes_;
    std::unique_ptr<void, int (*)(void*)> converter_;
    std::string undecoded_;
    std::string text_;
    size_t start_ = 0;
    uint64_t line_ = 1;
};

// The first \n or \r from that place on, or the size.
size_t line_end(std::string_view text, size_t from = 0);

}  // namespace upwell::files
