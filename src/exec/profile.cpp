#include "exec/profile.hpp"

namespace upwell {
namespace {

using Around = std::function<void(duckdb::DataChunk&, const std::function<void()>& push)>;

class Watched : public Stage {
public:
    Watched(Outlet outlet, Around around) : Stage(std::move(outlet)), around_(std::move(around)) {}
    void push(duckdb::DataChunk& chunk) override {
        around_(chunk, [&] { emit(chunk); });
    }

private:
    Around around_;
};

Outlet watched(Outlet outlet, Around around) {
    return
        [outlet = std::move(outlet), around = std::move(around)] { return std::make_unique<Watched>(outlet, around); };
}

}  // namespace

Profile::Span::Span(Profile* profile, const Node& node) : profile_(profile) {
    if (profile_ != nullptr) outer_ = profile_->switch_to(&node);
}

Profile::Span::~Span() {
    if (profile_ != nullptr) profile_->switch_to(outer_);
}

const Node* Profile::switch_to(const Node* node) {
    thread_local const Node* current = nullptr;
    thread_local std::chrono::steady_clock::time_point since;
    const auto now = std::chrono::steady_clock::now();
    if (current != nullptr) add(*current, {0, now - since});
    since = now;
    return std::exchange(current, node);
}

void Profile::add(const Node& node, Cost cost) {
    const std::scoped_lock lock(mutex_);
    costs_[node.digest].rows += cost.rows;
    costs_[node.digest].time += cost.time;
}

Outlet Profile::counting(const Node& node, Outlet outlet) {
    return watched(std::move(outlet), [this, &node](duckdb::DataChunk& chunk, const auto& push) {
        add(node, {chunk.size()});
        push();
    });
}

Outlet Profile::timing(const Node& node, Outlet stage) {
    return watched(std::move(stage), [this, &node](duckdb::DataChunk& /*chunk*/, const auto& push) {
        const Span span(this, node);
        push();
    });
}

std::optional<Profile::Cost> Profile::of(const Node& node) const {
    const std::scoped_lock lock(mutex_);
    const auto found = costs_.find(node.digest);
    return found == costs_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace upwell
