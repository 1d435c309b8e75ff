// upwell serve
#pragma once

#include <CLI/CLI.hpp>

namespace upwell::cli {

// The command runs until the process gets SIGINT or SIGTERM.
void add_serve_command(CLI::App& app);

}  // namespace upwell::cli
