#include "server/postgres/rows.hpp"

#include "base/error.hpp"

namespace upwell::server::postgres {

Heading heading_of(const duckdb::vector<std::string>& names, const duckdb::vector<duckdb::LogicalType>& types) {
    if (names.size() > INT16_MAX)
        refuse(sqlstate::kLimitExceeded, "the result has {} columns, and the limit is {}", names.size(), INT16_MAX);
    Heading heading;
    for (size_t column = 0; column < names.size(); ++column)
        heading.push_back({names[column], column_type(names[column], types[column])});
    return heading;
}

void write_heading(std::string& output, const Heading& heading) {
    if (heading.empty()) return write_message(output, 'n');
    Outgoing message(output, 'T');
    message.number<int16_t>(heading.size());
    for (const auto& [name, type, format] : heading) {
        // The zeros are for the table and the column that it comes from.
        message.text(name).number<uint32_t>(0).number<int16_t>(0);
        message.number(type.oid()).number(type.bytes()).number(type.modifier).number(static_cast<int16_t>(format));
    }
}

Rows::Rows(duckdb::unique_ptr<duckdb::MaterializedQueryResult> result)
    : result_(std::move(result)), remaining_(result_->RowCount()) {}

std::pair<size_t, size_t> Rows::take(uint64_t count) {
    if (!chunk_ || next_row_ == chunk_->size()) {
        chunk_ = result_->Fetch();
        ensure(chunk_ != nullptr, "a result has as many rows as it counts");
        next_row_ = 0;
    }
    const size_t first = next_row_;
    next_row_ += std::min<uint64_t>(count, chunk_->size() - first);
    remaining_ -= next_row_ - first;
    return {first, next_row_};
}

void Rows::send(Stream& stream, const WatchedSession& session, const Heading& heading, uint64_t count) {
    // To call a write cancelled once it has committed would be false.
    const bool may_interrupt = result_->statement_type == duckdb::StatementType::SELECT_STATEMENT;
    while (count > 0) {
        if (may_interrupt) session.throw_if_interrupted();
        const auto [first, end] = take(count);
        std::vector<Encoder> encoders;
        for (size_t column = 0; column < heading.size(); ++column) {
            duckdb::Vector part(chunk_->data[column], first, end);
            encoders.push_back(
                make_encoder(session.context(), part, end - first, heading[column].type, heading[column].format));
        }
        for (size_t row = 0; row < end - first; ++row) {
            stream.flush_if_full();
            Outgoing message(stream.output(), 'D');
            message.number<int16_t>(encoders.size());
            for (const auto& encode : encoders) encode(stream.output(), row);
            if (stream.output().size() > INT32_MAX) refuse(sqlstate::kLimitExceeded, "a row is larger than 2 GB");
        }
        count -= end - first;
    }
}

void Rows::skip(uint64_t count) {
    while (count > 0) {
        const auto [first, end] = take(count);
        count -= end - first;
    }
}

}  // namespace upwell::server::postgres
