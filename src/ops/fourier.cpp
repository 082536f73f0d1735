#include <bit>
#include <complex>
#include <numbers>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/spectral.hpp"
#include "ops/lowering.hpp"

// A short transform is a matrix product. A long one is split into two shorter ones, as Cooley and Tukey do, until they
// are short; a long prime one becomes a convolution of a friendlier length, as Bluestein does.

namespace ferrule {
namespace {

using namespace ops;
using Complex = std::complex<double>;

/// Up to these lengths, one product is faster than the passes of a split or of a convolution.
constexpr std::int64_t longest_direct = 64;
constexpr std::int64_t longest_direct_prime = 256;
/// The tables are built on the host, and take 16 bytes an element.
constexpr std::int64_t longest = std::int64_t{1} << 26;

enum class Direction : std::int8_t { forward = -1, backward = 1 };

/// `exp(direction * 2 pi i * k / n)`. Quarter turns are exact, so that terms that should cancel do.
Complex root_of_unity(Direction direction, std::int64_t k, std::int64_t n) {
    const std::int64_t quarters = 4 * (k % n);
    const std::int64_t nearest = (quarters + (n / 2)) / n;
    Complex root =
        std::polar(1.0, std::numbers::pi / 2 * static_cast<double>(quarters - (nearest * n)) / static_cast<double>(n));
    for (std::int64_t turn = 0; turn < nearest; ++turn) root = {-root.imag(), root.real()};
    return direction == Direction::forward ? std::conj(root) : root;
}

/// [rows, columns, 2] in the type of `like`.
Value table(const Value& like, std::int64_t rows, std::int64_t columns,
            const std::function<Complex(std::int64_t, std::int64_t)>& element) {
    const auto build = [&]<class T>(std::vector<T> parts) {
        for (std::int64_t i = 0; i < rows * columns; ++i) {
            const Complex value = element(i / columns, i % columns);
            parts.insert(parts.end(), {static_cast<T>(value.real()), static_cast<T>(value.imag())});
        }
        return constant(like.graph(), HostArray::copy_of(parts, {rows, columns, 2}));
    };
    return like.dtype() == f64 ? build(std::vector<double>()) : build(std::vector<float>());
}

Value part_of(const Value& z, int part) {
    return narrow(z, z.rank() - 1, part, 1);
}

Value conjugate(const Value& z) {
    return concat({part_of(z, 0), -part_of(z, 1)}, -1);
}

/// `a` may be real.
Value times(const Value& a, const Value& b) {
    if (a.extent(-1) == 1) return a * b;
    return (part_of(a, 0) * b) + (part_of(a, 1) * flip(conjugate(b), -1));
}

Value transform(const Value& z, Direction direction, std::int64_t kept);

Value direct(const Value& z, std::int64_t n, Direction direction, std::int64_t kept) {
    const std::int64_t parts = z.extent(2) == 1 ? 1 : 2;
    const Value matrix = table(z, n * parts, kept, [&](std::int64_t row, std::int64_t k) {
        const Complex root = root_of_unity(direction, row / parts * k, n);
        return row % parts == 0 ? root : Complex(-root.imag(), root.real());
    });
    return reshape(matmul(flatten(z, 1), flatten(matrix, 1)), {z.extent(0), kept, 2});
}

/// Transforms axis 1 of [batch, n, others, parts], and gives [batch, others, n, 2].
Value transform_columns(const Value& z, Direction direction) {
    const std::int64_t n = fixed(z.extent(1), "the length");
    return reshape(transform(flatten(transpose(z, 1, 2), 0, 1), direction, n), {z.extent(0), z.extent(2), n, 2});
}

Value in_two_steps(const Value& z, std::int64_t first, std::int64_t second, Direction direction) {
    const Value inner = transform_columns(reshape(z, {z.extent(0), first, second, z.extent(2)}), direction);
    const Value twiddles = table(z, second, first, [&](std::int64_t j, std::int64_t k) {
        return root_of_unity(direction, j * k, first * second);
    });
    return flatten(transpose(transform_columns(times(inner, twiddles), direction), 1, 2), 1, 2);
}

Value by_convolution(const Value& z, std::int64_t n, Direction direction) {
    const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>((2 * n) - 1)));
    const Value chirp =
        table(z, 1, n, [&](std::int64_t /*row*/, std::int64_t j) { return root_of_unity(direction, j * j, 2 * n); });
    const Value filter = table(z, 1, padded, [&](std::int64_t /*row*/, std::int64_t j) {
        const std::int64_t lag = std::min(j, padded - j);
        return lag < n ? std::conj(root_of_unity(direction, lag * lag, 2 * n)) / static_cast<double>(padded) : 0.0;
    });
    const Value signal = transform(pad(times(z, chirp), {0, 0}, {padded - n, 0}), Direction::forward, padded);
    const Value product = times(signal, transform(filter, Direction::forward, padded));
    return times(transform(product, Direction::backward, n), chirp);
}

/// The largest divisor that is at most the square root.
std::int64_t middle_divisor(std::int64_t n) {
    std::int64_t best = 1;
    for (std::int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
        if (n % divisor == 0) best = divisor;
    }
    return best;
}

/// The first `kept` frequencies of [batch, n, parts], without a factor.
Value transform(const Value& z, Direction direction, std::int64_t kept) {
    const std::int64_t n = fixed(z.extent(1), "the length");
    const std::int64_t first = middle_divisor(n);
    if (n <= (first == 1 ? longest_direct_prime : longest_direct)) return direct(z, n, direction, kept);
    return narrow(first == 1 ? by_convolution(z, n, direction) : in_two_steps(z, first, n / first, direction), 1, 0,
                  kept);
}

Value with_length(const Value& z, std::int64_t n) {
    return pad(z, {0, 0}, {n - z.extent(1), 0});
}

/// The real signal of length `n` whose spectrum starts with `z`.
Value real_inverse(const Value& z, std::int64_t n) {
    const Value half = with_length(z, (n / 2) + 1);
    const Value mirrored = flip(narrow(half, 1, 1, (n - 1) / 2), 1);
    const Value whole = concat({half, z.extent(2) == 1 ? mirrored : conjugate(mirrored)}, 1);
    return part_of(transform(whole, Direction::backward, n), 0);
}

Value transform_rows(const Value& z, const DftOptions& options) {
    const bool gives_real = options.inverse && options.onesided;
    const std::int64_t n =
        options.length ? *options.length : fixed(gives_real ? 2 * (z.extent(1) - 1) : z.extent(1), "the length");
    require(n > 0, "the length is {}, but must be positive", n);
    require<Unsupported>(n <= longest, "the length is {}, but at most {} is supported", n, longest);
    if (options.inverse)
        return (gives_real ? real_inverse(z, n) : transform(with_length(z, n), Direction::backward, n)) / n;
    require(!options.onesided || z.extent(2) == 1, "only a real signal has a one-sided spectrum");
    return transform(with_length(z, n), Direction::forward, options.onesided ? (n / 2) + 1 : n);
}

}  // namespace

Value dft(const Value& x, int axis, const DftOptions& options) {
    return float_formula("dft", x, [&](const Value& v) {
        require_rank(v, 2);
        const std::int64_t parts = fixed(v.extent(-1), "the number of parts");
        require(parts == 1 || parts == 2, "the last axis holds 1 or 2 parts of each element, not {}", parts);
        require(normalize_axis(axis, v.rank()) < v.rank() - 1,
                "the last axis holds the parts, and cannot be transformed");
        const Value rows = transpose(v, axis, -2);
        const Extents batch = part(rows.shape(), 0, v.rank() - 2);
        const Value result = transform_rows(reshape(rows, {ir::product(batch), rows.extent(-2), parts}), options);
        return transpose(reshape(result, joined(batch, {result.extent(1), result.extent(2)})), axis, -2);
    });
}

Value stft(const Value& x, std::int64_t frame_length, std::int64_t step, const StftOptions& options) {
    return float_formula("stft", x, [&](const Value& v) {
        require_rank(v, 2);
        const Value windows = emit(ir::Window{{frame_length}, {step}, {1}}, {transpose(v)});
        Value frames = transpose(transpose(windows, -3, -2));
        if (options.window) frames = frames * broadcast_to(along(widen(*options.window), 0, 2), frames.shape());
        return dft(frames, -2, {.onesided = options.onesided});
    });
}

}  // namespace ferrule
