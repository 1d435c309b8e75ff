#include <unistd.h>

#include <CLI/CLI.hpp>
#include <clocale>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/error.hpp"
#include "cli/pipelines.hpp"
#include "cli/serve.hpp"
#include "cli/shell.hpp"
#include "cli/status.hpp"

namespace upwell::cli {
namespace {

struct SqlOptions {
    std::string lake;
    std::optional<std::string> command;
    std::optional<std::string> file;
    std::string format = "table";
};

void add_sql_command(CLI::App& app, SqlOptions& options) {
    auto* sql = app.add_subcommand("sql", "Run SQL on a lake: from -c, -f or standard input, or in a shell");
    sql->add_option("LAKE", options.lake, "The lake's folder or s3:// URL, which is created if absent")->required();
    auto* command = sql->add_option("-c,--command", options.command, "Run these statements")->type_name("SQL");
    sql->add_option("-f,--file", options.file, "Run the statements in this UTF-8 file")
        ->type_name("FILE")
        ->check(CLI::ExistingFile.description(""))
        ->excludes(command);
    sql->add_option("--format", options.format, "How to print rows; json is one object a line")
        ->type_name("")
        ->check(CLI::IsMember(format_names()))
        ->capture_default_str();
}

void run_sql(const SqlOptions& options) {
    Session session(options.lake);
    Shell shell(session, format_names().at(options.format));
    if (options.command) {
        std::istringstream script(*options.command);
        shell.run_script(script);
    } else if (options.file) {
        std::ifstream script(*options.file);
        if (!script) fail(duckdb::ExceptionType::IO, "cannot read {}: {}", *options.file, std::strerror(errno));
        shell.run_script(script);
    } else if (isatty(STDIN_FILENO) != 0) {
        shell.interact();
    } else {
        shell.run_script(std::cin);
    }
}

int run(int argc, char** argv) {
    CLI::App app("Upwell keeps materialized views over Delta Lake tables fresh, incrementally.", "upwell");
    app.set_version_flag("--version", "upwell " UPWELL_VERSION);
    app.require_subcommand(1);
    SqlOptions options;
    add_sql_command(app, options);
    add_serve_command(app);
    add_status_command(app);
    add_pipeline_commands(app, std::span(argv, argc).subspan(1));
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (app.got_subcommand("sql")) run_sql(options);
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace upwell::cli

int main(int argc, char** argv) {
    std::setlocale(LC_CTYPE, "C.UTF-8");  // SQL text is UTF-8, and the line editor decodes by locale
    try {
        return upwell::cli::run(argc, argv);
    } catch (const std::exception& error) {
        std::cerr << upwell::message_of(error) << '\n';
        return EXIT_FAILURE;
    }
}
