#include "backends/cpu/contraction/blocking.hpp"

#include <algorithm>

#include "backends/cpu/contraction/planar.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

constexpr std::int64_t max_squares = 256;
constexpr double task_cycles = 400;

/// The sizes, up to `limit`, that cut an extent into nearly equal pieces.
std::vector<std::int64_t> even_sizes(std::int64_t extent, std::int64_t limit) {
    std::vector<std::int64_t> sizes;
    for (std::int64_t size = 1; size <= std::min(extent, limit); ++size) {
        if (ceil_div(extent, ceil_div(extent, size)) == size) sizes.push_back(size);
    }
    return sizes;
}

/// A term takes a cycle for every two multiply-adds or loads, and no less than one multiply-add's latency.
double panel_cycles(std::int64_t pixels, int vectors, std::int64_t terms) {
    const auto blocks = static_cast<double>(ceil_div(pixels, pixels_at_once(vectors)));
    const auto sums = static_cast<double>(pixels * vectors);
    const double loads = static_cast<double>(pixels) + (blocks * (vectors + 1));
    return (static_cast<double>(terms) * std::max({sums / 2, loads / 2, 4.5 * blocks})) + sums + (12 * blocks) + 20;
}

}  // namespace

Blocking::Blocking(const kernel::Contraction& problem, int vectors, DType factors)
    : images(problem.batch),
      groups(separate_groups(problem)),
      whole{.rows = problem.spatial[0].output,
            .columns = problem.spatial[1].output,
            .channels = problem.output.extents.back() / groups},
      panel_vectors(vectors),
      panel_width(std::int64_t{vectors} * vector_lanes()),
      factor_type(factors) {}

Blocking Blocking::with_all_channels(const kernel::Contraction& problem, std::int64_t rows, std::int64_t columns) {
    Blocking best;
    for (int vectors = widest_panel(); vectors >= 1; --vectors) {
        Blocking trial(problem, vectors);
        trial.largest = {.rows = rows, .columns = columns, .channels = problem.out_channels};
        trial.cycles = trial.product_cycles(rows * columns, problem.out_channels, problem.depth());
        if (trial.cycles < best.cycles) best = trial;
    }
    return best;
}

std::int64_t Blocking::panels() const {
    return ceil_div(whole.channels, panel_width);
}

std::int64_t Blocking::tasks() const {
    return images * groups * ceil_div(whole.rows, largest.rows) * ceil_div(whole.columns, largest.columns) *
           ceil_div(whole.channels, largest.channels);
}

Tile Blocking::tile(std::int64_t task) const {
    const auto next = [&task](std::int64_t extent, std::int64_t size) {
        const std::int64_t count = ceil_div(extent, size);
        const std::int64_t start = std::exchange(task, task / count) % count * size;
        return std::pair(start, std::min(size, extent - start));
    };
    const auto [channel, channels] = next(whole.channels, largest.channels);
    const auto [column, columns] = next(whole.columns, largest.columns);
    const auto [row, rows] = next(whole.rows, largest.rows);
    return {task / groups, row, column, (task % groups * whole.channels) + channel, rows, columns, channels};
}

double Blocking::product_cycles(std::int64_t pixels, std::int64_t channels, std::int64_t terms) const {
    const std::int64_t full = channels / panel_width;
    const auto rest = static_cast<int>(ceil_div(channels % panel_width * panel_vectors, panel_width));
    return (static_cast<double>(full) * panel_cycles(pixels, panel_vectors, terms)) +
           (rest > 0 ? panel_cycles(pixels, rest, terms) : 0);
}

void Blocking::choose(int threads, std::int64_t side, const std::function<double(const Tile&)>& cost) {
    Blocking trial = *this;
    const std::vector<std::int64_t> widths = even_sizes(ceil_div(whole.columns, side), max_squares);
    for (const std::int64_t count : even_sizes(panels(), 64)) {
        for (const std::int64_t rows : even_sizes(ceil_div(whole.rows, side), 16)) {
            for (const std::int64_t columns : widths) {
                if (rows * columns > max_squares) break;
                trial.largest = {.rows = rows * side,
                                 .columns = columns * side,
                                 .channels = std::min(count * panel_width, whole.channels)};
                // Threads never run quite in step, so the last task is partly waited for.
                const double rounds = static_cast<double>(ceil_div(trial.tasks(), threads)) + (threads > 1 ? 0.1 : 0);
                trial.cycles = rounds * (cost(trial.largest) + task_cycles);
                if (trial.cycles < cycles) *this = trial;
            }
        }
    }
}

PanelLoops::PanelLoops(const Blocking& blocking) : width_(blocking.panel_width) {
    for (int vectors = 1; vectors <= blocking.panel_vectors; ++vectors)
        loops_.push_back(product_loop(vectors, blocking.factor_type));
}

}  // namespace ferrule::cpu
