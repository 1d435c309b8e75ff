#include "base/s3/store.hpp"

#include <algorithm>
#include <duckdb/common/error_data.hpp>
#include <list>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/s3/client.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

using ClientPtr = std::shared_ptr<const s3::Client>;

// A request takes as long as a megabyte does, so reads run ahead and the last few are kept.
class ObjectSource final : public FileSource {
public:
    // The end holds a Parquet file's footer, and is all of a small file.
    ObjectSource(ClientPtr client, std::string path) : client_(std::move(client)), path_(std::move(path)) {
        auto end = fetch(fmt::format("-{}", kEndBytes));
        size_ = end.size;
        tag_ = std::move(end.tag);
        pieces_.push_back({size_ - std::min<uint64_t>(end.bytes.size(), size_), std::move(end.bytes)});
    }

    uint64_t size() const override { return size_; }

    size_t read(uint64_t offset, std::span<char> bytes) const override {
        const auto end = std::min(offset + bytes.size(), size_);
        for (auto at = offset; at < end;) {
            if (const auto count = copy_kept(at, bytes.subspan(at - offset))) {
                at += count;
                continue;
            }
            const auto last = std::min(std::max(end, at + kAheadBytes), size_) - 1;
            Piece piece{at, fetch(fmt::format("{}-{}", at, last)).bytes};
            if (piece.bytes.size() != last + 1 - at)
                fail(duckdb::ExceptionType::IO, "cannot read {}: S3 sends another range", quote_value(path_));
            at += piece.bytes.copy(&bytes[at - offset], end - at);
            keep(std::move(piece));
        }
        return end - std::min(offset, end);
    }

private:
    static constexpr uint64_t kEndBytes = uint64_t{256} << 10U;
    static constexpr uint64_t kAheadBytes = uint64_t{1} << 20U;
    static constexpr size_t kMostPieces = 64;

    struct Piece {
        uint64_t offset = 0;
        std::string bytes;
    };

    s3::Download fetch(const std::string& range) const {
        auto download = client_->get(path_, range, tag_);
        if (!download) fail_absent(path_);
        return std::move(*download);
    }

    size_t copy_kept(uint64_t offset, std::span<char> bytes) const {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_if(pieces_, [&](const Piece& piece) {
            return piece.offset <= offset && offset < piece.offset + piece.bytes.size();
        });
        if (found == pieces_.end()) return 0;
        pieces_.splice(pieces_.begin(), pieces_, found);
        return found->bytes.copy(bytes.data(), bytes.size(), offset - found->offset);
    }

    void keep(Piece piece) const {
        if (piece.bytes.size() > kAheadBytes) return;
        const std::scoped_lock lock(mutex_);
        pieces_.push_front(std::move(piece));
        if (pieces_.size() > kMostPieces) pieces_.pop_back();
    }

    ClientPtr client_;
    std::string path_;
    uint64_t size_ = 0;
    std::string tag_;
    mutable std::mutex mutex_;
    // The last used is first.
    mutable std::list<Piece> pieces_;
};

class ObjectWriter final : public FileWriter {
public:
    ObjectWriter(ClientPtr client, std::string path) : client_(std::move(client)), path_(std::move(path)) {}
    ObjectWriter(const ObjectWriter&) = delete;
    ObjectWriter& operator=(const ObjectWriter&) = delete;
    ~ObjectWriter() override {
        if (upload_) attempt([&] { client_->abort(*upload_); });
    }

    // Some stores want parts of one size.
    void append(std::string_view bytes) override {
        constexpr size_t kPartBytes = size_t{8} << 20U;
        for (buffer_ += bytes; buffer_.size() > kPartBytes; buffer_.erase(0, kPartBytes)) {
            if (!upload_) upload_ = client_->begin(path_);
            client_->add_part(*upload_, std::string_view(buffer_).substr(0, kPartBytes));
        }
    }

    void close() override {
        if (!upload_) {
            client_->put(path_, buffer_, {});
            return;
        }
        client_->add_part(*upload_, buffer_);
        client_->complete(*upload_);
        upload_.reset();
    }

private:
    ClientPtr client_;
    std::string path_;
    std::string buffer_;
    std::optional<s3::Upload> upload_;
};

class S3FileStore final : public FileStore {
public:
    std::optional<std::string> read(const std::string& path) override {
        constexpr uint64_t kFirstBytes = uint64_t{16} << 20U;
        auto start = client_->get(path, fmt::format("0-{}", kFirstBytes - 1), "");
        if (!start) return std::nullopt;
        check_log_file_size(path, start->size);
        if (start->bytes.size() >= start->size) return std::move(start->bytes);
        const auto rest = client_->get(path, fmt::format("{}-", start->bytes.size()), start->tag);
        return rest ? std::optional(start->bytes + rest->bytes) : std::nullopt;
    }

    std::unique_ptr<FileSource> open(const std::string& path) override {
        return std::make_unique<ObjectSource>(client_, path);
    }

    std::optional<FileStatus> status(const std::string& path) override { return client_->head(path); }

    std::vector<std::string> list(const std::string& folder) override {
        std::vector<std::string> names;
        for (auto& entry : entries(folder)) names.push_back(std::move(entry.name));
        return names;
    }

    std::vector<FolderEntry> entries(const std::string& folder) override {
        return client_->list(folder, s3::Depth::Folder);
    }

    std::unique_ptr<FileWriter> create(const std::string& path) override {
        require_conditional_puts(path);
        return std::make_unique<ObjectWriter>(client_, path);
    }

    // An object is durable once it has been put, so there is nothing to wait for.
    bool put_if_absent(const std::string& path, std::string_view content,
                       const std::vector<std::string>& /*after*/) override {
        require_conditional_puts(path);
        try {
            return client_->put(path, content, {.is_absent = true});
        } catch (const std::exception& error) {
            fail(duckdb::ExceptionType::IO, "{}. The commit may have been made, so look before you repeat it",
                 duckdb::ErrorData(error).RawMessage());
        }
    }

    void replace(const std::string& path, std::string_view content) override { client_->put(path, content, {}); }

    void append(const std::string& path, std::string_view bytes) override {
        constexpr int kMostAttempts = 16;
        for (int attempts = 0; attempts < kMostAttempts; ++attempts) {
            const auto present = client_->get(path, "", "");
            auto [content, size, tag] = present.value_or(s3::Download());
            if (client_->put(path, content.append(bytes), {!present, tag})) return;
        }
        fail(duckdb::ExceptionType::IO, "cannot add to {}: other writers keep changing it", quote_value(path));
    }

    void remove(const std::string& path) override { client_->remove(path); }

    void remove_folder(const std::string& folder) override {
        for (const auto& entry : client_->list(folder, s3::Depth::Everything)) remove(folder + "/" + entry.name);
    }

private:
    // Tried once for each bucket, on a file of its own.
    void require_conditional_puts(const std::string& path) {
        const auto bucket = s3::bucket_of(path);
        const std::scoped_lock lock(mutex_);
        if (!overwrites_.contains(bucket)) {
            const auto trial = staging_path(path);
            client_->put(trial, "1", {.is_absent = true});
            overwrites_[bucket] = client_->put(trial, "2", {.is_absent = true});
            attempt([&] { client_->remove(trial); });
        }
        if (overwrites_.at(bucket)) {
            fail(duckdb::ExceptionType::IO,
                 "cannot write to the bucket {}: its store ignores conditional puts (If-None-Match), so two writers "
                 "could overwrite each other's commits",
                 quote_value(bucket));
        }
    }

    ClientPtr client_ = std::make_shared<s3::Client>();
    std::mutex mutex_;
    std::map<std::string, bool> overwrites_;
};

}  // namespace

FileStorePtr s3_file_store() { return std::make_shared<S3FileStore>(); }

}  // namespace upwell
