#include "stream/watermark.hpp"

#include <algorithm>
#include <ranges>

namespace upwell {

Watermark::Watermark(const Json& stored) {
    if (stored.is_null()) return;
    micros_ = stored.at("micros");
    stored_ = stored.at("inputs");
}

void Watermark::advance(const std::string& input, int64_t micros) {
    const std::scoped_lock lock(mutex_);
    auto& latest = inputs_.try_emplace(input, stored_.contains(input) ? stored_.at(input) : kNone).first->second;
    latest = std::max(latest, micros);
}

Json Watermark::next() const {
    if (inputs_.empty()) return {};
    return {{"micros", std::max(micros_, std::ranges::min(std::views::values(inputs_)))}, {"inputs", inputs_}};
}

}  // namespace upwell
