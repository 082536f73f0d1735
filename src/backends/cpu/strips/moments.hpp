#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/strips/moment_loops.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {

/// A sweep that sums two *streams*, their squares or their product, in f64. A stream is a contiguous vector of floats
/// less one number. Means, variances, covariances and lines are made of such sums. As passes over strips they take
/// three times as long as reading the vectors, and as one loop in registers no longer.
class PairMoments {
public:
    /// Nothing unless the sweep is of that kind, over one long row.
    static std::optional<PairMoments> match(const kernel::Sweep& sweep);

    /// Adds the terms of `count` points to the sweep's totals, which lie `spacing` bytes apart.
    void add(std::span<std::byte* const> buffers, std::int64_t first, std::int64_t count, std::byte* totals,
             std::size_t spacing) const;

private:
    struct Element {
        int slot = 0;
        std::int64_t offset = 0;
    };
    struct Stream {
        kernel::Id value = 0;
        DType type = f32;
        Element start;
        Element shift;
    };

    static std::optional<Stream> as_stream(const kernel::Kernel& body, kernel::Id value);
    /// 0 or 1, if the value is a stream and not a third one.
    std::optional<int> number_of_stream(const kernel::Kernel& body, kernel::Id value);

    std::vector<Stream> streams_;
    /// For each total, its place in `MomentSums`.
    std::vector<int> places_;
    MomentLoop loop_ = nullptr;
};

}  // namespace ferrule::cpu
