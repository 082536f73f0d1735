// What the runtime itself costs: allocations and host time for each call, and the rate of a stream.

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <set>
#include <string>
#include <thread>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "fir/filter.hpp"
#include "support/allocations.hpp"

namespace {

namespace fr = ferrule;
using Clock = std::chrono::steady_clock;

constexpr std::string_view usage =
    "Usage: bench_runtime launch DEVICE MODEL.onnx [CALLS]   (the model's shapes must be fixed; it runs in f16)\n"
    "       bench_runtime fir DEVICE [SAMPLES_IN_A_BLOCK [BLOCKS]]\n"
    "       bench_runtime overlap DEVICE [SAMPLES [SIDE_OF_A_MATRIX]]\n";

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double fraction) {
    std::ranges::sort(values);
    return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1))];
}

/// Does the work twice, and says what the second time allocated.
void count_allocations(const fr::Device& device, const auto& work) {
    work();
    const std::uint64_t on_device = device.statistics().allocations;
    const std::uint64_t on_heap = fr::test::allocations_on_all_threads();
    work();
    const std::uint64_t heap = fr::test::allocations_on_all_threads() - on_heap;
    std::cout << heap << " heap and " << device.statistics().allocations - on_device << " device allocations";
}

/// The device is idle before each burst, so that no call waits for room in its queue.
void time_calls(const fr::Device& device, std::string_view name, int calls, const auto& call) {
    constexpr int burst = 4;
    std::vector<double> microseconds(calls);
    std::cout << name << ": ";
    count_allocations(device, [&] {
        for (int i = 0; i < calls; ++i) {
            if (i % burst == 0) device.synchronize();
            const Clock::time_point start = Clock::now();
            call();
            microseconds[i] = seconds_since(start) * 1e6;
        }
        device.synchronize();
    });
    std::cout << " in " << calls << " calls; host time " << quantile(microseconds, 0.5) << " us (median), "
              << quantile(microseconds, 0.99) << " us (p99)\n";
}

void measure_launch(const fr::Device& device, const std::string& model, int calls) {
    const fr::Program program = fr::compile(fr::load_onnx(model), device, {.precision = fr::Precision::f16});
    std::vector<fr::Tensor> inputs;
    for (const fr::Port& port : program.inputs()) {
        fr::Shape shape;
        for (const fr::Extent& extent : port.shape) shape.push_back(extent.evaluate({}));
        inputs.push_back(fr::Tensor::zeros(port.dtype, shape, device));
    }
    const std::vector<fr::Tensor> outputs = program(inputs);
    std::cout << program.plan().kernel_count() << " kernels on " << device.id() << '\n';
    time_calls(device, "into existing tensors", calls, [&] { program.run(inputs, outputs); });
    time_calls(device, "into new tensors", calls, [&] { program(inputs); });
}

/// The median GB/s of the copies with this name, as the device timed each.
double copy_rate(const fr::Trace& trace, std::string_view name) {
    std::vector<double> rates;
    for (const fr::TraceSpan& span : trace) {
        if (span.name != name || !span.details.contains("bytes")) continue;
        rates.push_back(std::stod(span.details.at("bytes")) / span.microseconds * 1e-3);
    }
    return rates.empty() ? 0 : quantile(rates, 0.5);
}

/// Starts a copy of the whole tensor from pinned memory, or to it.
void upload(const fr::Tensor& tensor, const fr::Device& device) {
    tensor.overwrite<float>();
    tensor.prefetch(device);
}

void download(const fr::Tensor& tensor, const fr::Device& device) {
    tensor.native(device, fr::Intent::overwrite);
    tensor.prefetch_to_host();
}

/// The GB/s of pinned copies in the slower direction. 0 if the device copies nothing.
double measure_pinned_copies(const fr::Device& device, std::int64_t samples, bool both_at_once) {
    const fr::Tensor source = fr::Tensor::zeros(fr::f32, {samples}, device);
    const fr::Tensor target = fr::Tensor::zeros(fr::f32, {samples}, device);
    device.start_trace();
    for (int round = 0; round < 21; ++round) {
        upload(source, device);
        if (!both_at_once) device.synchronize();
        download(target, device);
        device.synchronize();
    }
    const fr::Trace trace = device.stop_trace();
    const double up = copy_rate(trace, "upload");
    const double down = copy_rate(trace, "download");
    if (up > 0) {
        std::cout << "pinned copies, " << (both_at_once ? "both at once: " : "one at a time: ") << up << " GB/s up, "
                  << down << " GB/s down\n";
    }
    return std::min(up, down);
}

/// Samples `first` to `first + part.size()` of a sawtooth. `part` starts on a cache line. Stores that pass the cache
/// spare the device from fetching each line out of some core.
void write_sawtooth(std::span<float> part, std::int64_t first, [[maybe_unused]] bool past_cache) {
    constexpr int period = 256;
    const auto phase = static_cast<int>(first % period);
    const auto count = static_cast<int>(part.size());
    int done = 0;
#ifdef __SSE2__
    // NOLINTBEGIN(portability-simd-intrinsics): the language has no such store.
    for (__m128i i = _mm_setr_epi32(phase, phase + 1, phase + 2, phase + 3); past_cache && done + 4 <= count;
         done += 4) {
        const __m128 steps = _mm_cvtepi32_ps(_mm_and_si128(i, _mm_set1_epi32(period - 1)));
        _mm_stream_ps(&part[done], _mm_mul_ps(steps, _mm_set1_ps(1.0F / period)));
        i = _mm_add_epi32(i, _mm_set1_epi32(4));
    }
    _mm_sfence();
    // NOLINTEND(portability-simd-intrinsics)
#endif
#pragma omp simd
    for (int i = done; i < count; ++i) part[i] = static_cast<float>((phase + i) & (period - 1)) / period;
}

/// Calls `fill(part, position)` on each of some threads, for its own cache lines of a block.
void fill_in_parts(std::span<float> block, int threads, const auto& fill) {
    constexpr std::size_t line = 16;
    const auto start = [&](int part) {
        return part == threads ? block.size() : block.size() / line * part / threads * line;
    };
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; ++part)
        fill(block.subspan(start(part), start(part + 1) - start(part)), static_cast<std::int64_t>(start(part)));
}

void measure_fir(const fr::Device& device, std::int64_t samples, int blocks) {
    const double one_way = measure_pinned_copies(device, samples, false);
    const double both_ways = measure_pinned_copies(device, samples, true);
    fir::Stream stream(device, fr::Tensor::from(std::vector<float>(fir::taps, 1.0F / fir::taps)), samples);
    const auto report = [&](std::string_view name, const auto& produce) {
        double seconds = 0;
        std::cout << name << ": ";
        count_allocations(device, [&] {
            const Clock::time_point start = Clock::now();
            stream.run(blocks, produce, [](std::span<const float> /*filtered*/) {});
            seconds = seconds_since(start);
        });
        const double rate = static_cast<double>(blocks * samples * sizeof(float)) / seconds * 1e-9;
        std::cout << " in " << blocks << " blocks; " << rate << " GB/s each way";
        if (one_way > 0) {
            std::cout << "; " << 100 * rate / one_way << "% of one copy, " << 100 * rate / both_ways
                      << "% of both at once";
        }
        std::cout << '\n';
    };
    const std::vector<float> signal(samples, 1.0F);
    const auto cores = static_cast<int>(std::thread::hardware_concurrency());
    for (const int threads : std::set{1, std::max(cores / 4, 1), std::max(cores / 2, 1)}) {
        const std::string who = threads == 1 ? "1 thread" : std::to_string(threads) + " threads";
        report("copied by " + who, [&](std::span<float> block) {
            fill_in_parts(block, threads, [&](std::span<float> part, std::int64_t first) {
                std::copy_n(signal.data() + first, part.size(), part.data());
            });
        });
        for (const bool past_cache : {false, true}) {
            std::int64_t position = 0;
            report("computed by " + who + (past_cache ? ", past the cache" : ""), [&](std::span<float> block) {
                fill_in_parts(block, threads, [&](std::span<float> part, std::int64_t first) {
                    write_sawtooth(part, position + first, past_cache);
                });
                position += samples;
            });
        }
    }
    // The blocks still hold those samples, and each is uploaded whole.
    report("the samples are there already", [](std::span<float> /*block*/) {});
}

/// A matrix product, an upload and a download that do not depend on each other: each alone, and all at once.
void measure_overlap(const fr::Device& device, std::int64_t samples, std::int64_t side) {
    fr::Graph graph;
    const fr::Value x = graph.input("x", fr::f32, {side, side});
    graph.output("y", matmul(x, x));
    const fr::Program product = fr::compile(graph, device, {.reproducible = true});
    const std::vector matrix{fr::Tensor::zeros(fr::f32, {side, side}, device)};
    const std::vector<fr::Tensor> result = product(matrix);
    const fr::Tensor source = fr::Tensor::zeros(fr::f32, {samples}, device);
    const fr::Tensor target = fr::Tensor::zeros(fr::f32, {samples}, device);

    const auto report = [&](std::string_view name, bool works, bool uploads, bool downloads) {
        std::vector<double> milliseconds;
        for (int round = 0; round < 11; ++round) {
            target.native(device, fr::Intent::overwrite);
            source.overwrite<float>();
            device.synchronize();
            const Clock::time_point start = Clock::now();
            if (works) product.run(matrix, result);
            if (uploads) source.prefetch(device);
            if (downloads) target.prefetch_to_host();
            device.synchronize();
            milliseconds.push_back(seconds_since(start) * 1e3);
        }
        std::cout << name << ": " << std::setprecision(2) << quantile(milliseconds, 0.5) << " ms\n";
    };
    report("product", true, false, false);
    report("upload", false, true, false);
    report("download", false, false, true);
    report("all at once", true, true, true);
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const auto count = [&](std::size_t position, int otherwise) {
        return std::max(words.size() > position ? std::stoi(words[position]) : otherwise, 1);
    };
    std::cout << std::fixed << std::setprecision(1);
    if (words.size() >= 3 && words[0] == "launch") {
        measure_launch(fr::Device::open(words[1]), words[2], count(3, 1000));
    } else if (words.size() >= 2 && words[0] == "fir") {
        measure_fir(fr::Device::open(words[1]), count(2, 1 << 22), count(3, 200));
    } else if (words.size() >= 2 && words[0] == "overlap") {
        measure_overlap(fr::Device::open(words[1]), count(2, 1 << 25), count(3, 4096));
    } else {
        std::cerr << usage;
        return 2;
    }
} catch (const std::exception& error) {
    std::cerr << "bench_runtime: " << error.what() << '\n';
    return 1;
}
