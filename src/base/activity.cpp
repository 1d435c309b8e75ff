#include "base/activity.hpp"

namespace upwell {

Activity::Attachment::Attachment(Activity& activity, duckdb::ClientContext& context)
    : activity_(activity), context_(context) {
    const std::scoped_lock lock(activity_.mutex_);
    activity_.contexts_.push_back(&context_);
}

Activity::Attachment::~Attachment() {
    const std::scoped_lock lock(activity_.mutex_);
    std::erase(activity_.contexts_, &context_);
}

void Activity::cancel() {
    cancelled_ = true;
    const std::scoped_lock lock(mutex_);
    for (auto* context : contexts_) context->Interrupt();
}

void Activity::throw_if_cancelled() const {
    if (cancelled_) throw duckdb::InterruptException();
}

std::optional<double> Activity::progress() const {
    const std::scoped_lock lock(mutex_);
    if (contexts_.empty()) return std::nullopt;
    const double percent = contexts_.back()->GetQueryProgress().GetPercentage();
    return percent < 0 ? std::nullopt : std::optional(percent / 100);
}

}  // namespace upwell
