#pragma once

#include <csignal>

namespace upwell::cli {

// While one lives, Ctrl-C sets a process-wide flag instead of ending the process. They may nest.
class InterruptCatcher {
public:
    InterruptCatcher();
    ~InterruptCatcher();
    InterruptCatcher(const InterruptCatcher&) = delete;
    InterruptCatcher& operator=(const InterruptCatcher&) = delete;

    static bool caught();
    // Returns the flag and clears it.
    static bool take();

private:
    struct sigaction previous_{};
};

}  // namespace upwell::cli
