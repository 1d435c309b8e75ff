#include "table/sealed_file.hpp"

#include <duckdb/common/file_system.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/numbered_log.hpp"

namespace upwell {
namespace {

using duckdb::FileHandle;

// SQL cannot set an option of a file, so no query can forge this address.
constexpr auto kAddressOption = "upwell_file";
constexpr size_t kBlockBytes = Seal::kBlockBytes;

class SealedFileSystem final : public duckdb::FileSystem {
public:
    std::string GetName() const override { return "Upwell"; }
    bool CanHandleFile(const std::string& path) override { return path.starts_with(kSealedFileScheme); }
    bool CanSeek() override { return true; }
    bool OnDiskFile(FileHandle& /*handle*/) override { return true; }
    int64_t GetFileSize(FileHandle& handle) override { return static_cast<int64_t>(handle.Cast<Handle>().file.size()); }
    duckdb::timestamp_t GetLastModifiedTime(FileHandle& /*handle*/) override { return duckdb::timestamp_t::epoch(); }

    using FileSystem::Read;
    void Read(FileHandle& handle, void* buffer, int64_t count, duckdb::idx_t offset) override {
        auto& own = handle.Cast<Handle>();
        own.file.read(offset, {static_cast<char*>(buffer), static_cast<size_t>(count)}, own.last);
    }

protected:
    bool SupportsOpenFileExtended() const override { return true; }
    duckdb::unique_ptr<FileHandle> OpenFileExtended(const duckdb::OpenFileInfo& info, duckdb::FileOpenFlags open_flags,
                                                    duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
        if (!info.extended_info || !info.extended_info->options.contains(kAddressOption)) {
            fail(duckdb::ExceptionType::IO, "cannot open {}; name a table instead", info.path);
        }
        const auto address = info.extended_info->options.at(kAddressOption).GetPointer();
        return duckdb::make_uniq<Handle>(*this, info.path, open_flags, *reinterpret_cast<const SealedFile*>(address));
    }

private:
    struct Handle final : FileHandle {
        Handle(FileSystem& owner, const std::string& name, duckdb::FileOpenFlags open_flags, const SealedFile& opened)
            : FileHandle(owner, name, open_flags), file(opened) {}
        void Close() override {}

        const SealedFile& file;
        SealedFile::Block last;
    };
};

}  // namespace

SealedFile::SealedFile(FileStore& store, std::string path, const std::optional<Seal>& seal)
    : path_(std::move(path)),
      source_(store.open(path_)),
      size_(source_->size()),
      body_bytes_(seal ? seal->tail_offset : size_) {
    if (!seal) return;
    if (body_bytes_ < size_) tail_ = source_->read_range(body_bytes_, size_ - body_bytes_);
    const bool has_all_sums = tail_.size() > (body_bytes_ / kBlockBytes + 1) * sizeof(Seal::BlockSum);
    if (!has_all_sums || digest_text(tail_) != seal->tail_digest) fail_damaged(path_, "it fails its checksum");
}

duckdb::OpenFileInfo SealedFile::info() const {
    duckdb::OpenFileInfo result(kSealedFileScheme + path_);
    result.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
    result.extended_info->options[kAddressOption] = duckdb::Value::POINTER(reinterpret_cast<uintptr_t>(this));
    return result;
}

void SealedFile::read_blocks(uint64_t offset, std::span<char> bytes) const {
    if (source_->read(offset, bytes) != bytes.size()) fail_damaged(path_, "it ends too soon");
    if (tail_.empty()) return;
    const std::string_view all(bytes.data(), bytes.size());
    for (size_t done = 0; done < all.size(); done += kBlockBytes) {
        const auto* sum = &tail_[(offset + done) / kBlockBytes * sizeof(Seal::BlockSum)];
        if (duckdb::Load<Seal::BlockSum>(duckdb::const_data_ptr_cast(sum)) ==
            Seal::sum_of(all.substr(done, kBlockBytes)))
            continue;
        fail_damaged(path_, fmt::format("the block at byte {} fails its checksum", offset + done));
    }
}

void SealedFile::read(uint64_t offset, std::span<char> bytes, Block& last) const {
    if (offset > size_ || bytes.size() > size_ - offset) fail_damaged(path_, "it ends too soon");
    while (!bytes.empty()) {
        size_t count = 0;
        if (offset >= body_bytes_) {
            count = tail_.copy(bytes.data(), bytes.size(), offset - body_bytes_);
        } else if (const auto in_body = std::min(bytes.size(), body_bytes_ - offset);
                   offset % kBlockBytes == 0 && in_body >= kBlockBytes) {
            count = in_body - in_body % kBlockBytes;
            read_blocks(offset, bytes.first(count));
        } else {
            if (const auto start = offset - offset % kBlockBytes; last.bytes.empty() || last.offset != start) {
                auto block = std::exchange(last.bytes, {});
                block.resize(std::min(kBlockBytes, body_bytes_ - start));
                read_blocks(start, block);
                last = {start, std::move(block)};
            }
            count = last.bytes.copy(bytes.data(), bytes.size(), offset - last.offset);
        }
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void register_sealed_files(duckdb::DatabaseInstance& database) {
    database.GetFileSystem().RegisterSubSystem(duckdb::make_uniq<SealedFileSystem>());
}

}  // namespace upwell
