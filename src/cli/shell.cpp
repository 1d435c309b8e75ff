#include "cli/shell.hpp"

#include <chrono>
#include <duckdb/common/error_data.hpp>
#include <iostream>

#include "base/error.hpp"
#include "cli/interrupt.hpp"
#include "cli/line_editor.hpp"
#include "cli/progress_bar.hpp"
#include "sql/watch.hpp"

namespace upwell::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr auto kHelp =
    "End a statement with a semicolon. It may span lines.\n"
    "  SHOW TABLES;  DESCRIBE name;    see what the lake holds\n"
    "  Up, Down, Ctrl-R                recall or search earlier statements\n"
    "  Ctrl-C                          cancel the statement that is running or being typed\n"
    "  Ctrl-D, exit, quit              leave\n";

// A word such as `help` or `.quit;`, bare and in lower case.
std::string command_word(std::string_view line) {
    const auto first = line.find_first_not_of(" \t.\\");
    const auto last = line.find_last_not_of(" \t\n;");
    if (first == std::string_view::npos || last == std::string_view::npos) return "";
    return duckdb::StringUtil::Lower(std::string(line.substr(first, last + 1 - first)));
}

std::string duration_text(std::chrono::duration<double> elapsed) {
    const double seconds = elapsed.count();
    return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000) : fmt::format("{:.2f} s", seconds);
}

}  // namespace

void Shell::run_script(std::istream& script) {
    std::string pending;
    size_t line_number = 0;
    const auto run_pending = [&] {
        try {
            for (const auto& statement : split_statements(pending)) run(statement, TableFit::Whole);
        } catch (const std::exception& error) {
            if (line_number == 1) throw;
            const duckdb::ErrorData cause(error);
            fail(cause.Type(), "{}\n(in the statement that ends on line {})", cause.RawMessage(), line_number);
        }
        pending.clear();
    };
    for (std::string line; std::getline(script, line);) {
        if (++line_number == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
        if (line.ends_with('\r')) line.pop_back();
        if (!duckdb::Value::StringIsValid(line) || line.find('\0') != std::string::npos) {
            fail(duckdb::ExceptionType::INVALID_INPUT, "line {} is not UTF-8 text; save the script as UTF-8",
                 line_number);
        }
        pending += line + '\n';
        if (line.find(';') != std::string::npos && ends_statement(pending)) run_pending();
    }
    if (script.bad()) fail(duckdb::ExceptionType::IO, "cannot read the script: {}", std::strerror(errno));
    run_pending();
    if (!session_.connection().IsAutoCommit()) {
        fail(duckdb::ExceptionType::TRANSACTION, "the script ends without COMMIT, so its transaction is rolled back");
    }
}

void Shell::interact() {
    std::cerr << "Upwell " UPWELL_VERSION ". End statements with a semicolon; type help for help.\n";
    const InterruptCatcher between_statements;
    LineEditor editor;
    std::string pending;
    for (;;) {
        const auto line = editor.read(pending.empty() ? prompt() : "   ...> ");
        if (!line) {
            std::cerr << '\n';
            if (!InterruptCatcher::take()) return;
            pending.clear();
            continue;
        }
        if (pending.empty()) {
            const auto word = command_word(*line);
            if (word == "exit" || word == "quit" || word == "q") return;
            if (word == "help") std::cerr << kHelp;
            if (word == "help" || word.empty()) continue;
        }
        pending += *line;
        if (!ends_statement(pending)) continue;
        editor.remember(pending);
        run_timed(pending);
        pending.clear();
    }
}

std::string Shell::prompt() const { return session_.connection().IsAutoCommit() ? "upwell> " : "upwell*> "; }

void Shell::run(const std::string& statement, TableFit fit) {
    duckdb::unique_ptr<duckdb::MaterializedQueryResult> result;
    {
        const InterruptCatcher catcher;
        ProgressBar bar;
        result = execute_watched(session_, statement, {}, [&] {
            bar.show(session_.progress());
            return InterruptCatcher::caught() ? Verdict::Cancel : Verdict::Continue;
        });
    }
    print_result(std::cout, *session_.connection().context, *result, format_, fit);
    if (!std::cout.flush()) fail(duckdb::ExceptionType::IO, "cannot write the output: {}", std::strerror(errno));
    if (InterruptCatcher::take()) {
        fail(duckdb::ExceptionType::INTERRUPT, "stopped after this statement, which had already finished");
    }
}

void Shell::run_timed(const std::string& statements) {
    try {
        for (const auto& statement : split_statements(statements)) {
            const auto start = std::chrono::steady_clock::now();
            run(statement, TableFit::Screen);
            std::cerr << "Time: " << duration_text(std::chrono::steady_clock::now() - start) << '\n';
        }
    } catch (const std::exception& error) {
        InterruptCatcher::take();
        std::cerr << message_of(error) << '\n';
    }
}

}  // namespace upwell::cli
