#include "plan/exact_number.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.hpp"

namespace upwell {
namespace {

using boost::multiprecision::cpp_int;

// The bytes are: these flags, the exponent, the three counts if flagged, and the odd mantissa's magnitude.
constexpr uint8_t kNegative = 1;
constexpr uint8_t kHasCounts = 2;

template <class T>
void put(T value, std::string& bytes) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T take(std::string_view& bytes) {
    ensure(bytes.size() >= sizeof(T), "an exact sum is cut short");
    T value;
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
    return value;
}

}  // namespace

ExactNumber ExactNumber::not_finite(double value, int64_t count) {
    ExactNumber number;
    if (std::isnan(value)) {
        number.nans_ = count;
    } else {
        (value > 0 ? number.plus_infinities_ : number.minus_infinities_) = count;
    }
    return number;
}

std::string ExactNumber::bytes() const {
    std::string bytes;
    if (mantissa_ == 0 && is_finite()) return bytes;
    const cpp_int magnitude = abs(mantissa_);
    const auto zeros = magnitude == 0 ? 0 : lsb(magnitude);
    put<uint8_t>((mantissa_ < 0 ? kNegative : 0) | (is_finite() ? 0 : kHasCounts), bytes);
    put<int32_t>(magnitude == 0 ? 0 : exponent_ + static_cast<int32_t>(zeros), bytes);
    if (!is_finite()) {
        for (const auto count : {nans_, plus_infinities_, minus_infinities_}) put(count, bytes);
    }
    export_bits(cpp_int(magnitude >> zeros), std::back_inserter(bytes), 8);
    return bytes;
}

ExactNumber ExactNumber::from_bytes(std::string_view bytes) {
    ExactNumber number;
    if (bytes.empty()) return number;
    const auto flags = take<uint8_t>(bytes);
    number.exponent_ = take<int32_t>(bytes);
    if ((flags & kHasCounts) != 0) {
        for (auto* count : {&number.nans_, &number.plus_infinities_, &number.minus_infinities_}) {
            *count = take<int64_t>(bytes);
        }
    }
    ensure(!bytes.empty() && std::abs(int64_t{number.exponent_}) < 1 << 16, "an exact sum is malformed");
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
    import_bits(number.mantissa_, first, first + bytes.size(), 8);
    if ((flags & kNegative) != 0) number.mantissa_ = -number.mantissa_;
    return number;
}

ExactNumber& ExactNumber::operator+=(const ExactNumber& other) {
    nans_ += other.nans_;
    plus_infinities_ += other.plus_infinities_;
    minus_infinities_ += other.minus_infinities_;
    if (other.mantissa_ == 0) return *this;
    if (mantissa_ == 0) exponent_ = other.exponent_;
    if (other.exponent_ < exponent_) {
        mantissa_ <<= exponent_ - other.exponent_;
        exponent_ = other.exponent_;
    }
    mantissa_ += other.mantissa_ << (other.exponent_ - exponent_);
    return *this;
}

ExactNumber ExactNumber::operator*(const ExactNumber& other) const {
    ExactNumber product;
    product.mantissa_ = mantissa_ * other.mantissa_;
    product.exponent_ = exponent_ + other.exponent_;
    return product;
}

double ExactNumber::to_double() const {
    using Limits = std::numeric_limits<double>;
    if (nans_ != 0 || (plus_infinities_ != 0 && minus_infinities_ != 0)) return Limits::quiet_NaN();
    if (!is_finite()) return plus_infinities_ != 0 ? Limits::infinity() : -Limits::infinity();
    if (mantissa_ == 0) return 0;
    const cpp_int magnitude = abs(mantissa_);
    const auto dropped = std::max<size_t>(msb(magnitude), 63) - 63;
    // The lowest bit remembers that bits were dropped, so that the one rounding below goes the right way.
    const auto top = cpp_int(magnitude >> dropped).convert_to<uint64_t>() | (lsb(magnitude) < dropped ? 1U : 0U);
    const auto value = std::ldexp(static_cast<long double>(top), exponent_ + static_cast<int32_t>(dropped));
    return static_cast<double>(mantissa_ < 0 ? -value : value);
}

std::optional<__int128> ExactNumber::to_integer() const {
    if (mantissa_ == 0) return 0;
    ensure(exponent_ >= 0, "a sum of integers has a fraction");
    const cpp_int whole = mantissa_ << exponent_;
    if (msb(cpp_int(whole < 0 ? -(whole + 1) : whole) | 1) >= 127) return std::nullopt;
    return whole.convert_to<__int128>();
}

}  // namespace upwell
