#include "server/postgres/message.hpp"

#include <duckdb/common/types/value.hpp>
#include <exception>

#include "server/postgres/errors.hpp"

namespace upwell::server::postgres {

Fields::Fields(std::string_view bytes) : Fields(bytes, sqlstate::kProtocolViolation) {}

std::string_view Fields::bytes(size_t count) {
    if (count > rest_.size()) refuse(code_, "the data ends in the middle of a field");
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
}

std::string Fields::text() {
    const auto value = bytes(rest_.find('\0'));
    bytes(1);
    require_utf8(value);
    return std::string(value);
}

void Fields::expect_end() const {
    if (!rest_.empty()) refuse(code_, "the data has {} bytes after its last field", rest_.size());
}

void require_utf8(std::string_view text) {
    if (!duckdb::Value::StringIsValid(text.data(), text.size())) refuse(sqlstate::kBadEncoding, "text is not in UTF-8");
}

Outgoing::Outgoing(std::string& output, char type)
    : output_(output), start_(output.size()), exceptions_(std::uncaught_exceptions()) {
    output_ += type;
    append_number<int32_t>(output_, 0);
}

Outgoing::~Outgoing() {
    if (std::uncaught_exceptions() > exceptions_) {
        output_.resize(start_);
    } else {
        overwrite_number<int32_t>(output_, start_ + 1, output_.size() - start_ - 1);
    }
}

Outgoing& Outgoing::bytes(std::string_view value) {
    output_ += value;
    return *this;
}

Outgoing& Outgoing::text(std::string_view value) {
    output_.append(value.substr(0, value.find('\0'))).push_back('\0');
    return *this;
}

void write_message(std::string& output, char type) { const Outgoing message(output, type); }

}  // namespace upwell::server::postgres
