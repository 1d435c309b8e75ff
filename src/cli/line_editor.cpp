#include "cli/line_editor.hpp"

#include <cstdlib>

namespace upwell::cli {
namespace {

constexpr int kHistoryEntries = 1000;

}  // namespace

LineEditor::LineEditor()
    : history_(history_init(), history_end), editor_(el_init("upwell", stdin, stderr, stderr), el_end) {
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kHistoryEntries);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    if (const char* home = std::getenv("HOME")) {
        history_file_ = std::string(home) + "/.upwell_history";
        history(history_.get(), &event, H_LOAD, history_file_->c_str());
    }
    el_set(editor_.get(), EL_CLIENTDATA, this);
    el_set(editor_.get(), EL_PROMPT, prompt_of);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);  // pasted SQL may hold tabs
    el_source(editor_.get(), nullptr);
}

std::optional<std::string> LineEditor::read(std::string prompt) {
    prompt_ = std::move(prompt);
    int length = 0;
    const char* line = el_gets(editor_.get(), &length);
    if (line == nullptr) return std::nullopt;
    return line;
}

void LineEditor::remember(std::string statement) {
    while (statement.ends_with('\n')) statement.pop_back();
    HistEvent event;
    history(history_.get(), &event, H_ENTER, statement.c_str());
    if (history_file_) history(history_.get(), &event, H_SAVE, history_file_->c_str());
}

char* LineEditor::prompt_of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return static_cast<LineEditor*>(self)->prompt_.data();
}

}  // namespace upwell::cli
