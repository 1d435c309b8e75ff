#include <algorithm>
#include <bit>
#include <ranges>

#include "cache/segment.hpp"

namespace upwell {

std::optional<RowRef> Index::locate(const Part& part, uint32_t row) const {
    const auto file = part.segment->file_of(row);
    const auto position = part.positions[file];
    const auto within = row - part.segment->starts()[file];
    if (position < 0 || files->files[position]->is_deleted(within)) return std::nullopt;
    return RowRef{static_cast<uint32_t>(position), within};
}

void HashCursor::start(duckdb::DataChunk& keys) {
    for (auto* list : {&codes_, &hashes_}) list->resize(keys.size());
    for (auto* list : {&sought_, &buckets_}) list->resize(keys.size());
    code_keys(keys, codes_.data());
    std::ranges::transform(codes_, hashes_.begin(), [](uint64_t code) { return duckdb::MurmurHash64(code); });
    first_runs_.assign(keys.size(), kNoRun);
    runs_.clear();
    for (auto part = static_cast<uint32_t>(index_->parts.size()); part-- > 0;) add_runs(part);
}

// In passes without branches, so that the misses of one pass overlap.
void HashCursor::add_runs(uint32_t part) {
    const auto& segment = *index_->parts[part].segment;
    const auto buckets = segment.buckets();
    const auto sieve = segment.sieve();
    const auto keys = codes_.size();
    size_t count = 0;
    for (uint32_t key = 0; key < keys; key++) {
        sought_[count] = key;
        count += (sieve.words.empty() ? buckets.may_hold(codes_[key]) : sieve.may_hold(hashes_[key])) ? 1 : 0;
    }
    for (size_t i = 0; i < count; i++) segment.prefetch_bucket(buckets_[i] = buckets.of(codes_[sought_[i]]));
    auto run = static_cast<uint32_t>(runs_.size());
    runs_.resize(run + count);
    for (size_t i = 0; i < count; i++) {
        const auto* bounds = segment.bucket_bounds(buckets_[i]);
        runs_[run] = {part, bounds[0], bounds[1], first_runs_[sought_[i]]};
        first_runs_[sought_[i]] = run++;
        segment.prefetch_entry(bounds[0]);
    }
}

size_t HashCursor::next(duckdb::idx_t key, std::span<RowRef> rows) {
    constexpr uint32_t kStride = 32;
    size_t count = 0;
    for (auto& at = first_runs_[key]; at != kNoRun && count < rows.size();) {
        auto& run = runs_[at];
        const auto& part = index_->parts[run.part];
        const auto size = std::min(run.end - run.next, kStride);
        const auto* entries = part.segment->entries_at(run.next, size);
        const auto bits = part.segment->tag_bits();
        const auto tag = Buckets::tag_of(codes_[key], bits);
        const auto mask = (1U << bits) - 1;
        uint32_t tagged = 0;
        for (uint32_t i = 0; i < size; i++) tagged |= ((entries[i] & mask) == tag ? 1U : 0U) << i;
        for (; tagged != 0 && count < rows.size(); tagged &= tagged - 1) {
            if (const auto row = index_->locate(part, entries[std::countr_zero(tagged)] >> bits)) rows[count++] = *row;
        }
        run.next += tagged == 0 ? size : std::countr_zero(tagged);
        if (run.next == run.end) at = run.following;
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
        if (const auto row = index_->locate(*run.part, *run.part->segment->entries_at(at, 1))) {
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
