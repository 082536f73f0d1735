// Streams a noisy tone through a 64-tap low-pass filter, and checks it against a plain loop. Usage: fir [DEVICE]

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

#include "filter.hpp"

namespace fr = ferrule;

int main(int argc, char** argv) try {
    constexpr std::int64_t block = 20'000;
    constexpr int blocks = 10;
    std::vector<float> coefficients(fir::taps);
    for (int k = 0; k < fir::taps; ++k) coefficients[k] = 0.05F * std::pow(0.95F, static_cast<float>(k));

    const fr::Device device = fr::Device::open(argc > 1 ? argv[1] : "auto");
    fir::Stream stream(device, fr::Tensor::from(coefficients), block);
    const fr::Statistics before = device.statistics();

    std::vector<float> signal;
    std::vector<float> filtered;
    std::mt19937 random(std::random_device{}());
    std::uniform_real_distribution<float> noise(-0.5F, 0.5F);
    const auto produce = [&](std::span<float> samples) {
        for (float& sample : samples) {
            sample = signal.emplace_back(std::sin(0.01F * static_cast<float>(signal.size())) + noise(random));
        }
    };
    stream.run(blocks, produce, [&](std::span<const float> y) { filtered.insert(filtered.end(), y.begin(), y.end()); });

    double worst = 0;
    for (std::int64_t i = 0; i < block * blocks; ++i) {
        double sum = 0;
        for (std::int64_t k = 0; k < std::min(fir::taps, i + 1); ++k) sum += double{coefficients[k]} * signal[i - k];
        const double difference = std::abs(sum - filtered[i]);
        if (difference > worst || std::isnan(difference)) worst = difference;
    }
    std::cout << filtered.size() << " samples on " << device.id() << ", "
              << device.statistics().bytes_uploaded - before.bytes_uploaded << " bytes uploaded\n"
              << "largest difference from a plain loop: " << worst << '\n';
    return worst < 1e-5 ? 0 : 1;
} catch (const fr::Error& error) {
    std::cerr << "fir: " << error.what() << '\n';
    return 1;
}
