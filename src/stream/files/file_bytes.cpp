#include "stream/files/file_bytes.hpp"

#include <zlib.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::files {
namespace {

constexpr auto kError = duckdb::ExceptionType::IO;
constexpr size_t kBlockBytes = size_t{1} << 20U;
constexpr std::array kOtherCompressions{".bz2", ".deflate", ".lz4", ".snappy", ".xz", ".zip", ".zst"};

}  // namespace

void require_listed_size(const ListedFile& file, uint64_t bytes) {
    if (bytes == file.status.bytes) return;
    fail(kError, "the file {} is still being written; write it under a name that starts with a dot, and then rename it",
         quote_value(file.path));
}

FileBytes::FileBytes(FileStore& store, const ListedFile& file)
    : path_(file.path), source_(store.open(path_)), size_(source_->size()) {
    require_listed_size(file, size_);
    const auto name = duckdb::StringUtil::Lower(path_);
    if (std::ranges::any_of(kOtherCompressions, [&](const char* ending) { return name.ends_with(ending); }))
        fail(kError, "cannot read {}: of compressed text, only gzip is supported", quote_value(path_));
    if (!name.ends_with(".gz")) return;
    constexpr int kGzipHeader = 16;
    gzip_ = std::make_unique<z_stream>();
    if (inflateInit2(gzip_.get(), MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
}

FileBytes::~FileBytes() {
    if (gzip_) inflateEnd(gzip_.get());
}

bool FileBytes::read_stored(std::string& bytes) {
    if (offset_ == size_) return false;
    const size_t start = bytes.size();
    const size_t count = std::min(kBlockBytes, size_ - offset_);
    bytes.resize(start + count);
    if (source_->read(offset_, std::span(bytes).subspan(start)) != count)
        fail(kError, "the file {} was cut short while it was being read", quote_value(path_));
    offset_ += count;
    return true;
}

bool FileBytes::read(std::string& bytes) {
    if (!gzip_) return read_stored(bytes);
    if (gzip_->avail_in == 0) {
        compressed_.clear();
        if (!read_stored(compressed_) && !is_inside_member_) return false;
        gzip_->next_in = reinterpret_cast<Bytef*>(compressed_.data());
        gzip_->avail_in = compressed_.size();
    }
    const size_t start = bytes.size();
    bytes.resize(start + kBlockBytes);
    gzip_->next_out = reinterpret_cast<Bytef*>(&bytes[start]);
    gzip_->avail_out = kBlockBytes;
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        fail(kError, "cannot read {}: it is not gzip, or is damaged or cut short", quote_value(path_));
    bytes.erase(start + kBlockBytes - gzip_->avail_out);
    is_inside_member_ = status == Z_OK;
    if (!is_inside_member_) inflateReset(gzip_.get());
    return true;
}

}  // namespace upwell::files
