#include "sweep.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "durability.hpp"
#include "trial.hpp"

namespace upwell::faults {
namespace {

// Finds the Nth of the calls that it is shown.
class Trigger {
public:
    explicit Trigger(size_t number) : number_(number) {}

    bool fires_at(const FileCall& call) {
        if (++seen_ != number_) return false;
        place_ = fmt::format("call {}, {} of {}", number_, call.function, call.path);
        return true;
    }
    bool has_fired() const { return seen_ >= number_; }
    const std::string& place() const { return place_; }

private:
    size_t number_;
    size_t seen_ = 0;
    std::string place_;
};

void note_problem(Report& report, const std::string& where, const std::function<void()>& check) {
    try {
        check();
    } catch (const std::exception& error) {
        report.problems.push_back(fmt::format("{}: {}", where, message_of(error)));
    }
}

// Whether the run met its fault. The first that does not ends a sweep.
bool count_fault(Report& report, const Trigger& trigger, Outcome outcome) {
    if (!trigger.has_fired()) {
        if (outcome != Outcome::Succeeded) report.problems.emplace_back("the statement failed without a fault");
        return false;
    }
    ++report.faults;
    if (outcome != Outcome::Succeeded) ++report.failed_statements;
    return true;
}

Report sweep_errors(const Scenario& scenario, const std::function<Verdict(Trigger&, const FileCall&)>& inject) {
    Trial trial(scenario);
    Report report;
    for (size_t number = 1;; ++number) {
        Trigger trigger(number);
        trial.reset();
        const auto outcome = trial.run([&](const FileCall& call) { return inject(trigger, call); });
        if (!count_fault(report, trigger, outcome)) return report;
        const auto image = trial.scratch().save();
        note_problem(report, trigger.place() + ", in the same session", [&] {
            trial.reach_new_state(outcome);
            trial.carry_on();
        });
        note_problem(report, trigger.place() + ", in a new session",
                     [&] { report.images += trial.check_afresh(image, outcome); });
    }
}

struct Crash {
    std::string place;
    Image image;
    Outcome outcome;
};

// Collects what a power loss could leave at each moment of one run.
class CrashRecorder {
public:
    CrashRecorder(const std::string& folder, const PowerLossOptions& options)
        : options_(options), model_(folder, options.seed) {}

    void before(const FileCall& call) {
        record(fmt::format("before call {}, {} of {}", moments_ + 1, call.function, call.path), Outcome::Unknown);
        if (call.effect != Effect::Syncs || (options_.omits_sync && options_.omits_sync(call))) return;
        model_.sync(call.descriptor);
    }

    void record(const std::string& moment, Outcome outcome) {
        ++moments_;
        model_.observe();
        auto synced = model_.crash(Survivors::OnlySynced);
        auto everything = model_.crash(Survivors::Everything);
        const std::tuple now(digest_of(synced), digest_of(everything), outcome);
        if (std::exchange(last_, now) == now) return;

        crashes_.push_back({moment + ", keeping what was synced", std::move(synced), outcome});
        crashes_.push_back({moment + ", keeping all names", model_.crash(Survivors::AllNames), outcome});
        crashes_.push_back({moment + ", keeping everything", std::move(everything), outcome});
        for (size_t mix = 1; mix <= options_.random_images; ++mix) {
            crashes_.push_back({fmt::format("{}, keeping mix {} of seed {}", moment, mix, options_.seed),
                                model_.crash(Survivors::RandomMix), outcome});
        }
    }

    size_t moments() const { return moments_; }
    const std::vector<Crash>& crashes() const { return crashes_; }

private:
    const PowerLossOptions& options_;
    DurabilityModel model_;
    size_t moments_ = 0;
    std::optional<std::tuple<size_t, size_t, Outcome>> last_;
    std::vector<Crash> crashes_;
};

}  // namespace

Report sweep_io_errors(const Scenario& scenario) {
    return sweep_errors(scenario, [](Trigger& trigger, const FileCall& call) {
        return Verdict{.error = trigger.fires_at(call) ? EIO : 0};
    });
}

// Only calls that need space are counted: a disk that fills between two of them is full at the second.
Report sweep_full_disk(const Scenario& scenario) {
    return sweep_errors(scenario, [](Trigger& trigger, const FileCall& call) {
        if (call.effect != Effect::AddsName && call.effect != Effect::Writes) return Verdict{};
        if (trigger.fires_at(call) && call.effect == Effect::Writes) return Verdict{.is_short = true};
        return Verdict{.error = trigger.has_fired() ? ENOSPC : 0};
    });
}

// Nothing after a power loss can affect the disk, so one run gives the crashes of every moment.
Report sweep_power_loss(const Scenario& scenario, const PowerLossOptions& options) {
    Trial trial(scenario);
    trial.reset();
    CrashRecorder recorder(trial.scratch().folder(), options);
    const auto outcome = trial.run([&](const FileCall& call) {
        recorder.before(call);
        return Verdict{};
    });
    if (outcome != Outcome::Succeeded) return {.problems = {"the statement failed without a fault"}};
    recorder.record("after the statement", outcome);

    Report report{.faults = recorder.moments(), .failed_statements = recorder.moments() - 1};
    for (const auto& crash : recorder.crashes()) {
        note_problem(report, crash.place, [&] { report.images += trial.check_afresh(crash.image, crash.outcome); });
    }
    return report;
}

Report sweep_power_loss_after_failed_sync(const Scenario& scenario) {
    Trial trial(scenario);
    Report report;
    for (size_t number = 1;; ++number) {
        Trigger trigger(number);
        trial.reset();
        DurabilityModel model(trial.scratch().folder());
        const auto judge = [&](const FileCall& call) {
            if (call.effect != Effect::Syncs) return Verdict{};
            if (trigger.fires_at(call)) return Verdict{.error = EIO};
            model.observe();
            model.sync(call.descriptor);
            return Verdict{};
        };
        auto outcome = trial.run(judge);
        if (!count_fault(report, trigger, outcome)) return report;
        note_problem(report, trigger.place(), [&] {
            std::optional<Interception> interception(std::in_place, trial.scratch().folder(), judge);
            if (trial.reach_new_state(outcome)) outcome = Outcome::Succeeded;
            const auto after_statement = model.crash(Survivors::OnlySynced);
            trial.carry_on();
            interception.reset();
            report.images += trial.check_afresh(after_statement, outcome);
            // What was built on a commit whose sync failed must not outlast it.
            if (outcome == Outcome::Unknown) trial.check_views_afresh(model.crash(Survivors::OnlySynced));
        });
    }
}

}  // namespace upwell::faults
