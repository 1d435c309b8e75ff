#include "stream/kafka/range_reader.hpp"

#include "base/error.hpp"

namespace upwell::kafka {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Value;

enum Field : uint8_t { Key, Payload, Topic, PartitionNumber, Offset, Time, TimeType, HeaderList };

LogicalType header_type() { return LogicalType::STRUCT({{"key", LogicalType::VARCHAR}, {"value", LogicalType::BLOB}}); }

void set_bytes(duckdb::Vector& column, idx_t row, const void* bytes, size_t size) {
    if (bytes == nullptr) return FlatVector::SetNull(column, row, true);
    FlatVector::GetData<duckdb::string_t>(column)[row] =
        duckdb::StringVector::AddStringOrBlob(column, static_cast<const char*>(bytes), size);
}

Value headers_of(const rd_kafka_message_t& message) {
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return Value(LogicalType::LIST(header_type()));
    duckdb::vector<Value> entries;
    const char* name = nullptr;
    const void* bytes = nullptr;
    size_t size = 0;
    while (rd_kafka_header_get_all(headers, entries.size(), &name, &bytes, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        const auto value =
            bytes == nullptr ? Value(LogicalType::BLOB) : Value::BLOB(duckdb::const_data_ptr_cast(bytes), size);
        entries.push_back(Value::STRUCT(header_type(), {Value(name), value}));
    }
    return Value::LIST(header_type(), std::move(entries));
}

void append(const rd_kafka_message_t& message, duckdb::DataChunk& rows) {
    const idx_t row = rows.size();
    auto& columns = rows.data;
    set_bytes(columns[Key], row, message.key, message.key_len);
    set_bytes(columns[Payload], row, message.payload, message.len);
    FlatVector::GetData<int64_t>(columns[Offset])[row] = message.offset;
    rd_kafka_timestamp_type_t type{};
    const int64_t time_ms = rd_kafka_message_timestamp(&message, &type);
    // A producer can write any number there, and must not be able to stop the stream with it.
    if (type == RD_KAFKA_TIMESTAMP_NOT_AVAILABLE || time_ms == -1 ||
        __builtin_mul_overflow(time_ms, duckdb::Interval::MICROS_PER_MSEC,
                               &FlatVector::GetData<int64_t>(columns[Time])[row]))
        FlatVector::SetNull(columns[Time], row, true);
    // Java's numbers are one less than librdkafka's.
    FlatVector::GetData<int32_t>(columns[TimeType])[row] = static_cast<int32_t>(type) - 1;
    if (columns.size() > HeaderList) columns[HeaderList].SetValue(row, headers_of(message));
    rows.SetCardinality(row + 1);
}

}  // namespace

Schema record_columns(Headers headers) {
    Schema columns{{"key", LogicalType::BLOB},
                   {"value", LogicalType::BLOB},
                   {"topic", LogicalType::VARCHAR},
                   {"partition", LogicalType::INTEGER},
                   {"offset", LogicalType::BIGINT},
                   {"timestamp", LogicalType::TIMESTAMP_TZ},
                   {"timestampType", LogicalType::INTEGER}};
    if (headers == Headers::Include) columns.push_back({"headers", LogicalType::LIST(header_type())});
    return columns;
}

// librdkafka's other consumer needs a group, and so rights to one.
RangeReader::RangeReader(Client& client, Range range)
    : client_(client),
      range_(std::move(range)),
      topic_(rd_kafka_topic_new(client.handle(), range_.topic.c_str(), nullptr)) {
    if (!topic_ || rd_kafka_consume_start(topic_.get(), range_.partition, range_.start) != 0)
        client.fail_with(rd_kafka_err2str(rd_kafka_last_error()));
}

RangeReader::~RangeReader() { rd_kafka_consume_stop(topic_.get(), range_.partition); }

// Compaction, transaction markers and aborted records leave gaps, so the range's last offset may never come.
void RangeReader::take(const rd_kafka_message_t& message, duckdb::DataChunk& rows) {
    if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        next_ = std::max(next_, message.offset);
    } else if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_.fail_with(fmt::format("partition {} of {}, at offset {}: {}", range_.partition, range_.topic, next_,
                                      rd_kafka_message_errstr(&message)));
    } else if (message.offset >= next_) {
        if (message.offset < range_.end) append(message, rows);
        next_ = message.offset + 1;
    }
}

bool RangeReader::read(duckdb::DataChunk& rows) {
    using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
    while (next_ < range_.end && rows.size() < STANDARD_VECTOR_SIZE) {
        Message message(rd_kafka_consume(topic_.get(), range_.partition, 0));
        if (!message) {
            client_.wait_for([&](int timeout_ms) {
                message.reset(rd_kafka_consume(topic_.get(), range_.partition, timeout_ms));
                return message != nullptr;
            });
        }
        take(*message, rows);
    }
    rows.data[Topic].Reference(Value(range_.topic));
    rows.data[PartitionNumber].Reference(Value::INTEGER(range_.partition));
    return rows.size() > 0;
}

}  // namespace upwell::kafka
