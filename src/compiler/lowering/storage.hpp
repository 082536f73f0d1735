#pragma once

#include <span>
#include <unordered_map>

#include "compiler/lowering/fusion.hpp"
#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Where and how a value is kept in memory.
struct Place {
    TensorId tensor = 0;
    DType type = f32;
    Shape strides;
    kernel::Index offset{};
    /// True if only the live elements are there, without gaps, whatever `strides` says.
    bool packed = false;
    /// Over the value's axes: the elements that are there. A tile leaves the others to its neighbours.
    kernel::Guard owned{};
};

/// Adds a tensor for each input and then each output of a graph, and gives their places.
std::vector<Place> place_ports(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                               Tensors& tensors);

/// Adds a tensor that is just large enough, and gives its place.
Place add_place(Tensors& tensors, TensorInfo tensor, DType type, const Shape& shape, Shape strides,
                std::int64_t offset = 0);

/// Gives a value a tensor when some kernel first needs it in memory. Precision is decided here, and nowhere else: it is
/// the type in which a value is stored, while kernels compute in its arithmetic type.
class Storage {
public:
    /// It refers to all of these, and adds to `tensors`. If the graph is a part of a larger one, `continued` has the
    /// positions of the outputs on which a later contraction depends.
    Storage(const ir::Graph& graph, const Fusion& fusion, const std::vector<Axes>& layouts, const Target& target,
            Tensors& tensors, std::span<const std::size_t> continued = {});

    /// Every input and output needs this first.
    void assign(ir::ValueId port, Place place) { places_[port] = std::move(place); }
    /// A new temporary that holds all of a tensor, of which an output is a tile.
    Place keep(ir::ValueId output, const Shape& whole, bool feeds_contraction);

    /// The place of an input, a constant or a member of a group.
    const Place& place(ir::ValueId value);
    /// True once `place` has been asked for the value, and for outputs.
    bool is_needed(ir::ValueId value) const { return places_.contains(value); }
    /// True if a value that is narrowed to f16 must stop at that type's largest number.
    bool saturates(ir::ValueId value) const { return masked_[value] && graph_.type(value).dtype == f32; }
    /// The type in which a contraction takes operands that the graph gives the type `stated`.
    DType operand_type(const ir::Node& contraction, DType stated) const;
    bool allows_tf32(const ir::Node& contraction) const;
    bool allows_bf16(const ir::Node& contraction, DType stated) const;

private:
    DType narrowed(DType stated) const;
    DType stored_type(ir::ValueId member, const Shape& shape, bool feeds_contraction) const;

    const ir::Graph& graph_;
    const Fusion& fusion_;
    const std::vector<Axes>& layouts_;
    const Target& target_;
    Tensors& tensors_;
    std::vector<bool> before_contraction_;
    std::vector<bool> sums_of_products_;
    std::vector<bool> kept_in_f32_;
    std::vector<bool> masked_;
    std::unordered_map<ir::ValueId, Place> places_;
};

}  // namespace ferrule::compiler
