#pragma once

#include <duckdb/common/types/data_chunk.hpp>

#include "stream/kafka/offsets.hpp"
#include "table/schema.hpp"

namespace upwell::kafka {

enum class Headers : uint8_t { Omit, Include };

// Spark's.
Schema record_columns(Headers headers);

// The records of one range, as rows. A client serves one reader at a time, and outlives it.
class RangeReader {
public:
    RangeReader(Client& client, Range range);
    ~RangeReader();
    RangeReader(const RangeReader&) = delete;
    RangeReader& operator=(const RangeReader&) = delete;

    // Fills a fresh chunk of the record's columns. False at the end.
    bool read(duckdb::DataChunk& rows);

private:
    void take(const rd_kafka_message_t& message, duckdb::DataChunk& rows);

    Client& client_;
    Range range_;
    Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
    int64_t next_ = range_.start;
};

}  // namespace upwell::kafka
