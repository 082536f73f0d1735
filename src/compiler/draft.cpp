#include "compiler/draft.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "compiler/constant_work.hpp"
#include "compiler/formulas/decompose.hpp"
#include "compiler/lowering/attention.hpp"
#include "compiler/lowering/chains.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/lowering/layout.hpp"
#include "compiler/lowering/live.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"
#include "compiler/tiling/phase_graph.hpp"
#include "graph/bounds.hpp"

namespace ferrule::compiler {
namespace {

/// Gives the place of one output, by its position, of the graph as it is lowered.
using OutputPlacer = std::function<Place(const ir::Graph& graph, Storage& storage, std::size_t output)>;

void add_tasks(Schedule& schedule, ir::Graph graph, std::span<const Place> inputs, const OutputPlacer& place_output,
               const Target& target, std::span<const std::size_t> continued = {}) {
    graph = decompose(graph);
    for (const auto pass : {simplify, share_duplicates, fold_scales, fold_constants, isolate_outputs})
        graph = pass(graph);

    std::vector<InputLayout> given;
    for (const Place& input : inputs) given.push_back({graph.shape(graph.inputs()[given.size()].value), input.strides});
    const std::vector<Axes> layouts = choose_layouts(graph, given);
    const Fusion fusion = fuse(graph, layouts);
    Storage storage(graph, fusion, layouts, target, schedule.tensors, continued);
    for (std::size_t i = 0; i < inputs.size(); ++i) storage.assign(graph.inputs()[i].value, inputs[i]);
    for (std::size_t i = 0; i < graph.outputs().size(); ++i)
        storage.assign(graph.outputs()[i].value, place_output(graph, storage, i));
    std::vector<Task> tasks = lower(graph, fusion, storage);
    for (const auto join : {join_chains, join_attention}) tasks = join(std::move(tasks), schedule.tensors, target);
    std::ranges::move(tasks, std::back_inserter(schedule.tasks));
}

/// Starts a schedule, and gives the places of the inputs and outputs.
std::vector<Place> add_ports(Schedule& schedule, const ir::Graph& graph, std::span<const InputLayout> inputs,
                             const Target& target) {
    for (const ir::NamedValue& output : graph.outputs()) schedule.output_shapes.push_back(graph.shape(output.value));
    schedule.port_count = inputs.size() + graph.outputs().size();
    return place_ports(graph, inputs, target, schedule.tensors);
}

/// The part of a whole tensor's place that one tile stores.
Place tile_of(Place place, const ir::Graph& graph, ir::ValueId tile, std::span<const tiling::Placement> placements) {
    for (const auto& [axis, start, begin, end] : placements) {
        const kernel::Index position = kernel::Index::axis(axis, graph.shape(tile)[axis]);
        place.offset = place.offset + (index_of(graph, start) * place.strides[axis]);
        place.owned = place.owned && kernel::Guard::less(index_of(graph, begin) - 1, position) &&
                      kernel::Guard::less(position, index_of(graph, end));
    }
    return place;
}

/// The extents of all tiles, a row for each.
TensorInfo make_table(ir::Bounds& bounds, std::size_t tiles) {
    const std::size_t row = round_up(bounds.table()->size(), device::alignment / sizeof(std::int32_t));
    std::vector<std::int32_t> entries(tiles * row);
    for (std::size_t tile = 0; tile < tiles; ++tile) std::ranges::copy(bounds.entries_in(tile), &entries[tile * row]);
    const HostArray contents = HostArray::copy_of(entries, {std::ssize(entries)});
    // Being compact keeps what is computed from it from passing for a constant.
    return {
        .role = TensorInfo::Role::constant, .bytes = contents.bytes().size(), .contents = contents, .compact = true};
}

class TiledDraft {
public:
    TiledDraft(const ir::Graph& whole, std::span<const InputLayout> inputs, const Target& target)
        : whole_(whole),
          target_(target),
          demands_(find_demands(whole, find_constants(whole))),
          before_contraction_(find_values_before_contractions(whole)),
          ports_(add_ports(schedule_, whole, inputs, target)) {
        for (std::size_t i = 0; i < inputs.size(); ++i) places_[whole.inputs()[i].value] = ports_[i];
    }

    void add(const tiling::PhaseGraph& phase) {
        Repetition repetition{.first_task = schedule_.tasks.size(), .count = static_cast<std::size_t>(phase.tiles)};
        std::vector<Place> inputs;
        for (const auto& [value, is_running_total] : phase.inputs) {
            inputs.push_back(is_running_total ? add_total(value) : places_.at(value));
            if (!is_running_total) continue;
            places_[value] = add_total(value);
            repetition.alternating.emplace_back(inputs.back().tensor, places_[value].tensor);
        }
        if (phase.tiles > 1) {
            inputs.push_back(add_place(schedule_.tensors, {.role = TensorInfo::Role::input}, i32, {1}, {1}));
            repetition.table = inputs.back().tensor;
        }
        const auto place_output = [&](const ir::Graph& graph, Storage& storage, std::size_t i) {
            const auto& [value, port, placements] = phase.outputs[i];
            const ir::ValueId tile = graph.outputs()[i].value;
            if (!port && !places_.contains(value))
                places_[value] = storage.keep(tile, whole_.shape(value), demands_[value].contractions > 0);
            return tile_of(port ? ports_[whole_.inputs().size() + *port] : places_[value], graph, tile, placements);
        };
        add_tasks(schedule_, phase.graph, inputs, place_output, target_, continued_outputs(phase));
        if (phase.tiles == 1) return;
        schedule_.tensors[repetition.table] = make_table(*phase.graph.bounds(), repetition.count);
        repetition.end_task = schedule_.tasks.size();
        schedule_.repetitions.push_back(std::move(repetition));
    }

    Schedule finish() && { return std::move(schedule_); }

private:
    std::vector<std::size_t> continued_outputs(const tiling::PhaseGraph& phase) const {
        std::vector<std::size_t> positions;
        for (std::size_t i = 0; i < phase.outputs.size(); ++i) {
            if (before_contraction_[phase.outputs[i].value]) positions.push_back(i);
        }
        return positions;
    }

    /// Halves are summed in f32, here as anywhere.
    Place add_total(ir::ValueId value) {
        const DType type = whole_.type(value).dtype;
        const Shape shape = whole_.shape(value);
        return add_place(schedule_.tensors, {}, is_half(type) ? f32 : type, shape, dense_strides(shape));
    }

    const ir::Graph& whole_;
    const Target& target_;
    Schedule schedule_;
    std::vector<Demand> demands_;
    std::vector<bool> before_contraction_;
    std::vector<Place> ports_;
    /// Of the whole graph's inputs, and of the values that are kept.
    std::map<ir::ValueId, Place> places_;
};

}  // namespace

Schedule draft_whole(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target) {
    Schedule schedule;
    const std::vector<Place> ports = add_ports(schedule, graph, inputs, target);
    const auto place_output = [&](const ir::Graph& /*graph*/, Storage& /*storage*/, std::size_t i) {
        return ports[inputs.size() + i];
    };
    add_tasks(schedule, graph, std::span(ports).first(inputs.size()), place_output, target);
    // Only now is it known how many extents the kernels read.
    if (graph.bounds()) schedule.tensors[inputs.size() - 1].bytes = graph.bounds()->table()->size() * size_of(i32);
    require_modest_constants(schedule);
    return schedule;
}

Schedule draft_tiled(const tiling::Division& division, const Shape& counts, std::span<const InputLayout> inputs,
                     const Target& target) {
    TiledDraft draft(division.graph(), inputs, target);
    for (const tiling::Phase& phase : division.phases()) draft.add(make_phase_graph(division, phase, counts));
    return std::move(draft).finish();
}

}  // namespace ferrule::compiler
