#include "compiler/selection/stopwatch.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/hash.hpp"
#include "base/math.hpp"
#include "device/embedder.hpp"

namespace ferrule::compiler {
namespace {

constexpr std::size_t read_only = 0;
constexpr std::size_t writable = 1;
constexpr double long_run_seconds = 0.02;
/// A run this long varies little, once the caches are warm.
constexpr double steady_run_seconds = 3e-4;
constexpr std::size_t noise_bytes = std::size_t{1} << 20U;

/// Bits that are modest, normal numbers in every float type. Zeros would flatter a GPU, and subnormals slow a CPU.
std::vector<std::uint16_t> noise() {
    std::vector<std::uint16_t> words(noise_bytes / 2);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = 0x3800U | (mix(0, i) & 0x83FFU);
    return words;
}

}  // namespace

void Stopwatch::release(std::size_t binding) {
    if (!bindings_[binding].buffer) return;
    bindings_[binding] = {};
    if (budget_ == 0) return;
    backend_.synchronize();
    backend_.embedder().trim();
}

void Stopwatch::release() {
    release(read_only);
    release(writable);
}

void Stopwatch::reserve(std::size_t binding, std::size_t bytes) {
    if (bindings_[binding].buffer && bytes <= capacities_[binding]) return;
    capacities_[binding] = round_up(bytes, noise_bytes);
    release(binding);
    bindings_[binding].buffer = backend_.allocate(capacities_[binding]);
    if (binding == writable) return;
    const std::vector<std::uint16_t> words = noise();
    for (std::size_t offset = 0; offset < capacities_[binding]; offset += noise_bytes) {
        backend_.upload(std::as_bytes(std::span(words)), {bindings_[binding].buffer, offset});
    }
}

double Stopwatch::time(std::span<const Job> jobs, const Tensors& tensors, double estimated_seconds, double to_beat) {
    std::array<std::size_t, 2> used{};
    const auto take = [&](bool written, std::size_t bytes) {
        // Filling a whole input, of which a tile reads little, would take the memory that a budget is there to save.
        const std::size_t binding = written || (budget_ > 0 && bytes > budget_ / 2) ? writable : read_only;
        return device::Range{binding, std::exchange(used[binding], used[binding] + round_up(bytes, device::alignment)),
                             bytes, written};
    };
    std::map<TensorId, device::Range> ranges;
    std::vector<device::Step> once;
    for (const Job& job : jobs) {
        if (!job.executable || job.computes_constants(tensors)) continue;
        once.push_back(make_step(job, [&](const Operand& operand) {
            if (!ranges.contains(operand.tensor))
                ranges[operand.tensor] = take(operand.written, tensors[operand.tensor].bytes);
            return ranges[operand.tensor];
        }));
        once.back().workspace = take(true, once.back().workspace.bytes);
    }
    if (once.empty()) return estimated_seconds;
    reserve(read_only, used[read_only]);
    reserve(writable, used[writable]);

    // Short work is repeated, so that it is timed among neighbours as in a plan, and above the clock's grain.
    const int repeats = static_cast<int>(std::clamp(1e-4 / estimated_seconds, 1.0, 16.0));
    std::vector<device::Step> steps;
    for (int i = 0; i < repeats; ++i) steps.insert(steps.end(), once.begin(), once.end());
    const std::unique_ptr<device::Replay> replay = backend_.record(std::move(steps));
    const double first = replay->time(bindings_, 1)[0] / repeats;
    if (first > 2 * to_beat || first > long_run_seconds) return first;
    return std::min(first, std::ranges::min(replay->time(bindings_, first > steady_run_seconds ? 1 : 4)) / repeats);
}

}  // namespace ferrule::compiler
