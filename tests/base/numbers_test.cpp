#include <array>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "base/literal.hpp"

namespace ferrule::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class Half>
float widen(unsigned bits) {
    Half half;
    half.bits = static_cast<std::uint16_t>(bits);
    return static_cast<float>(half);
}

template <class Half>
class Halves : public testing::Test {
protected:
    static constexpr int mantissa_bits = std::is_same_v<Half, Float16> ? 10 : 7;
    static constexpr int bias = std::is_same_v<Half, Float16> ? 15 : 127;
    static constexpr unsigned infinity_bits = (2 * bias + 1) << mantissa_bits;

    /// What the bits of a positive number mean by definition. Infinity counts as the next power of two.
    static double meaning(unsigned bits) {
        const int exponent = static_cast<int>(bits >> mantissa_bits);
        const unsigned mantissa = bits % (1U << mantissa_bits) + (exponent > 0 ? 1U << mantissa_bits : 0);
        return std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
    }
};

using HalfTypes = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(Halves, HalfTypes);

TYPED_TEST(Halves, EveryValueWidensExactlyAndComesBack) {
    for (unsigned bits = 0; bits < 0x10000; ++bits) {
        const float value = widen<TypeParam>(bits);
        const unsigned magnitude = bits & 0x7FFFU;
        if (magnitude > this->infinity_bits) {
            ASSERT_TRUE(std::isnan(value) && std::isnan(static_cast<float>(TypeParam(value)))) << bits;
            continue;
        }
        ASSERT_EQ(std::abs(value), magnitude == this->infinity_bits ? infinity : this->meaning(magnitude)) << bits;
        ASSERT_EQ(std::signbit(value), bits != magnitude) << bits;
        ASSERT_EQ(TypeParam(value).bits, bits);
    }
}

TYPED_TEST(Halves, RoundToNearestWithTiesToEvenUpToInfinity) {
    for (unsigned below = 0; below < this->infinity_bits; ++below) {
        const auto tie = static_cast<float>((this->meaning(below) + this->meaning(below + 1)) / 2);
        ASSERT_EQ(TypeParam(std::nextafter(tie, 0.0F)).bits, below);
        ASSERT_EQ(TypeParam(tie).bits, below + (below % 2));
        ASSERT_EQ(TypeParam(-std::nextafter(tie, infinity)).bits, 0x8000 + below + 1);
    }
    EXPECT_EQ(TypeParam(std::numeric_limits<float>::max()).bits, this->infinity_bits);
}

TEST(Scalars, FloatsBecomeIntegersByDroppingTheFractionAndSaturating) {
    EXPECT_EQ(Literal::of(i32, -2.9).integer(), -2);
    EXPECT_EQ(Literal::of(i8, 200.0).integer(), 127);
    EXPECT_EQ(Literal::of(u8, -0.5).integer(), 0);
    EXPECT_EQ(Literal::of(i64, 0x1p63).integer(), std::numeric_limits<std::int64_t>::max());
    EXPECT_EQ(Literal::of(i64, -infinity).integer(), std::numeric_limits<std::int64_t>::min());
    EXPECT_EQ(Literal::of(u64, 0x1p63).bits(), 1ULL << 63U);
    EXPECT_EQ(Literal::of(i32, std::nan("")).integer(), 0);
}

TEST(Scalars, IntegersWrapAndAnythingButZeroIsTrue) {
    EXPECT_EQ(Literal::of(i8, 200).integer(), -56);
    EXPECT_EQ(Literal::of(i8, -1).to(u16).integer(), 65535);
    EXPECT_EQ(to_string(Literal::of(u64, -1)), "18446744073709551615");
    EXPECT_EQ(Literal::of(boolean, 256).integer(), 1);
    EXPECT_EQ(Literal::of(boolean, std::nan("")).integer(), 1);
    EXPECT_EQ(Literal::of(boolean, -0.0).integer(), 0);
}

TEST(Scalars, ALongIntegerIsRoundedOnlyOnce) {
    // By way of a double the last bit would be lost, and the tie that is left would round down.
    const std::int64_t above_a_tie = (1LL << 60) + (1LL << 36) + 1;
    EXPECT_EQ(Literal::of(f32, above_a_tie).real(), 0x1p60 + 0x1p37);
    EXPECT_EQ(Literal::of(f32, -above_a_tie).real(), -0x1p60 - 0x1p37);
    EXPECT_EQ(Literal::of(f32, static_cast<std::uint64_t>(above_a_tie) * 8).real(), 0x1p63 + 0x1p40);
}

TEST(Scalars, CompareByBits) {
    EXPECT_EQ(Literal::of(f16, std::nan("")), Literal::of(f16, std::nan("")));
    EXPECT_NE(Literal::of(f32, 0.0), Literal::of(f32, -0.0));
    EXPECT_NE(Literal::of(i32, 1), Literal::of(i64, 1));
}

TEST(Scalars, SurviveAnUnalignedStoreThatTouchesOnlyTheirOwnBytes) {
    for (const DType type : {boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64}) {
        for (const Literal& value : {Literal::of(type, -3), Literal::of(type, 0.1), Literal::of(type, infinity)}) {
            std::array<std::byte, 10> bytes{};
            bytes.fill(std::byte{0xAB});
            value.store(&bytes[1]);
            EXPECT_EQ(Literal::load(type, &bytes[1]), value) << to_string(type);
            EXPECT_EQ(bytes[0], std::byte{0xAB});
            EXPECT_EQ(bytes[1 + size_of(type)], std::byte{0xAB});
        }
    }
}

}  // namespace
}  // namespace ferrule::test
