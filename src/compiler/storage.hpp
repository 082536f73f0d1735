#pragma once

#include <span>
#include <unordered_map>

#include "compiler/fusion.hpp"
#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Where and how a value is kept in memory.
struct Place {
    TensorId tensor = 0;
    DType type = f32;
    Shape strides;
    std::int64_t offset = 0;
    /// True if only the live elements are there, without gaps, whatever `strides` says.
    bool packed = false;
};

/// Gives a value a tensor when some kernel first needs it in memory. Precision is decided here, and nowhere else: it is
/// the type in which a value is stored, while kernels compute in its arithmetic type.
class Storage {
public:
    Storage(const ir::Graph& graph, const Fusion& fusion, const std::vector<Axes>& layouts,
            std::span<const InputLayout> inputs, const Target& target);

    /// The place of an input, a constant or a member of a group.
    const Place& place(ir::ValueId value);
    /// True once `place` has been asked for the value, and for outputs.
    bool is_needed(ir::ValueId value) const { return places_.contains(value); }
    /// The type in which a contraction takes operands that the graph gives the type `stated`.
    DType operand_type(DType stated) const;
    bool allows_tf32() const { return target_.options.precision == Precision::tf32; }

    const Tensors& tensors() const { return tensors_; }

private:
    const Place& add(ir::ValueId value, TensorInfo tensor, DType type, Shape strides, std::int64_t offset = 0);

    const ir::Graph& graph_;
    const Fusion& fusion_;
    const std::vector<Axes>& layouts_;
    const Target& target_;
    std::vector<bool> sums_of_products_;
    std::unordered_map<ir::ValueId, Place> places_;
    Tensors tensors_;
};

}  // namespace ferrule::compiler
