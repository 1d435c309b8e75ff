// The one seam between the engine and where a lake is kept. It asks for no more than an object store gives.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace upwell {

// A new file that is written from start to end.
class FileWriter {
public:
    virtual ~FileWriter() = default;
    virtual void append(std::string_view bytes) = 0;
    // The file can be read from now on. It is durable only once a put_if_absent has named it.
    virtual void close() = 0;
};

// A file that is open for reading. Thread-safe.
class FileSource {
public:
    virtual ~FileSource() = default;
    virtual uint64_t size() const = 0;
    // How many bytes it read, which is fewer than there is room for only at the end of the file.
    virtual size_t read(uint64_t offset, std::span<char> bytes) const = 0;

    // Shorter than asked if the file ends first.
    std::string read_range(uint64_t offset, uint64_t bytes) const {
        std::string content(std::min(bytes, size()), '\0');
        content.resize(read(offset, content));
        return content;
    }
};

struct FileStatus {
    enum class Kind : uint8_t { File, Folder, Other };

    // A symbolic link is neither a file nor a folder.
    Kind kind = Kind::File;
    uint64_t bytes = 0;
    int64_t modified_ms = 0;
    // Differs once the file has been written anew.
    std::string tag;

    // By the machine's clock and not the host's, since that is what dates files.
    int64_t age_ms() const { return Clock().now_ms() - modified_ms; }
};

struct FolderEntry {
    std::string name;
    FileStatus status;
};

// Paths are absolute, with `/` between their parts. A failure is an I/O error that names the path. Thread-safe.
class FileStore {
public:
    virtual ~FileStore() = default;

    // Nothing if the file is absent. Refuses one of more than kMaxLogEntryBytes.
    virtual std::optional<std::string> read(const std::string& path) = 0;
    // As read(), but an absent file is Fault::Absent.
    std::string read_existing(const std::string& path);
    // An absent file is Fault::Absent.
    virtual std::unique_ptr<FileSource> open(const std::string& path) = 0;
    // Nothing if the path is absent, as a folder is in an object store.
    virtual std::optional<FileStatus> status(const std::string& path) = 0;
    bool exists(const std::string& path) { return status(path).has_value(); }
    // The names in a folder, sorted. An absent folder is empty.
    virtual std::vector<std::string> list(const std::string& folder) = 0;
    // The same, with what each name is.
    virtual std::vector<FolderEntry> entries(const std::string& folder);

    // Makes folders as needed.
    virtual std::unique_ptr<FileWriter> create(const std::string& path) = 0;
    // Publishes a whole file durably, after the closed files in `after` are durable. False if the path is taken.
    // After a throw the file may or may not be there.
    virtual bool put_if_absent(const std::string& path, std::string_view content,
                               const std::vector<std::string>& after) = 0;
    // Puts a file in the place of any of that name, which is never seen with less than the whole content.
    virtual void replace(const std::string& path, std::string_view content) = 0;

    // Adds to the end of a file, which is made if need be. Not durable: after a crash the bytes may be cut short.
    virtual void append(const std::string& path, std::string_view bytes) = 0;

    // Neither minds what is absent.
    virtual void remove(const std::string& path) = 0;
    virtual void remove_folder(const std::string& folder) = 0;

    // A new file with this content, as by create().
    void write(const std::string& path, std::string_view content) {
        const auto writer = create(path);
        writer->append(content);
        writer->close();
    }
};
using FileStorePtr = std::shared_ptr<FileStore>;

FileStorePtr local_file_store();
// Local files, and S3 from the first path that names it.
FileStorePtr local_and_s3_file_store();

[[noreturn]] void fail_absent(const std::string& path);
void check_log_file_size(const std::string& path, uint64_t bytes);

// A name in the same folder for content that is not whole yet. Readers of a table pass over it.
std::string staging_path(const std::string& path);

}  // namespace upwell
