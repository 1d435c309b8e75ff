#pragma once

#include <histedit.h>

#include <memory>
#include <optional>
#include <string>

namespace upwell::cli {

// Reads lines from the terminal, with editing and with a history that is kept in ~/.upwell_history.
class LineEditor {
public:
    LineEditor();
    LineEditor(const LineEditor&) = delete;
    LineEditor& operator=(const LineEditor&) = delete;

    // A line with its newline, or nothing at the end of input or after a signal.
    std::optional<std::string> read(std::string prompt);
    void remember(std::string statement);

private:
    static char* prompt_of(EditLine* editor);

    std::string prompt_;
    std::optional<std::string> history_file_;
    std::unique_ptr<History, decltype(&history_end)> history_;
    std::unique_ptr<EditLine, decltype(&el_end)> editor_;
};

}  // namespace upwell::cli
