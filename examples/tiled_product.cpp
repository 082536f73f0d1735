// A matrix product as a kernel of the user's own, checked against a plain loop. Usage: tiled_product [DEVICE]

#include <cmath>
#include <iostream>
#include <random>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

namespace {

/// Each tile copies a square of either factor into its own memory, where all its points then read it.
/// A load past an edge gives 0, so no extent has to be a multiple of the tile's.
fr::Value tiled_product(const fr::Value& a, const fr::Value& b) {
    constexpr int side = 16;
    return fr::parallel_for_each({a.extent(0), b.extent(1)}, fr::Tile{side, side}, [&](const fr::TiledIndex& t) {
        const fr::TileArray left(fr::f32, {side, side});
        const fr::TileArray right(fr::f32, {side, side});
        fr::Variable total = 0.0f;
        fr::loop_over((a.extent(1) + side - 1) / side, [&](const fr::Scalar& step) {
            left[t.local] = a[{t.global[0], (step * side) + t.local[1]}];
            right[t.local] = b[{(step * side) + t.local[0], t.global[1]}];
            fr::barrier();
            total +=
                fr::sum_over(side, [&](const fr::Scalar& k) { return left[{t.local[0], k}] * right[{k, t.local[1]}]; });
            fr::barrier();
        });
        return total;
    });
}

}  // namespace

int main(int argc, char** argv) try {
    constexpr std::int64_t rows = 70;
    constexpr std::int64_t inner = 100;
    constexpr std::int64_t columns = 45;
    std::mt19937 random(1);
    std::vector<float> a(rows * inner);
    std::vector<float> b(inner * columns);
    for (float& element : a) element = std::uniform_real_distribution<float>(-1, 1)(random);
    for (float& element : b) element = std::uniform_real_distribution<float>(-1, 1)(random);

    const fr::Device device = fr::Device::open(argc > 1 ? argv[1] : "auto");
    const auto product = fr::jit(device, tiled_product);
    const auto c = product(fr::Tensor::from(a, {rows, inner}), fr::Tensor::from(b, {inner, columns})).read<float>();

    std::int64_t right = 0;
    for (std::int64_t i = 0; i < rows; ++i) {
        for (std::int64_t j = 0; j < columns; ++j) {
            double wanted = 0;
            for (std::int64_t k = 0; k < inner; ++k) wanted += double{a[(i * inner) + k]} * b[(k * columns) + j];
            right += std::abs(c.at({i, j}) - wanted) < 1e-5 ? 1 : 0;
        }
    }
    std::cout << right << " of " << c.size() << " elements match a plain loop on " << device.id() << '\n';
    return right == c.size() ? 0 : 1;
} catch (const fr::Error& error) {
    std::cerr << "tiled_product: " << error.what() << '\n';
    return 1;
}
