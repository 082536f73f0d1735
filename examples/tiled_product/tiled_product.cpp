// A matrix product as a kernel of the user's own, checked against a plain loop. Usage: tiled_product [DEVICE]

#include <cmath>
#include <iostream>
#include <random>

#include <ferrule/ferrule.hpp>

#include "product.hpp"

namespace fr = ferrule;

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
