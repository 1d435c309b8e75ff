#pragma once

#include <istream>

#include "cli/output.hpp"
#include "sql/session.hpp"

namespace upwell::cli {

// Runs statements and prints their results on standard output. The session must outlive it.
class Shell {
public:
    Shell(Session& session, Format format) : session_(session), format_(format) {}

    // Runs each statement as soon as it has been read, and throws at the first that fails.
    void run_script(std::istream& script);

    // Prompts on the terminal until the user leaves. Errors are printed, not thrown.
    void interact();

private:
    std::string prompt() const;
    void run(const std::string& statement, TableFit fit);
    void run_timed(const std::string& statements);

    Session& session_;
    Format format_;
};

}  // namespace upwell::cli
