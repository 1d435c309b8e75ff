// Delta's format for the deleted rows of a file. Iceberg and Paimon have taken it over.
#pragma once

#include <roaring/roaring.hh>

#include "base/file_store.hpp"

namespace upwell {

// Positions of rows within one file.
using RowBitmap = roaring::Roaring;

namespace delta {

// The log's descriptor of a deletion vector.
struct VectorRef {
    std::string storage_type;
    std::string path_or_inline;
    std::optional<uint32_t> offset;
    uint32_t bytes = 0;
    uint64_t cardinality = 0;

    bool operator==(const VectorRef&) const = default;
};

// A storage type of our own, for another format's vector: the path is absolute, and no URI.
inline constexpr auto kPlainPath = "plain";
// For the cardinality of such a vector.
inline constexpr uint64_t kUncounted = UINT64_MAX;

// Of a vector that is not in the log itself.
std::string vector_location(const std::string& table_location, const VectorRef& vector);
RowBitmap read_vector(FileStore& store, const std::string& table_location, const VectorRef& vector);

// The content of one file of vectors.
class VectorPack {
public:
    // The folder is relative to the table's, and may be empty.
    VectorPack(const std::string& folder, const std::string& uuid);

    VectorRef add(const RowBitmap& rows);

    bool empty() const { return content_.size() == 1; }
    // Relative to the table's folder.
    std::string path() const;
    const std::string& content() const { return content_; }

private:
    std::string encoded_path_;
    std::string content_;
};

}  // namespace delta
}  // namespace upwell
