#pragma once

#include <cmath>
#include <random>
#include <stdexcept>
#include <vector>

#include "device/module.hpp"

namespace ferrule::cpu_test {

/// The f32 contents of each slot.
using Buffers = std::vector<std::vector<float>>;

inline std::shared_ptr<device::Backend> open_cpu(int threads = 3) {
    return device::load_backend_module("cpu").open(0, {.threads = threads});
}

inline std::vector<float> random_floats(std::int64_t count, unsigned seed) {
    std::minstd_rand engine(seed + 1);
    std::vector<float> values(count);
    for (float& value : values) value = (static_cast<float>(engine() % 2001) / 1000) - 1;
    return values;
}

/// Runs an executable and gives all buffers back. The workspace, and the bytes after each buffer, start as NaN, and
/// those after a buffer must stay so.
inline Buffers run(device::Backend& backend, const std::shared_ptr<device::Executable>& executable, Buffers buffers) {
    constexpr std::size_t margin = 64;
    buffers.emplace_back((executable->workspace_bytes() + 3) / sizeof(float), NAN);
    std::vector<device::Binding> bindings;
    device::Step step{executable, {}, {}};
    for (std::vector<float>& values : buffers) {
        step.arguments.push_back({bindings.size(), 0, values.size() * sizeof(float), true});
        values.resize(values.size() + margin, NAN);
        bindings.push_back({backend.allocate(values.size() * sizeof(float))});
        backend.upload(std::as_bytes(std::span(values)), bindings.back());
    }
    step.workspace = step.arguments.back();
    step.arguments.pop_back();
    backend.record({step})->launch(bindings);
    for (std::size_t slot = 0; slot < buffers.size(); ++slot) {
        backend.download(bindings[slot], std::as_writable_bytes(std::span(buffers[slot])));
        for (std::size_t i = 0; i < margin; ++i, buffers[slot].pop_back()) {
            if (!std::isnan(buffers[slot].back())) throw std::runtime_error("wrote past a buffer's end");
        }
    }
    buffers.pop_back();
    return buffers;
}

}  // namespace ferrule::cpu_test
