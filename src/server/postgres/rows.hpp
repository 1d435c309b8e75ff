#pragma once

#include <duckdb/main/materialized_query_result.hpp>
#include <string>
#include <vector>

#include "server/postgres/encode.hpp"
#include "server/postgres/stream.hpp"
#include "server/postgres/watched_session.hpp"

namespace upwell::server::postgres {

struct Field {
    std::string name;
    WireType type;
    Format format = Format::Text;
};

// Of a result. Empty if it has no rows to give.
using Heading = std::vector<Field>;

Heading heading_of(const duckdb::vector<std::string>& names, const duckdb::vector<duckdb::LogicalType>& types);

// A RowDescription, or NoData.
void write_heading(std::string& output, const Heading& heading);

inline constexpr uint64_t kAllRows = UINT64_MAX;

// A result that is read once, from its start.
class Rows {
public:
    explicit Rows(duckdb::unique_ptr<duckdb::MaterializedQueryResult> result);

    Heading heading() const { return heading_of(result_->names, result_->types); }
    uint64_t remaining() const { return remaining_; }

    // Each takes no more rows than remain. Values are cast to the heading's types.
    void send(Stream& stream, const WatchedSession& session, const Heading& heading, uint64_t count);
    void skip(uint64_t count);

private:
    // Takes up to that many rows of the chunk, or of the next if it has none left, and returns the first and the end.
    std::pair<size_t, size_t> take(uint64_t count);

    duckdb::unique_ptr<duckdb::MaterializedQueryResult> result_;
    uint64_t remaining_;
    duckdb::unique_ptr<duckdb::DataChunk> chunk_;
    size_t next_row_ = 0;
};

}  // namespace upwell::server::postgres
