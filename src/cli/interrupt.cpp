#include "cli/interrupt.hpp"

#include <atomic>

namespace upwell::cli {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

InterruptCatcher::InterruptCatcher() {
    struct sigaction action{};  // without SA_RESTART, so that a read at the prompt returns
    action.sa_handler = [](int) { interrupted = true; };
    sigaction(SIGINT, &action, &previous_);
}

InterruptCatcher::~InterruptCatcher() { sigaction(SIGINT, &previous_, nullptr); }

bool InterruptCatcher::caught() { return interrupted; }

bool InterruptCatcher::take() { return interrupted.exchange(false); }

}  // namespace upwell::cli
