#include "trial.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "base/error.hpp"
#include "lake_state.hpp"

namespace upwell::faults {
namespace {

class ClockAhead final : public Clock {
public:
    explicit ClockAhead(std::chrono::days lead) : lead_(lead) {}
    int64_t now_ms() const override { return Clock::now_ms() + lead_.count(); }

private:
    std::chrono::milliseconds lead_;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> problem, Args&&... args) {
    if (!holds) throw std::runtime_error(fmt::format(problem, std::forward<Args>(args)...));
}

}  // namespace

Trial::Trial(Scenario scenario) : scenario_(std::move(scenario)) {
    setenv("UPWELL_CACHE_DIR", (scratch_.folder() + "/cache").c_str(), 1);
    setenv("UPWELL_CACHE_SIZE", "100GB", 1);
    if (!scenario_.set_up.empty()) run_script(session(), scenario_.set_up);
    session_.reset();
    old_files_ = scratch_.save();

    clock_ = std::make_shared<ClockAhead>(std::chrono::days(scenario_.days_ahead));
    old_state_ = state();
    reset();
    recomputed_views_ = run_script(session(), scenario_.statement);
    require_evidence(scratch_.save());
    new_state_ = state();
    carry_on();
}

void Trial::require_evidence(const Image& after) const {
    Image written;
    std::ranges::set_difference(after, old_files_, std::inserter(written, written.end()));
    for (const auto& text : scenario_.writes) {
        const auto has_text = [&](const auto& file) {
            return file.second && (file.first + '\n' + *file.second).find(text) != std::string::npos;
        };
        require(std::ranges::any_of(written, has_text), "the statement writes no file with {}", text);
    }
}

Session& Trial::session() {
    if (!session_) session_ = std::make_unique<Session>(scratch_.folder() + "/lake", Host{.clock = clock_});
    return *session_;
}

std::string Trial::state() { return logical_state(session(), scenario_.extra_query); }

void Trial::start_from(const Image& image) {
    session_.reset();
    scratch_.restore(image);
}

void Trial::reset() {
    start_from(old_files_);
    if (!scenario_.set_up.empty()) session();
}

Outcome Trial::run(Interception::Judge judge) {
    try {
        const Interception interception(scratch_.folder(), std::move(judge));
        run_script(session(), scenario_.statement);
        return Outcome::Succeeded;
    } catch (const std::exception& error) {
        require(!is_fault(error, Fault::Defect), "{}", message_of(error));
    }
    if (session_ && !session_->connection().IsAutoCommit()) session_->execute("ROLLBACK");
    return Outcome::Unknown;
}

bool Trial::reach_new_state(Outcome outcome) {
    const auto found = state();
    if (outcome == Outcome::Succeeded) {
        require(found == new_state_, "the statement succeeded, but the state is\n{}and not\n{}", found, new_state_);
        return false;
    }
    // The old state first, so that a statement that changes no rows runs again.
    if (found != old_state_) {
        require(found == new_state_, "the state is\n{}and neither\n{}nor\n{}", found, old_state_, new_state_);
        return false;
    }
    require(run_script(session(), scenario_.statement) <= recomputed_views_, "the next attempt recomputed a view");
    const auto retried = state();
    require(retried == new_state_, "the next attempt gave\n{}and not\n{}", retried, new_state_);
    return true;
}

void Trial::carry_on() {
    run_script(session(), scenario_.next_change);
    check_views(session());
}

bool Trial::check_afresh(const Image& image, Outcome outcome) {
    if (!checked_.emplace(digest_of(image), outcome).second) return false;
    start_from(image);
    reach_new_state(outcome);
    carry_on();
    return true;
}

void Trial::check_views_afresh(const Image& image) {
    start_from(image);
    check_views(session());
}

}  // namespace upwell::faults
