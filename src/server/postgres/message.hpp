// The fields of the protocol's messages. Numbers are big-endian, and text ends in a zero byte.
#pragma once

#include <array>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace upwell::server::postgres {

struct Message {
    char type = 0;
    std::string body;
};

// Reads from left to right. Whatever is missing or left over is a ClientError with that code.
class Fields {
public:
    // The bytes outlive this.
    explicit Fields(std::string_view bytes);
    Fields(std::string_view bytes, const char* code) : rest_(bytes), code_(code) {}

    template <class T>
    T number() {
        const auto* start = reinterpret_cast<const unsigned char*>(bytes(sizeof(T)).data());
        return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(start);
    }
    std::string_view bytes(size_t count);
    std::string_view rest() { return bytes(rest_.size()); }
    // In UTF-8.
    std::string text();
    void expect_end() const;

private:
    std::string_view rest_;
    const char* code_;
};

void require_utf8(std::string_view text);

template <class T>
void overwrite_number(std::string& output, size_t offset, T number) {
    auto* start = reinterpret_cast<unsigned char*>(&output[offset]);
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(start, number);
}

template <class T>
void append_number(std::string& output, T number) {
    std::array<unsigned char, sizeof(T)> bytes{};
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(bytes.data(), number);
    output.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

// A message at the end of the output. It is complete once this is destroyed, and is taken back if an exception does
// that.
class Outgoing {
public:
    Outgoing(std::string& output, char type);
    ~Outgoing();
    Outgoing(const Outgoing&) = delete;
    Outgoing& operator=(const Outgoing&) = delete;

    template <class T>
    Outgoing& number(T value) {
        append_number(output_, value);
        return *this;
    }
    Outgoing& bytes(std::string_view value);
    // Up to its first zero byte.
    Outgoing& text(std::string_view value);

private:
    std::string& output_;
    size_t start_;
    int exceptions_;
};

// One with no body.
void write_message(std::string& output, char type);

}  // namespace upwell::server::postgres
