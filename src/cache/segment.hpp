// An index over the rows of some files, numbered one after another. Private to this folder.
#pragma once

#include <bit>
#include <duckdb/common/types/hash.hpp>

#include "cache/entry.hpp"
#include "cache/index.hpp"

namespace upwell {

// Deals the codes of keys into buckets. Codes that lie densely keep their order, so that probes for neighbouring keys,
// which changes tend to bring, read neighbouring memory.
struct Buckets {
    uint64_t count = 0;
    // No row has a code outside this range.
    uint64_t least = 0;
    uint64_t span = 0;
    // Stretches the range over 64 bits. Zero if the codes are hashed instead.
    uint64_t stretch = 0;

    bool may_hold(uint64_t code) const { return code - least <= span; }
    uint32_t of(uint64_t code) const {
        const auto place = stretch != 0 ? (code - least) * stretch : duckdb::MurmurHash64(code);
        return (place >> 32) * count >> 32;
    }
    // Tells apart most codes of one bucket.
    static uint32_t tag_of(uint64_t code, unsigned bits) { return code * 0x9e37'79b9'7f4a'7c15 >> 32 << bits >> 32; }
};

// A Bloom filter of one word a key. With it, most keys that a small segment lacks cost no look into its buckets.
struct Sieve {
    std::span<const uint64_t> words;

    static uint64_t word_of(uint64_t hash, uint64_t words) { return (hash >> 32) * words >> 32; }
    static uint64_t bits_of(uint64_t hash) { return uint64_t{1} << (hash & 63) | uint64_t{1} << (hash >> 6 & 63); }
    bool may_hold(uint64_t hash) const { return (~words[word_of(hash, words.size())] & bits_of(hash)) == 0; }
};

class Segment {
public:
    // A hashed entry is a row's number above the tag of its key.
    static constexpr unsigned kTagBits = 8;
    static constexpr uint64_t kMostHashedRows = uint64_t{1} << (32 - kTagBits);
    // Fewer in the segment of a single file that has more rows than that.
    static unsigned tag_bits(uint64_t rows) {
        return rows <= kMostHashedRows ? kTagBits : 32 - std::bit_width(rows - 1);
    }
    // Sorting needs the keys in memory.
    static constexpr uint64_t kMostOrderedRows = uint64_t{1} << 21;

    explicit Segment(EntryPtr entry);

    const Entry& entry() const { return *entry_; }
    const std::vector<uint64_t>& file_ids() const { return file_ids_; }
    // The number of each file's first row, and then the count of all rows.
    const std::vector<uint32_t>& starts() const { return starts_; }

    uint32_t file_of(uint32_t row) const {
        auto file = first_files_[row >> stretch_bits_];
        while (row >= starts_[file + 1]) file++;
        return file;
    }

    // Of a hashed segment: entries are grouped by bucket.
    unsigned tag_bits() const { return tag_bits_; }
    const Buckets& buckets() const { return buckets_; }
    // With no words if the segment is too large for that to pay.
    const Sieve& sieve() const { return sieve_; }
    void prefetch_bucket(uint32_t bucket) const { entry_->prefetch(ends_offset_ + bucket * sizeof(uint32_t)); }
    const uint32_t* bucket_bounds(uint32_t bucket) const {
        return entry_->read<uint32_t>(ends_offset_ + bucket * sizeof(uint32_t), 2);
    }
    void prefetch_entry(uint64_t at) const { entry_->prefetch(entries_offset_ + at * sizeof(uint32_t)); }

    // Of an ordered segment: entries are row numbers, in the order of their bytes.
    std::string_view bytes_at(uint64_t at) const {
        const auto* bounds = entry_->read<uint64_t>(ends_offset_ + at * sizeof(uint64_t), 2);
        return {entry_->read<char>(bytes_offset_ + bounds[0], bounds[1] - bounds[0]), bounds[1] - bounds[0]};
    }

    // Of an ordered segment with reaches: the first entry from this one on that may reach that far, or past the end.
    uint64_t first_reaching(uint64_t at, uint64_t end, const Head& least) const;

    uint64_t entries() const { return entries_; }
    const uint32_t* entries_at(uint64_t at, uint64_t count) const {
        return entry_->read<uint32_t>(entries_offset_ + at * sizeof(uint32_t), count);
    }

private:
    EntryPtr entry_;
    std::vector<uint64_t> file_ids_;
    std::vector<uint32_t> starts_{0};
    // The file in which each stretch of rows starts.
    std::vector<uint32_t> first_files_;
    unsigned stretch_bits_ = 0;
    unsigned tag_bits_ = 0;
    uint64_t entries_ = 0;
    Buckets buckets_;
    Sieve sieve_;
    uint64_t entries_offset_ = 0;
    uint64_t ends_offset_ = 0;
    uint64_t bytes_offset_ = 0;
    // Of each entry's reach, then of the greatest in each sixteen entries, in each sixteen of those, and so on.
    std::vector<uint64_t> reach_offsets_;
};

Head head_of(std::string_view bytes);

// Over all the files of the set.
EntryContent build_segment(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                           const IndexDefinition& definition);

// What each row's keys are to a hashed segment, and what its bytes start with in an ordered one.
void code_keys(duckdb::DataChunk& keys, uint64_t* codes);
std::vector<std::string> key_prefixes(duckdb::DataChunk& keys);

}  // namespace upwell
