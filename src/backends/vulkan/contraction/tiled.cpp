#include <fmt/core.h>

#include "backends/gpu/hooks.hpp"
#include "backends/vulkan/contraction/design.hpp"
#include "backends/vulkan/contraction/template_text.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "embedded/tiled.glsl.hpp"

namespace ferrule::vulkan {
namespace {

using kernel::Contraction;

/// The parameters of shaders/tiled.glsl.
struct PlainTiling {
    std::int64_t threads_down;
    std::int64_t threads_across;
    std::int64_t rows_each;
    std::int64_t runs_each;
    std::int64_t chunk_runs;
};

class Tiled {
public:
    Tiled(Problem problem, std::int64_t depth_runs, const PlainTiling& tiling)
        : problem_(std::move(problem)),
          tiling_(tiling),
          type_(arithmetic_type(problem_->operand_type)),
          rows_(tiling.threads_down * tiling.rows_each),
          columns_(tiling.threads_across * tiling.runs_each * real_lanes),
          row_tiles_(ceil_div(problem_->rows(), rows_)),
          column_tiles_(ceil_div(problem_->out_channels, columns_)),
          chunks_(ceil_div(depth_runs, tiling.chunk_runs)) {}

    Design design() const {
        return {fmt::format("tiled {}x{}", rows_, columns_),
                fmt::format("x{}, {}x{} a thread", chunk_depth(), tiling_.rows_each, tiling_.runs_each * real_lanes),
                load(),
                element_count(packed_extents()),
                [*this] { return packing(); },
                [*this] { return source(); }};
    }

private:
    std::int64_t chunk_depth() const { return tiling_.chunk_runs * real_lanes; }
    Shape packed_extents() const {
        return {problem_->groups, column_tiles_, chunks_ * tiling_.chunk_runs, real_lanes, columns_};
    }

    Load load() const {
        const auto bytes = static_cast<std::int64_t>(size_of(type_));
        const std::int64_t threads = tiling_.threads_down * tiling_.threads_across;
        const std::int64_t sums = tiling_.rows_each * tiling_.runs_each * real_lanes;
        const std::int64_t operands = tiling_.rows_each + (tiling_.runs_each * real_lanes);
        const std::int64_t staged = (rows_ + columns_) * chunk_depth();
        const auto depth = static_cast<double>(chunks_ * chunk_depth());
        const auto words = static_cast<double>(bytes) / 4;
        return {
            .groups = problem_->groups * row_tiles_ * column_tiles_,
            .threads = static_cast<int>(threads),
            .registers = 32 + ((sums + (5 * tiling_.runs_each * real_lanes) + ceil_div(staged, threads)) * bytes / 4),
            .shared_bytes = static_cast<std::size_t>((staged + (rows_ * real_lanes)) * bytes),
            .arithmetic_cycles = depth * words * static_cast<double>((rows_ * columns_) + (8 * rows_)) / 110,
            .shared_cycles = depth * words * static_cast<double>((threads * operands) + (2 * (rows_ + columns_))) / 64,
            .fetched_bytes = static_cast<double>(chunks_ * staged * bytes),
            .latency_cycles = (fetch_cycles * static_cast<double>(chunks_ + 1)) +
                              (depth * words * static_cast<double>(sums + operands))};
    }

    kernel::Kernel packing() const {
        kernel::Builder builder(packed_extents());
        const kernel::Coordinates at = builder.axes();
        builder.store(
            problem_->packed_slot, type_, kernel::flatten(at, packed_extents()),
            gpu::load_row_weight(builder, *problem_, at[0], (at[1] * columns_) + at[4], at[2], real_lanes, at[3]));
        return std::move(builder).finish();
    }

    Source source() const {
        TemplateText text(type_);
        text.define({{"THREADS_DOWN", tiling_.threads_down},
                     {"THREADS_ACROSS", tiling_.threads_across},
                     {"ROWS_EACH", tiling_.rows_each},
                     {"RUNS_EACH", tiling_.runs_each},
                     {"CHUNK_RUNS", tiling_.chunk_runs},
                     {"CHUNKS", chunks_},
                     {"ROW_TILES", row_tiles_},
                     {"COLUMN_TILES", column_tiles_},
                     {"ROWS", problem_->rows()},
                     {"OUTPUT_RUNS", ceil_div(problem_->out_channels, real_lanes)}});
        text.add_input({{gpu::row_input(*problem_, real_lanes, row_tiles_ * rows_, chunks_ * tiling_.chunk_runs)}});
        text.add_weights(problem_->packed_slot, element_count(packed_extents()));
        text.add_output(gpu::row_output(*problem_, real_lanes), {1, rows_, columns_ / real_lanes});
        return std::move(text).finish(embedded::tiled_glsl);
    }

    Problem problem_;
    PlainTiling tiling_;
    DType type_;
    std::int64_t rows_;
    std::int64_t columns_;
    std::int64_t row_tiles_;
    std::int64_t column_tiles_;
    std::int64_t chunks_;
};

}  // namespace

std::vector<Design> design_tiled(const Problem& problem) {
    if (!is_float(problem->operand_type)) return {};
    const std::int64_t depth_runs = element_count(problem->window_extents()) * gpu::count_runs(*problem, real_lanes);
    std::vector<Design> designs;
    for (const int threads : {64, 128, 256}) {
        for (const int across : {1, 2, 4, 8, 16}) {
            for (const auto& [rows, runs] : {std::pair{1, 1}, {2, 1}, {4, 1}, {8, 1}, {4, 2}, {8, 2}}) {
                for (const int chunk_runs : {2, 4, 8, 16}) {
                    const PlainTiling tiling{threads / across, across, rows, runs, chunk_runs};
                    designs.push_back(Tiled(problem, depth_runs, tiling).design());
                }
            }
        }
    }
    return designs;
}

}  // namespace ferrule::vulkan
