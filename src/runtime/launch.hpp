#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "compiler/target.hpp"
#include "device/plan.hpp"
#include "ferrule/graph.hpp"
#include "runtime/claims.hpp"
#include "runtime/recycler.hpp"

namespace ferrule::runtime {

/// Where one output of a call goes.
struct Output {
    /// A new tensor is put here unless this one has the output's shape.
    std::optional<Tensor> tensor;
    /// True if the user gave the tensor, so that it must fit.
    bool given = false;
};

/// Launches a plan on its bindings.
using Submit = std::function<void(std::span<const device::Binding>)>;

/// Throws InvalidArgument if the number or a type is wrong.
void check_inputs(std::span<const Port> ports, std::span<const Tensor> inputs);

/// Sets `layouts` to those for which a plan must be compiled, and allocates nothing if they were of the same ranks.
void describe_inputs(const DeviceState& device, std::span<const Tensor> inputs,
                     std::vector<compiler::InputLayout>& layouts);

/// Device memory that only grows.
struct Area {
    std::shared_ptr<device::Buffer> buffer;
    std::size_t bytes = 0;

    device::Binding at_least(device::Backend& backend, std::size_t wanted);
};

/// The temporary memory of one program. The device's queue keeps runs in order, so all plans of all its segments, and
/// all threads, can share it.
struct SharedArena {
    std::mutex submitting;
    Area area;
};

/// Binds tensors to the plans of one graph. Any thread may use it, and in a steady state it allocates only new outputs.
class Launcher {
public:
    /// It refers to the ports.
    Launcher(std::shared_ptr<DeviceState> device, std::span<const Port> inputs, std::span<const Port> outputs,
             std::shared_ptr<SharedArena> arena)
        : device_(std::move(device)),
          inputs_(inputs),
          outputs_(outputs),
          arena_(std::move(arena)),
          aligned_(inputs.size() + 1 + outputs.size()) {}

    const std::shared_ptr<SharedArena>& arena() const { return arena_; }

    /// Calls `submit` while no other thread submits work on the arena, and says when the work ends.
    /// A bounded plan's extents are the last of `inputs`.
    Event launch(const device::Plan& plan, std::span<const Shape> output_shapes, std::span<const Tensor> inputs,
                 std::span<Output> outputs, const Submit& submit);

    /// Throws InvalidArgument unless the tensor that the user gave for an output can take a result of this shape.
    void check_given(std::size_t index, const Shape& shape, std::span<const Tensor> inputs,
                     std::span<const Output> outputs) const;

private:
    struct Scratch {
        std::vector<Claims::Entry> claims;
        std::vector<device::Binding> tensors;
    };

    void place_outputs(std::span<const Shape> shapes, std::span<const Tensor> inputs, std::span<Output> outputs) const;
    void submit_bound(const device::Plan& plan, const Scratch& scratch, const Submit& submit);

    std::shared_ptr<DeviceState> device_;
    std::span<const Port> inputs_;
    std::span<const Port> outputs_;
    Recycler<Scratch> scratch_;

    /// Its mutex also guards what follows.
    std::shared_ptr<SharedArena> arena_;
    /// For each input and output, where a view that starts at an odd place is during the run.
    std::vector<Area> aligned_;
    std::vector<device::Binding> bindings_;
};

}  // namespace ferrule::runtime
