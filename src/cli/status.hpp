#pragma once

#include <CLI/CLI.hpp>

namespace upwell::cli {

void add_status_command(CLI::App& app);

}  // namespace upwell::cli
