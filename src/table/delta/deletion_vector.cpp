#include "table/delta/deletion_vector.hpp"

#include <zlib.h>

#include <bit>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <span>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/numbered_log.hpp"
#include "base/text.hpp"

namespace upwell::delta {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr char kFileVersion = 1;
constexpr size_t kWordBytes = 4;
constexpr size_t kEncodedUuidLength = 20;
// Little-endian: the magic number 1681511377, a count of one 32-bit bucket, and that bucket's key, zero.
constexpr std::string_view kOneBucket{"\xD1\xD3\x39\x64\1\0\0\0\0\0\0\0\0\0\0\0", 16};
constexpr std::string_view kNoBucket{"\xD1\xD3\x39\x64\0\0\0\0\0\0\0\0", 12};
// Big-endian: the magic number 1581511376, of Paimon's 32-bit vectors.
constexpr std::string_view kOnlyBucket = "\x5E\x43\xF2\xD0";
constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

std::string big_endian(uint32_t word) {
    const uint32_t swapped = __builtin_bswap32(word);
    const auto bytes = std::bit_cast<std::array<char, kWordBytes>>(swapped);
    return {bytes.begin(), bytes.end()};
}

uint32_t checksum(std::span<const char> bytes) {
    return crc32_z(0, duckdb::const_data_ptr_cast(bytes.data()), bytes.size());
}

std::string encode_z85(const std::array<uint8_t, 16>& bytes) {
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += kWordBytes) {
        const uint32_t word = __builtin_bswap32(duckdb::Load<uint32_t>(&bytes[at]));
        for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85[word / unit % 85];
    }
    return text;
}

// Shorter than expected if the text is not Z85.
std::string decode_z85(std::string_view text) {
    std::string bytes;
    if (text.find_first_not_of(kZ85) != std::string_view::npos) return bytes;
    for (; text.size() >= 5; text.remove_prefix(5)) {
        uint32_t word = 0;
        // No word starts with `#`. Rust's writers put one for each byte that the last word lacks.
        const auto lacking = std::min(text.find_first_not_of('#'), kWordBytes);
        for (const char digit : text.substr(lacking, 5 - lacking)) word = word * 85 + kZ85.find(digit);
        bytes += big_endian(word).substr(lacking);
    }
    return bytes;
}

// Empty if the text is not a folder followed by a UUID.
std::string decode_path(std::string_view encoded) {
    if (encoded.size() < kEncodedUuidLength) return {};
    const auto folder = encoded.substr(0, encoded.size() - kEncodedUuidLength);
    const auto uuid = decode_z85(encoded.substr(folder.size()));
    if (uuid.empty()) return {};
    return fmt::format(
        "{}{}deletion_vector_{}.bin", folder, folder.empty() ? "" : "/",
        duckdb::BaseUUID::ToString(duckdb::BaseUUID::FromBlob(duckdb::const_data_ptr_cast(uuid.data()))));
}

RowBitmap decode_bitmap(std::string_view bytes, const VectorRef& vector, const std::string& path) {
    if (bytes.starts_with(kNoBucket) && vector.cardinality == 0) return {};
    const auto start = bytes.starts_with(kOnlyBucket) ? kOnlyBucket : kOneBucket;
    if (!bytes.starts_with(start)) fail_damaged(path, "a deletion vector has an unknown format");
    bytes.remove_prefix(start.size());
    auto* decoded = roaring::api::roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
    if (decoded == nullptr) fail_damaged(path, "a deletion vector cannot be decoded");
    RowBitmap rows(decoded);
    if (!roaring::api::roaring_bitmap_internal_validate(&rows.roaring, nullptr) ||
        (rows.cardinality() != vector.cardinality && vector.cardinality != kUncounted)) {
        fail_damaged(path, "a deletion vector does not hold the rows that the log counts");
    }
    return rows;
}

}  // namespace

std::string vector_location(const std::string& table_location, const VectorRef& vector) {
    if (vector.storage_type == kPlainPath) return vector.path_or_inline;
    if (vector.storage_type == "p")
        return resolve_path(table_location, duckdb::StringUtil::URLDecode(vector.path_or_inline));
    const auto path = decode_path(vector.path_or_inline);
    if (path.empty())
        fail_damaged(table_location, "its log has the deletion vector " + quote_value(vector.path_or_inline));
    return table_location + "/" + path;
}

RowBitmap read_vector(FileStore& store, const std::string& table_location, const VectorRef& vector) {
    if (vector.storage_type == "i") return decode_bitmap(decode_z85(vector.path_or_inline), vector, table_location);
    const auto path = vector_location(table_location, vector);
    const auto frame = store.open(path)->read_range(vector.offset.value_or(1), uint64_t{vector.bytes} + 2 * kWordBytes);
    // Formats differ in whether the size that they state counts the words around the bitmap.
    const bool counts_words = vector.storage_type == kPlainPath && vector.bytes >= 2 * kWordBytes &&
                              frame.starts_with(big_endian(vector.bytes - 2 * kWordBytes));
    const uint32_t size = counts_words ? vector.bytes - 2 * kWordBytes : vector.bytes;
    if (frame.size() < size + 2 * kWordBytes) fail_damaged(path, "it ends inside a deletion vector");
    const auto bytes = std::string_view(frame).substr(kWordBytes, size);
    if (!frame.starts_with(big_endian(size)) ||
        frame.substr(kWordBytes + size, kWordBytes) != big_endian(checksum(bytes))) {
        fail_damaged(path, "a deletion vector fails its checksum");
    }
    return decode_bitmap(bytes, vector, path);
}

VectorPack::VectorPack(const std::string& folder, const std::string& uuid) : content_(1, kFileVersion) {
    std::array<uint8_t, 16> bytes{};
    duckdb::BaseUUID::ToBlob(duckdb::BaseUUID::FromString(uuid), bytes.data());
    encoded_path_ = folder + encode_z85(bytes);
}

VectorRef VectorPack::add(const RowBitmap& rows) {
    std::string bytes(kOneBucket);
    bytes.resize(kOneBucket.size() + rows.getSizeInBytes());
    rows.write(&bytes[kOneBucket.size()]);
    VectorRef vector{"u", encoded_path_, content_.size(), static_cast<uint32_t>(bytes.size()), rows.cardinality()};
    content_ += big_endian(vector.bytes) + bytes + big_endian(checksum(bytes));
    return vector;
}

std::string VectorPack::path() const { return decode_path(encoded_path_); }

}  // namespace upwell::delta
