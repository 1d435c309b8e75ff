#include "base/compression.hpp"

#define ZLIB_CONST
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "base/numbered_log.hpp"

namespace upwell {
namespace {

constexpr auto kCause = "it cannot be decompressed";
using Buffer = std::array<char, size_t{32} << 10U>;

std::string inflated(std::string_view bytes, int window_bits, const std::string& path) {
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                    .avail_in = static_cast<uInt>(bytes.size())};
    if (inflateInit2(&stream, window_bits) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
    std::string content;
    Buffer buffer{};
    for (int status = Z_OK; status != Z_STREAM_END; check_log_file_size(path, content.size())) {
        stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream.avail_out = buffer.size();
        status = inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END) fail_damaged(path, kCause);
        content.append(buffer.data(), buffer.size() - stream.avail_out);
    }
    return content;
}

// Its frames need not state their size.
std::string from_zstandard(std::string_view bytes, const std::string& path) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    std::string content;
    Buffer buffer{};
    for (size_t wanted = 1; wanted > 0 || input.pos < input.size; check_log_file_size(path, content.size())) {
        ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
        wanted = ZSTD_decompressStream(context.get(), &output, &input);
        if (ZSTD_isError(wanted) != 0 || (wanted > 0 && input.pos == input.size && output.pos < output.size))
            fail_damaged(path, kCause);
        content.append(buffer.data(), output.pos);
    }
    return content;
}

std::string from_snappy(std::string_view bytes, const std::string& path) {
    if (!snappy::IsValidCompressedBuffer(bytes.data(), bytes.size())) fail_damaged(path, kCause);
    size_t size = 0;
    snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size);
    check_log_file_size(path, size);
    std::string content;
    snappy::Uncompress(bytes.data(), bytes.size(), &content);
    return content;
}

}  // namespace

std::string decompress(Compression compression, std::string_view bytes, const std::string& path) {
    constexpr int kGzipHeader = 16;
    switch (compression) {
        case Compression::Deflate: return inflated(bytes, -MAX_WBITS, path);
        case Compression::Gzip: return inflated(bytes, MAX_WBITS + kGzipHeader, path);
        case Compression::Snappy: return from_snappy(bytes, path);
        case Compression::Zstandard: break;
    }
    return from_zstandard(bytes, path);
}

}  // namespace upwell
