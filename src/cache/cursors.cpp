#include <algorithm>
#include <ranges>

#include "cache/segment.hpp"

namespace upwell {

std::optional<RowRef> Index::Part::locate(uint32_t row) const {
    const auto& starts = segment->starts();
    const auto file = static_cast<size_t>(std::ranges::upper_bound(starts, row) - starts.begin()) - 1;
    const auto within = row - starts[file];
    if (positions[file] < 0 || (deleted[file] != nullptr && deleted[file]->contains(within))) return std::nullopt;
    return RowRef{static_cast<uint32_t>(positions[file]), within};
}

// In passes, so that the misses of one pass overlap.
void HashCursor::start(duckdb::DataChunk& keys) {
    codes_.resize(keys.size());
    code_keys(keys, codes_.data());
    const auto parts = index_->parts.size();
    buckets_.resize(keys.size() * parts);
    std::vector<std::pair<uint32_t, uint32_t>> sought;
    for (size_t part = 0; part < parts; part++) {
        const auto& segment = *index_->parts[part].segment;
        const auto buckets = segment.buckets();
        sought.clear();
        for (uint32_t key = 0; key < codes_.size(); key++) {
            buckets_[key * parts + part] = {};
            if (!buckets.may_hold(codes_[key])) continue;
            segment.prefetch_bucket(sought.emplace_back(key, buckets.of(codes_[key])).second);
        }
        for (const auto [key, bucket] : sought) {
            const auto* bounds = segment.bucket_bounds(bucket);
            buckets_[key * parts + part] = {bounds[0], bounds[1]};
            segment.prefetch_entry(bounds[0]);
        }
    }
}

size_t HashCursor::next(duckdb::idx_t key, std::span<RowRef> rows) {
    const auto tag = Buckets::tag_of(codes_[key]);
    auto* bucket = buckets_.data() + key * index_->parts.size();
    size_t count = 0;
    for (const auto& part : index_->parts) {
        for (; bucket->next < bucket->end && count < rows.size(); bucket->next++) {
            const auto entry = part.segment->entry_at(bucket->next);
            if (static_cast<uint8_t>(entry) != tag) continue;
            if (const auto row = part.locate(entry >> Segment::kTagBits)) rows[count++] = *row;
        }
        bucket++;
    }
    return count;
}

void OrderedCursor::start(duckdb::DataChunk& keys) { prefixes_ = key_prefixes(keys); }

void OrderedCursor::seek(duckdb::idx_t key, Bound lower, Bound upper, std::string_view least_reach) {
    least_reach_ = least_reach.empty() ? std::nullopt : std::optional(head_of(least_reach));
    const auto low = prefixes_[key] + std::string(lower.bytes);
    const auto high = prefixes_[key] + std::string(upper.bytes);
    runs_.clear();
    for (const auto& part : index_->parts) {
        const auto& segment = *part.segment;
        const auto order_at = [&](uint64_t at, const std::string& bound) {
            return segment.bytes_at(at).substr(0, bound.size()).compare(bound);
        };
        const auto first_not = [&](uint64_t from, const auto& test) {
            const auto places = std::views::iota(from, segment.entries());
            return from + static_cast<uint64_t>(std::ranges::partition_point(places, test) - places.begin());
        };
        Run run{&part, first_not(0, [&](uint64_t at) {
                    return lower.inclusive ? order_at(at, low) < 0 : order_at(at, low) <= 0;
                })};
        const auto is_within = [&](uint64_t at) {
            return upper.inclusive ? order_at(at, high) <= 0 : order_at(at, high) < 0;
        };
        if (run.first == segment.entries() || !is_within(run.first)) continue;
        run.end = first_not(run.first, is_within);
        if (advance(run)) runs_.push_back(run);
    }
}

bool OrderedCursor::advance(Run& run) const {
    while (true) {
        if (least_reach_) run.first = run.part->segment->first_reaching(run.first, run.end, *least_reach_);
        if (run.first >= run.end) return false;
        const auto at = direction_ == duckdb::OrderType::ASCENDING ? run.first++ : --run.end;
        if (const auto row = run.part->locate(run.part->segment->entry_at(at))) {
            run.row = *row;
            run.bytes = run.part->segment->bytes_at(at);
            return true;
        }
    }
}

size_t OrderedCursor::next(std::span<RowRef> rows) {
    size_t count = 0;
    while (count < rows.size() && !runs_.empty()) {
        const auto run = direction_ == duckdb::OrderType::ASCENDING ? std::ranges::min_element(runs_, {}, &Run::bytes)
                                                                    : std::ranges::max_element(runs_, {}, &Run::bytes);
        rows[count++] = run->row;
        if (!advance(*run)) runs_.erase(run);
    }
    return count;
}

}  // namespace upwell
