#include "plan/exact_number.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace upwell {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

ExactNumber sum(std::initializer_list<ExactNumber> terms) {
    ExactNumber total;
    // Through its stored form, as between refreshes.
    for (const auto& term : terms) total = ExactNumber::from_bytes((total += term).bytes());
    return total;
}

TEST(ExactNumber, ASmallTermOutlivesAHugeOne) {
    EXPECT_EQ(sum({{1, 1000}, {3, -1074}, {-1, 1000}}).to_double(), std::ldexp(3.0, -1074));
}

TEST(ExactNumber, RoundsOnceToNearestEven) {
    EXPECT_EQ(sum({{1, 53}, {1, 0}}).to_double(), 0x1p53);
    EXPECT_EQ(sum({{1, 53}, {1, 0}, {1, -500}}).to_double(), 0x1p53 + 2);
    EXPECT_EQ(sum({{-1, 53}, {-3, 0}}).to_double(), -0x1p53 - 4);
    EXPECT_EQ(sum({{1, 1023}, {1, 1023}}).to_double(), kInfinity);
}

TEST(ExactNumber, EqualNumbersHaveEqualBytes) {
    EXPECT_EQ(ExactNumber(12, 0).bytes(), ExactNumber(3, 2).bytes());
    EXPECT_EQ(sum({{5, 7}, {-5, 7}}).bytes(), "");
}

TEST(ExactNumber, HasTheStoredForm) {
    EXPECT_EQ(ExactNumber(-0x102, 3).bytes(), std::string("\x01\x04\x00\x00\x00\x81", 6));
}

TEST(ExactNumber, CountsWhatIsNotFinite) {
    const auto up = ExactNumber::not_finite(kInfinity, 1);
    const auto down = ExactNumber::not_finite(-kInfinity, 1);
    EXPECT_EQ(sum({{1, 0}, up}).to_double(), kInfinity);
    EXPECT_TRUE(std::isnan(sum({up, down}).to_double()));
    EXPECT_EQ(sum({up, down, {1, 0}, ExactNumber::not_finite(kInfinity, -1)}).to_double(), -kInfinity);
    EXPECT_EQ(sum({ExactNumber::not_finite(NAN, 2), {1, 0}, ExactNumber::not_finite(NAN, -2)}).to_double(), 1);
}

TEST(ExactNumber, AnIntegerMustFit128Bits) {
    EXPECT_TRUE(sum({{1, 127}, {-1, 0}}).to_integer() == std::numeric_limits<__int128>::max());
    EXPECT_TRUE(sum({{-1, 127}}).to_integer() == std::numeric_limits<__int128>::min());
    EXPECT_FALSE(sum({{1, 127}}).to_integer().has_value());
    EXPECT_FALSE(sum({{-1, 127}, {-1, 0}}).to_integer().has_value());
}

}  // namespace
}  // namespace upwell
