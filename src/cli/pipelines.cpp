#include "cli/pipelines.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace upwell::cli {
namespace {

[[noreturn]] void become_python(std::span<char*> arguments) {
    const char* chosen = std::getenv("UPWELL_PYTHON");
    // -P keeps files in the working folder from hiding modules.
    std::vector<std::string> command = {chosen != nullptr ? chosen : "python3", "-P", "-m", "upwell.pipelines"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (auto& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    execvp(words.front(), words.data());
    fail(duckdb::ExceptionType::IO, "pipelines need Python, and {} did not start: {}. UPWELL_PYTHON names another.",
         command.front(), std::strerror(errno));
}

}  // namespace

void add_pipeline_commands(CLI::App& app, std::span<char*> arguments) {
    const auto hand_over = [arguments](size_t) { become_python(arguments); };
    app.add_subcommand("run", "Bring the tables of a pipeline up to date")->preparse_callback(hand_over);
    app.add_subcommand("init", "Write a small pipeline to start from")->preparse_callback(hand_over);
}

}  // namespace upwell::cli
