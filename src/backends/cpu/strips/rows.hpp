#pragma once

#include <optional>

#include "backends/cpu/strips/frame.hpp"
#include "backends/cpu/strips/live.hpp"

// What reductions and scans share.

namespace ferrule::cpu {

/// How a kernel with a row is cut up. A *band* is the rows that one strip crosses; they are walked together.
///
/// Where neighbours in memory belong to different rows, as in channels-last pooling, the row's axes are moved to the
/// front, so that each vector lane follows a row of its own.
class RowLayout {
public:
    explicit RowLayout(const kernel::Kernel& kernel);

    /// A hook over all of the kernel's axes, or over the outer ones, as a routine over this layout's.
    Routine routine(const kernel::Kernel& hook, kernel::AxisSet argument_axes) const;
    /// Where such a hook is live.
    LiveRegion live(const kernel::Kernel& hook) const;
    kernel::AxisSet outer_axes() const;

    Totals totals() const { return totals_; }
    const Grid& bands() const { return bands_; }
    /// The strips along one band.
    const Grid& along() const { return along_; }
    /// The rows and columns of a strip, as fold and scan loops see it.
    std::pair<std::int64_t, std::int64_t> matrix(const Box& box) const;

    /// Few, long bands are cut into parts for several threads. The cut, and so each sum, depends on the shape alone.
    std::int64_t parts() const { return parts_; }
    std::int64_t first_strip(std::int64_t part) const { return along_.count() * part / parts_; }
    std::int64_t bands_per_task() const;
    /// Room for one value for each row of a band.
    std::size_t totals_bytes() const;

private:
    kernel::Kernel arrange(const kernel::Kernel& hook) const;
    Grid grid(bool of_row) const;

    Totals totals_;
    int row_rank_;
    Shape extents_;
    Shape strip_;
    Grid bands_;
    Grid along_;
    std::int64_t parts_ = 1;
};

/// A strip that holds whole rows of a kernel with reductions, if they are short enough and lie along memory. One
/// routine then does all sweeps, and computes nothing twice.
std::optional<Shape> strip_of_whole_rows(const kernel::Kernel& kernel);

/// The loops of one reduction.
class Combiner {
public:
    Combiner(Op op, DType type, Totals totals);

    void reset(std::byte* totals, std::int64_t count) const;
    void fold(std::pair<std::int64_t, std::int64_t> matrix, const std::byte* terms, std::byte* totals) const {
        fold_(matrix.first, matrix.second, terms, totals);
    }
    void merge(std::byte* totals, const std::byte* others, std::int64_t count) const {
        merge_(count, totals, totals, others, nullptr);
    }

private:
    RowLoop fold_;
    MapLoop merge_;
    MoveLoop fill_;
    std::uint64_t identity_ = 0;
};

}  // namespace ferrule::cpu
