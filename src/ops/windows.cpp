#include <array>
#include <cmath>
#include <numbers>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/spectral.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

Value cosine_window(const Graph& graph, WindowKind kind, const Extent& size, const WindowOptions& options) {
    static constexpr std::array<std::array<double, 3>, 3> terms{
        {{0.5, 0.5, 0}, {25.0 / 46, 21.0 / 46, 0}, {0.42, 0.5, 0.08}}};
    return named("cosine_window", graph, [&] {
        const auto [a0, a1, a2] = terms.at(static_cast<std::size_t>(kind));
        const Value period = extent_value(graph, options.periodic ? size : size - 1, f64);
        const Value t = arange(graph, size, f64) * (2 * std::numbers::pi) / period;
        return cast(a0 - (a1 * cos(t)) + (a2 * cos(2 * t)), options.dtype);
    });
}

Value mel_filters(const Graph& graph, const MelOptions& options) {
    return named("mel_filters", graph, [&] {
        require(options.bands >= 0 && options.dft_length > 0 && options.sample_rate > 0,
                "the bands, length and sample rate must be positive");
        const auto mel = [](double hertz) { return std::log1p(hertz / 700); };
        const double step = (mel(options.highest) - mel(options.lowest)) / static_cast<double>(options.bands + 2);
        // The lowest edge often lies exactly on a frequency, so it must not go through a logarithm and back.
        const Value hertz =
            (expm1(arange(graph, options.bands + 2, f64) * step) * (options.lowest + 700)) + options.lowest;
        const Value corners = floor(hertz * (options.dft_length + 1) / options.sample_rate);
        const auto corner = [&](int i) { return narrow(corners, 0, i, options.bands); };
        const Value frequency = along(arange(graph, (options.dft_length / 2) + 1, f64), 0, 2);
        const Value side = where(frequency < corner(1), corner(0), corner(2));
        const Value slope =
            where((frequency > corner(0)) & (frequency < corner(2)), (frequency - side) / (corner(1) - side), 0);
        return cast(where(frequency == corner(1), 1, slope), options.dtype);
    });
}

}  // namespace ferrule
