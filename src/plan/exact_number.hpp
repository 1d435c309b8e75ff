#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace upwell {

// A sum of doubles or integers with no rounding, so that its terms can be added and taken away in any order.
// NaNs and infinities are counted.
class ExactNumber {
public:
    ExactNumber() = default;
    // mantissa * 2^exponent
    ExactNumber(__int128 mantissa, int32_t exponent) : mantissa_(mantissa), exponent_(exponent) {}
    // `count` terms of a value that is NaN or infinite.
    static ExactNumber not_finite(double value, int64_t count);

    // Equal numbers have equal bytes, and zero has none. This form is stored in views' states.
    std::string bytes() const;
    static ExactNumber from_bytes(std::string_view bytes);

    ExactNumber& operator+=(const ExactNumber& other);
    // Of finite numbers.
    ExactNumber operator*(const ExactNumber& other) const;

    bool is_finite() const { return nans_ == 0 && plus_infinities_ == 0 && minus_infinities_ == 0; }
    // The nearest one.
    double to_double() const;
    // Of a sum of integers, unless it is too large.
    std::optional<__int128> to_integer() const;

private:
    boost::multiprecision::cpp_int mantissa_;
    int32_t exponent_ = 0;
    int64_t nans_ = 0;
    int64_t plus_infinities_ = 0;
    int64_t minus_infinities_ = 0;
};

}  // namespace upwell
