#pragma once

#include <CLI/CLI.hpp>
#include <span>

namespace upwell::cli {

// Adds `run` and `init`. Either replaces this process with Python, which gets the program's `arguments` as they are.
void add_pipeline_commands(CLI::App& app, std::span<char*> arguments);

}  // namespace upwell::cli
