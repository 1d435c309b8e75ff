// A table's protocol and metadata: what they mean, and what they must be for what we write.
#pragma once

#include "table/delta/actions.hpp"
#include "table/snapshot.hpp"

namespace upwell::delta {

// Covers everything that we add to a Delta table. docs/storage.md lists it.
inline constexpr int kFormatVersion = 1;

// We only read another engine's table, and so take more features in it and trust fewer of its constraints.
enum class Owner : uint8_t { Upwell, Other };

struct Header : TableHeader {
    Protocol protocol;
    Metadata metadata;
    std::map<std::string, int64_t> applications;

    // Throws if another writer has set rules for the table that we do not follow.
    void check_writable() const;

    // Each of these raises the protocol as far as it must, and no further.
    // A column with no id continues the present one of its name and type, if there is one.
    void define(TableDefinition new_definition);
    void enable_deletion_vectors();
    void enable_domains();
};

// Of a snapshot of a Delta table.
const Header& header_of(const Snapshot& snapshot);

// Whether a later Upwell wrote it.
bool has_later_format(const Metadata& metadata);

// Of a table that has no commit and no columns yet.
Header new_header(const Host& host, const std::string& location);

// Refuses, by name, a table that we could misread. Throws the JSON library's errors.
Header decode_header(const Host& host, const std::string& location, Protocol protocol, Metadata metadata, Owner owner);

}  // namespace upwell::delta
