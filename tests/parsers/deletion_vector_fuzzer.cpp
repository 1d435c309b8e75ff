// The input is a count of rows in four bytes, little-endian, and then a bitmap. That is read inline and from a file,
// both properly wrapped, since no fuzzer would guess a checksum, and as if it were the wrapping itself.
#include <zlib.h>

#include <duckdb/common/helper.hpp>

#include "base/text.hpp"
#include "harness.hpp"
#include "table/delta/deletion_vector.hpp"

namespace upwell {
namespace {

using delta::VectorRef;

std::string big_endian(uint32_t word) {
    std::string bytes;
    for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
    return bytes;
}

std::string encode_z85(std::string bytes) {
    constexpr std::string_view kDigits =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    bytes.resize((bytes.size() + 3) / 4 * 4);
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += 4) {
        const uint32_t word = __builtin_bswap32(duckdb::Load<uint32_t>(duckdb::const_data_ptr_cast(&bytes[at])));
        for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kDigits[word / unit % 85];
    }
    return text;
}

const std::string& table_folder() {
    static const auto folder = empty_folder("table");
    return folder;
}

std::optional<RowBitmap> read(const VectorRef& vector) {
    std::optional<RowBitmap> rows;
    succeeds([&] { rows = delta::read_vector(*local_file_store(), table_folder(), vector); });
    require(!rows || rows->cardinality() == vector.cardinality, "a vector has the rows that the log counts");
    return rows;
}

std::optional<RowBitmap> read_file(std::string_view content, VectorRef vector) {
    write_file(table_folder() + "/deletion_vector_00000000-0000-0000-0000-000000000000.bin", content);
    vector.storage_type = "u";
    vector.path_or_inline = std::string(20, '0');
    return read(vector);
}

void read_every_way(uint32_t count, const std::string& bitmap) {
    const auto bytes = static_cast<uint32_t>(bitmap.size());
    const auto checksum = crc32_z(0, duckdb::const_data_ptr_cast(bitmap.data()), bytes);
    const auto stored = read_file("\1" + big_endian(bytes) + bitmap + big_endian(checksum), {{}, {}, 1, bytes, count});
    const auto inlined = read({"i", encode_z85(bitmap), {}, bytes, count});
    if (stored) {
        require(stored == inlined, "a vector is the same inline and in a file");
        delta::VectorPack pack("", unique_id());
        const auto written = pack.add(*stored);
        require(read_file(pack.content(), written) == stored, "a vector that is written reads back");
    }

    read_file(bitmap, {{}, {}, count >> 24U, count & 0xFFFFFFU, count});
    read({"i", bitmap, {}, bytes, count});
    // A path stays in the scratch folder.
    if (bitmap.find("..") == std::string::npos) read({"u", bitmap, count, count, count});
}

}  // namespace
}  // namespace upwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    constexpr size_t kCountBytes = sizeof(uint32_t);
    if (size < kCountBytes) return -1;
    upwell::read_every_way(duckdb::Load<uint32_t>(data), upwell::text_of(data + kCountBytes, size - kCountBytes));
    return 0;
}
