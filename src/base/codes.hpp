#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrule/dtype.hpp"

// What the bits of the narrow types mean.

namespace ferrule {

/// A float with a sign, an exponent, a mantissa and subnormals. The codes here have no sign, unless said otherwise.
struct FloatFormat {
    int mantissa_bits = 0;
    int bias = 0;
    /// The code of the largest finite value.
    std::uint32_t largest = 0;
    std::optional<std::uint32_t> infinity{};
    /// Where this is the sign bit alone, the format has no -0.
    std::optional<std::uint32_t> nan{};
    std::uint32_t sign_bit = 0;

    bool has_negative_zero() const { return nan != sign_bit; }
};

/// The format of a half, or of any float among the storage types but f8e8m0, which is only an exponent.
FloatFormat format_of(DType type);

/// The elements of a sub-byte type, one a byte, as a stream of bits with the first element lowest.
std::vector<std::byte> pack_codes(DType type, std::span<const std::byte> codes);
/// The inverse, for `count` elements. Throws InvalidArgument if the stream has another length.
std::vector<std::byte> unpack_codes(DType type, std::span<const std::byte> packed, std::size_t count);
/// The bytes that `count` elements take when they are packed.
std::size_t packed_size(DType type, std::size_t count);

}  // namespace ferrule
