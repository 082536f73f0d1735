#include "backends/cpu/contraction/chain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/multiplier.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/contraction/tile_input.hpp"
#include "backends/cpu/executable.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

// A task takes some pixels through all layers. What lies between two layers stays in the thread's scratch memory.

namespace ferrule::cpu {
namespace {

using kernel::Contraction;

/// A task has about as many pixels as keep one layer's results within this, but enough to use each weight often.
constexpr std::int64_t wanted_floats = 6 * 1024;
constexpr std::int64_t least_pixels = 48;
/// Layers up to this wide wait for memory, so they gain more from a chain in f32 than from bf16 one by one.
constexpr std::int64_t narrow_channels = 128;

std::int64_t widest_layer(const kernel::Chain& chain) {
    return std::ranges::max(chain, {}, &Contraction::out_channels).out_channels;
}

/// One for each layer, all with the same pixels in a tile.
std::vector<Blocking> choose_blockings(const kernel::Chain& chain) {
    const auto evenly = [](std::int64_t extent, std::int64_t most) { return ceil_div(extent, ceil_div(extent, most)); };
    const std::int64_t pixels = std::max(wanted_floats / widest_layer(chain), least_pixels);
    const std::int64_t columns = evenly(chain[0].spatial[1].output, pixels);
    const std::int64_t rows = evenly(chain[0].spatial[0].output, pixels / columns);
    std::vector<Blocking> blockings;
    for (const Contraction& layer : chain) blockings.push_back(Blocking::with_all_channels(layer, rows, columns));
    return blockings;
}

std::int64_t packed_floats(const Contraction& layer, const Blocking& blocking) {
    return blocking.panels() * blocking.panel_width * layer.depth();
}

/// Packs one layer after another, each as [panel][term][channel], with zeros past its last channel.
kernel::Kernel packing_kernel(const kernel::Chain& chain, std::span<const Blocking> blockings) {
    Shape extents{1, 1};
    for (std::size_t i = 0; i < chain.size(); ++i)
        extents = {std::max(extents[0], chain[i].depth()),
                   std::max(extents[1], blockings[i].panels() * blockings[i].panel_width)};
    kernel::Builder builder(extents);
    const kernel::Index term = builder.axis(0);
    const kernel::Index channel = builder.axis(1);
    std::int64_t start = 0;
    for (std::size_t i = 0; i < chain.size(); ++i) {
        const Contraction& layer = chain[i];
        const std::int64_t width = blockings[i].panel_width;
        const kernel::Guard is_term = kernel::Guard::less(term, layer.depth());
        kernel::Coordinates at =
            kernel::unflatten(term, {layer.weights.extents.begin() + 1, layer.weights.extents.end()});
        at.insert(at.begin(), channel);
        builder.store(layer.packed_slot, f32,
                      (((channel / width * layer.depth()) + term) * width) + (channel % width) + start,
                      load_weight(builder, layer, at, is_term && kernel::Guard::less(channel, layer.out_channels)),
                      is_term && kernel::Guard::less(channel, blockings[i].panels() * width));
        start += packed_floats(layer, blockings[i]);
    }
    return std::move(builder).finish();
}

class ChainInCache final : public Executable {
public:
    ChainInCache(const kernel::Chain& chain, std::span<const Blocking> blockings)
        : blocking_(blockings[0]), packed_slot_(chain[0].packed_slot), input_(chain[0], blocking_, plan_) {
        std::int64_t row_stride = input_.row_stride();
        std::int64_t pixel_stride = input_.pixel_stride();
        std::int64_t start = 0;
        for (std::size_t i = 0; i < chain.size(); ++i) {
            layers_.push_back({chain[i].out_channels,
                               start,
                               {chain[i], blockings[i], row_stride, pixel_stride, plan_},
                               {chain[i], blockings[i].largest, plan_}});
            start += packed_floats(chain[i], blockings[i]);
            row_stride = layers_.back().output.row_stride();
            pixel_stride = layers_.back().output.pixel_stride();
        }
    }

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return blocking_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(parts(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            input_.start(thread);
            for (const Layer& layer : layers_) {
                layer.multiplier.start(thread);
                layer.output.start(thread);
            }
            while (const auto task = worker.next()) {
                const Tile tile = layers_.back().output.needed(thread, blocking_.tile(*task));
                if (!tile.is_empty()) pass_through(thread, tile);
            }
        });
    }

private:
    struct Layer {
        std::int64_t channels;
        std::int64_t first_weight;
        Multiplier multiplier;
        Output output;
    };

    void pass_through(const Thread& thread, const Tile& pixels) const {
        const float* input = input_.open(thread, pixels);
        for (const Layer& layer : layers_) {
            const Tile tile = pixels.with_channels(0, layer.channels);
            const Destination destination = layer.output.open(thread, tile);
            layer.multiplier.run(thread, tile, input, thread.floats(packed_slot_) + layer.first_weight, destination);
            layer.output.close(thread, tile);
            input = destination.values;
        }
    }

    ScratchPlan plan_;
    Blocking blocking_;
    int packed_slot_;
    TileInput input_;
    std::vector<Layer> layers_;
};

/// True if the weights stay in each thread's cache, and the tensors between the layers would not.
bool gains_from_cache(const kernel::Chain& chain, int threads) {
    double weights = 0;
    std::int64_t widest_link = 0;
    for (const Contraction& layer : chain) {
        weights += static_cast<double>(layer.depth() * layer.out_channels);
        if (&layer != &chain.back()) widest_link = std::max(widest_link, layer.out_channels);
    }
    const bool prefers_bf16 = chain[0].allow_bf16 && multiplies_bf16() && widest_layer(chain) > narrow_channels;
    return !prefers_bf16 && weights <= 0.75 * cache_floats &&
           static_cast<double>(chain[0].rows() * widest_link) > 2 * cache_floats * threads;
}

}  // namespace

std::vector<device::Candidate> propose_chain_in_cache(const kernel::Chain& chain, int threads) {
    const Contraction& first = chain[0];
    if (first.operand_type != f32 || first.spatial.size() > 2 || is_mostly_padding(first.spatial) ||
        !gains_from_cache(chain, threads)) {
        return {};
    }
    kernel::Chain planar;
    std::ranges::transform(chain, std::back_inserter(planar), as_planar);
    if (suits_winograd(planar[0])) return {};
    const std::vector<Blocking> blockings = choose_blockings(planar);
    double cycles = 0;
    for (const Blocking& blocking : blockings) cycles += blocking.cycles * static_cast<double>(blocking.tasks());
    const Tile& tile = blockings[0].largest;
    return {{fmt::format("chain {}x{}", tile.rows, tile.columns), cycles / cycles_per_second / threads,
             packing_kernel(planar, blockings),
             [planar, blockings] { return std::make_shared<ChainInCache>(planar, blockings); }}};
}

}  // namespace ferrule::cpu
