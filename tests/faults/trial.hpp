// One scenario in a scratch lake: its old and new states, and what must hold after a fault.
#pragma once

#include <memory>
#include <set>

#include "file_calls.hpp"
#include "scenarios.hpp"
#include "scratch.hpp"
#include "sql/session.hpp"

namespace upwell::faults {

// What the user was told of the statement. Only success promises the new state.
enum class Outcome : uint8_t { Succeeded, Unknown };

// The checks throw what they find wrong. It sets the process's cache folder, so only one may live at a time.
class Trial {
public:
    // Runs the scenario once without a fault, to learn the two states.
    explicit Trial(Scenario scenario);

    const Scratch& scratch() const { return scratch_; }

    // Puts back the files that the set-up left, and opens a session on them.
    void reset();
    // Runs the statement in that session.
    Outcome run(Interception::Judge judge);
    // The session sees the old state or the new. From the old, the statement leads to the new; true if it had to.
    bool reach_new_state(Outcome outcome);
    // After that, the next change works and the views follow.
    void carry_on();

    // Both of those, in a new session on these files. False if the same files have been checked before.
    bool check_afresh(const Image& image, Outcome outcome);
    // Only that the views can follow their sources, whatever the state.
    void check_views_afresh(const Image& image);

private:
    Session& session();
    std::string state();
    void start_from(const Image& image);
    void require_evidence(const Image& after) const;

    Scenario scenario_;
    Scratch scratch_;
    ClockPtr clock_ = std::make_shared<Clock>();
    std::unique_ptr<Session> session_;
    Image old_files_;
    std::string old_state_;
    std::string new_state_;
    size_t recomputed_views_ = 0;
    std::set<std::pair<size_t, Outcome>> checked_;
};

}  // namespace upwell::faults
