#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/cpu/openmp.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::cpu::onednn {

using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;

/// oneDNN asks OpenMP how many threads to plan for, and some of its kernels hang or sum wrongly if they then get fewer.
/// This fixes that number for one thread, and puts the settings back.
class ThreadLimit {
public:
    explicit ThreadLimit(int threads) {
        omp_set_num_threads(std::min(threads, omp_get_thread_limit()));
        omp_set_dynamic(0);
    }
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;
    ~ThreadLimit() {
        omp_set_num_threads(threads_before_);
        omp_set_dynamic(dynamic_before_);
    }

private:
    int threads_before_ = omp_get_max_threads();
    int dynamic_before_ = omp_get_dynamic();
};

/// A convolution of f32 with one to three spatial axes, in oneDNN's terms.
struct Geometry {
    /// The first three are the extents that come before the spatial ones.
    Geometry(Dims input_start, Dims output_start, Dims window_start, std::span<const kernel::SpatialAxis> spatial)
        : input(std::move(input_start)), output(std::move(output_start)), window(std::move(window_start)) {
        for (const kernel::SpatialAxis& axis : spatial) {
            input.push_back(axis.input);
            output.push_back(axis.output);
            window.push_back(axis.window);
            strides.push_back(axis.stride);
            gaps.push_back(axis.dilation - 1);
            before.push_back(axis.padding);
            after.push_back(((axis.output - 1) * axis.stride) + axis.span() - axis.input - axis.padding);
        }
    }

    /// Its kernels hold extents, steps and positions in an `int`.
    bool fits_32_bits() const {
        const auto fits = [](std::int64_t number) { return std::in_range<std::int32_t>(number); };
        const auto all_fit = [&](const auto&... lists) { return (std::ranges::all_of(lists, fits) && ...); };
        return all_fit(strides, gaps, before, after,
                       Dims{element_count(input), element_count(output), element_count(window)});
    }

    /// With the second dimension last in memory.
    static dnnl::memory::desc channels_last(const Dims& dims) {
        return {dims, dnnl::memory::data_type::f32, std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}.at(dims.size() - 3)};
    }
    /// In the layout that a kernel likes best.
    dnnl::memory::desc weights() const { return {window, dnnl::memory::data_type::f32, Tag::any}; }

    Dims input;
    Dims output;
    Dims window;
    Dims strides;
    Dims gaps;
    Dims before;
    Dims after;
};

/// No rounding below f32, and only a scratchpad of the caller's is safe across threads.
inline dnnl::primitive_attr strict_attributes() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
    return attributes;
}

/// The share of the peak rate that one of its kernels is taken to reach.
inline double efficiency_of(const std::string& implementation) {
    return implementation.find("gemm:") == std::string::npos ? 0.8 : 0.5;
}

}  // namespace ferrule::cpu::onednn
