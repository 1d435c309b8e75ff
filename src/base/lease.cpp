#include "base/lease.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"

namespace upwell {

Lease::Lease(FileStorePtr store, std::string path)
    : store_(std::move(store)), path_(std::move(path)), renewed_ms_(Clock().now_ms()) {
    try {
        store_->write(path_, "");
    } catch (const std::exception&) {
        failure_ = std::current_exception();
    }
}

Lease::~Lease() {
    if (store_) attempt([&] { store_->remove(path_); });
}

// Half the lifetime is left for the commit itself, and for clocks that disagree.
bool Lease::may_have_lapsed() const { return Clock().now_ms() - renewed_ms_ > kLifetimeMs / 2; }

void Lease::require() const {
    if (failure_) std::rethrow_exception(failure_);
    if (!may_have_lapsed()) return;
    raise_fault(Fault::Conflict, "this process was paused for so long that a clean-up may have removed its files");
}

void Lease::renew() {
    if (failure_) return;
    const auto now_ms = Clock().now_ms();
    store_->append(path_, ".");
    if (!may_have_lapsed()) renewed_ms_ = now_ms;
}

LeasePtr LeaseKeeper::take(FileStorePtr store, std::string path) {
    auto lease = std::make_shared<Lease>(std::move(store), std::move(path));
    const std::scoped_lock lock(mutex_);
    std::erase_if(leases_, [](const auto& known) { return known.expired(); });
    leases_.push_back(lease);
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { keep_renewing(stop); });
    return lease;
}

void LeaseKeeper::keep_renewing(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kPeriod{Lease::kLifetimeMs / 10};
    std::unique_lock lock(mutex_);
    while (!stopped_.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); })) {
        for (const auto& known : leases_) {
            if (const auto lease = known.lock()) attempt([&] { lease->renew(); });
        }
    }
}

}  // namespace upwell
