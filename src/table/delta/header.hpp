// A table's protocol and metadata: what they mean, and what they must be for what we write.
#pragma once

#include "table/delta/actions.hpp"
#include "table/parquet_file.hpp"

namespace upwell::delta {

inline constexpr auto kDeletionVectorsProperty = "delta.enableDeletionVectors";

struct Header {
    Protocol protocol;
    Metadata metadata;
    // What the metadata says.
    TableDefinition definition;
    TableFolderPtr folder;
    std::map<std::string, int64_t> applications;

    bool allows_deletion_vectors() const;
    // Throws if another writer has set rules for the table that we do not follow.
    void check_writable() const;

    // Each of these raises the protocol as far as it must, and no further.
    void define(TableDefinition new_definition);
    void enable_deletion_vectors();
    void enable_domains();
};

// Of a table that has no commit and no columns yet.
Header new_header(const Host& host, const std::string& location);

// Refuses, by name, a table that we could misread. Throws the JSON library's errors.
Header decode_header(const Host& host, const std::string& location, Protocol protocol, Metadata metadata);

}  // namespace upwell::delta
