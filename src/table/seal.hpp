// Checksums for a Parquet file, whose own pages have none.
//
// A sealed file is a body of blocks and then a tail: a checksum for each block, and Parquet's footer. The log has the
// checksum of the tail. Other readers find the footer from the end and never see the rest. A small file is all tail.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace upwell {

struct Seal {
    static constexpr size_t kBlockBytes = size_t{16} << 10U;
    using BlockSum = uint32_t;

    uint64_t tail_offset = 0;
    std::string tail_digest;

    std::string text() const;
    // Nothing unless it is such a text.
    static std::optional<Seal> parse(std::string_view text);
    static BlockSum sum_of(std::string_view block);
};

// Sees each byte of a file as it is written.
class Sealer {
public:
    void add(std::string_view bytes);
    // Returns the bytes that must be written next.
    std::string end_body();
    Seal finish() const;

private:
    void end_block();

    uint64_t body_bytes_ = 0;
    std::string sums_;
    // Of the last block, or of the tail.
    std::string pending_;
    bool is_in_tail_ = false;
};

}  // namespace upwell
