#pragma once

#include <ferrule/ferrule.hpp>

/// Each tile copies a square of either factor into its own memory, where all its points then read it.
/// A load past an edge gives 0, so no extent has to be a multiple of the tile's.
inline ferrule::Value tiled_product(const ferrule::Value& a, const ferrule::Value& b) {
    namespace fr = ferrule;
    constexpr int side = 16;
    return fr::parallel_for_each({a.extent(0), b.extent(1)}, fr::Tile{side, side}, [&](const fr::TiledIndex& t) {
        const fr::TileArray left(fr::f32, {side, side});
        const fr::TileArray right(fr::f32, {side, side});
        fr::Variable total = 0.0f;
        fr::loop_over((a.extent(1) + side - 1) / side, [&](const fr::Scalar& step) {
            left[t.local] = a[{t.global[0], (step * side) + t.local[1]}];
            right[t.local] = b[{(step * side) + t.local[0], t.global[1]}];
            fr::barrier();
            total +=
                fr::sum_over(side, [&](const fr::Scalar& k) { return left[{t.local[0], k}] * right[{k, t.local[1]}]; });
            fr::barrier();
        });
        return total;
    });
}
