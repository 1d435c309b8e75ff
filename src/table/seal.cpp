#include "table/seal.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace upwell {

std::string Seal::text() const { return fmt::format("{}:{}", tail_offset, tail_digest); }

std::optional<Seal> Seal::parse(std::string_view text) {
    const auto colon = text.find(':');
    const auto offset = whole_number(text.substr(0, colon));
    if (colon == std::string_view::npos || !offset || *offset < 0) return std::nullopt;
    return Seal{static_cast<uint64_t>(*offset), std::string(text.substr(colon + 1))};
}

Seal::BlockSum Seal::sum_of(std::string_view block) { return static_cast<BlockSum>(digest(block)); }

void Sealer::add(std::string_view bytes) {
    while (!is_in_tail_ && pending_.size() + bytes.size() > Seal::kBlockBytes) {
        const auto part = bytes.substr(0, Seal::kBlockBytes - pending_.size());
        pending_ += part;
        bytes.remove_prefix(part.size());
        end_block();
    }
    pending_ += bytes;
}

void Sealer::end_block() {
    const auto sum = std::bit_cast<std::array<char, sizeof(Seal::BlockSum)>>(Seal::sum_of(pending_));
    sums_.append(sum.begin(), sum.end());
    body_bytes_ += pending_.size();
    pending_.clear();
}

std::string Sealer::end_body() {
    if (body_bytes_ > 0) end_block();
    is_in_tail_ = true;
    return sums_;
}

Seal Sealer::finish() const { return {body_bytes_, digest_text(pending_)}; }

}  // namespace upwell
