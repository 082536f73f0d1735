#include "backends/cpu/contraction/output.hpp"

#include <cmath>

#include "backends/cpu/contraction/planar.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

using Kind = kernel::Instruction::Kind;

/// If the hook stores `x < 0 ? x * slope : x`, makes it store `x` and gives the slope.
std::optional<kernel::Id> peel_leak(kernel::Kernel& hook) {
    kernel::Id& stored = hook.stores[0].value;
    if (!hook.code[stored].is_map(Op::select)) return std::nullopt;
    const auto [test, scaled, x] = hook.code[stored].operand_ids;
    if (!hook.code[test].is_map(Op::less) || !hook.code[scaled].is_map(Op::mul)) return std::nullopt;
    const auto& compared = hook.code[test].operand_ids;
    const auto& factors = hook.code[scaled].operand_ids;
    const kernel::Instruction& bound = hook.code[compared[1]];
    if (compared[0] != x || bound.kind != Kind::constant || bound.constant.real() != 0) return std::nullopt;
    if (factors[0] != x && factors[1] != x) return std::nullopt;
    stored = x;
    return factors[factors[0] == x ? 1 : 0];
}

/// False if the slope is neither a constant nor an f32 for each channel or for all.
bool match_slope(kernel::Kernel hook, kernel::Id slope, FusedStore& fused) {
    if (hook.code[slope].kind == Kind::constant) {
        fused.slope = static_cast<float>(hook.code[slope].constant.real());
        return true;
    }
    hook.results = {slope};
    fused.slopes = kernel::match_view(hook);
    return fused.slopes && fused.slopes->type == f32 &&
           (fused.slopes->strides == Shape{0, 0, 0, 1} || fused.slopes->strides == Shape{0, 0, 0, 0});
}

/// What the hook's only store writes, if vector loops can write there themselves.
std::optional<kernel::View> match_destination(const kernel::Contraction& problem) {
    const kernel::Kernel& hook = problem.output;
    const std::int64_t side_by_side = hook.extents.back() / separate_groups(problem);
    if (side_by_side % vector_lanes() != 0 || hook.stores.size() != 1) return std::nullopt;
    const std::optional<kernel::View> view = kernel::match_view(hook.stores[0], hook.rank());
    return view && view->type == f32 && view->strides.back() == 1 ? view : std::nullopt;
}

/// A hook that gives a result, as one that stores it in the thread's copy of the tile.
kernel::Kernel storing_in_tile(const kernel::Kernel& hook, std::int64_t row_stride, std::int64_t pixel_stride) {
    kernel::Builder builder(hook.extents);
    builder.store(tile_slot, f32, kernel::offset_of(builder.axes(), {0, row_stride, pixel_stride, 1}),
                  builder.splice(hook, builder.axes())[0]);
    return std::move(builder).finish();
}

std::optional<FusedStore> match_in_registers(kernel::Kernel hook) {
    FusedStore fused;
    if (const auto slope = peel_leak(hook); slope && !match_slope(hook, *slope, fused)) return std::nullopt;
    const std::optional<kernel::Epilogue> epilogue = kernel::match_epilogue(hook);
    if (!epilogue) return std::nullopt;
    const auto& [destination, bias, residual, lowest, highest] = fused.epilogue = *epilogue;
    const bool fits = (!bias || bias->type == f32) &&
                      (!residual || (residual->type == f32 && residual->strides == destination.strides)) &&
                      !std::isnan(lowest.value_or(0)) && !std::isnan(highest.value_or(0));
    return fits ? std::optional(fused) : std::nullopt;
}

}  // namespace

double store_cycles(const kernel::Contraction& problem) {
    const bool is_fused = match_destination(problem) && match_in_registers(problem.output);
    return is_fused ? 1.0 / vector_lanes() : cycles_per_element(problem.output, separate_groups(problem));
}

Output::Output(const kernel::Contraction& problem, const Tile& largest, ScratchPlan& plan)
    : live_(problem.output, largest),
      in_place_(match_destination(problem)),
      pixel_stride_(in_place_ ? in_place_->strides[2] : round_up(largest.channels, vector_lanes())),
      row_stride_(in_place_ ? in_place_->strides[1] : largest.columns * pixel_stride_) {
    const bool stores = problem.output.results.empty();
    const kernel::Kernel hook = stores ? problem.output : storing_in_tile(problem.output, row_stride_, pixel_stride_);
    if (in_place_ || !stores) fused_ = match_in_registers(hook);
    if (!in_place_) sums_ = {plan, static_cast<std::size_t>(largest.rows * row_stride_)};
    if (!fused_) hook_.emplace(hook, separate_groups(problem), TileLayout{largest, row_stride_, pixel_stride_}, plan);
}

void Output::start(const Thread& thread) const {
    if (hook_) hook_->start(thread);
}

void Output::foresee(const Thread& thread, const Tile& tile, Prefetcher& prefetcher) const {
    if (!fused_) return;
    prefetcher.add(thread, fused_->epilogue.destination, tile);
    if (fused_->epilogue.residual) prefetcher.add(thread, *fused_->epilogue.residual, tile);
}

Destination Output::open(const Thread& thread, const Tile& tile) const {
    Destination to{sums_of(thread, tile), row_stride_, pixel_stride_};
    if (!fused_) return to;
    const auto address = [&](const kernel::View& view) { return thread.floats(view.slot) + tile.offset_in(view); };
    const kernel::Epilogue& epilogue = fused_->epilogue;
    if (epilogue.bias) to.bias = address(*epilogue.bias);
    if (epilogue.residual) to.residual = address(*epilogue.residual);
    to.clamps = epilogue.is_clamped();
    to.lowest = static_cast<float>(epilogue.lowest.value_or(-HUGE_VAL));
    to.highest = static_cast<float>(epilogue.highest.value_or(HUGE_VAL));
    to.leaks = fused_->slope || fused_->slopes;
    if (fused_->slopes && fused_->slopes->strides.back() == 1) to.slopes = address(*fused_->slopes);
    to.slope = fused_->slopes ? *address(*fused_->slopes) : fused_->slope.value_or(1);
    return to;
}

void Output::close(const Thread& thread, const Tile& tile) const {
    if (hook_) hook_->run(thread, tile, sums_of(thread, tile));
}

float* Output::sums_of(const Thread& thread, const Tile& tile) const {
    return in_place_ ? thread.floats(in_place_->slot) + tile.offset_in(*in_place_) : sums_.in(thread.scratch);
}

}  // namespace ferrule::cpu
