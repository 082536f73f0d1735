#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/dtype.hpp"
#include "ferrule/extent.hpp"

namespace ferrule {

class Graph;
class Index;
class Scalar;
class Tensor;

namespace detail {
struct GraphState;
struct GraphAccess;
}  // namespace detail

/// The name, element type and shape of one input or output.
struct Port {
    std::string name;
    DType dtype = f32;
    Extents shape;
};

/// A tensor that a graph will compute. Operators on values add nodes to their graph and compute nothing yet.
/// A value keeps its graph alive.
class FERRULE_API Value {
public:
    DType dtype() const;
    Extents shape() const;
    int rank() const;
    /// The extent of one axis. A negative axis counts from the end.
    Extent extent(int axis) const;
    /// The graph that this value belongs to.
    Graph graph() const;
    /// In a kernel's lambda, the element at one coordinate for each axis, or 0 if one is out of range. See kernel.hpp.
    Scalar operator[](const Index& index) const;

private:
    friend struct detail::GraphAccess;
    Value(std::shared_ptr<detail::GraphState> graph, std::uint32_t id) : graph_(std::move(graph)), id_(id) {}

    std::shared_ptr<detail::GraphState> graph_;
    std::uint32_t id_;
};

/// A computation under construction. It is a shared handle, and one thread at a time may add to it.
/// Every call checks its shapes and types at once, as far as they are known, and throws InvalidArgument.
/// None compiles, and none blocks unless it says so.
class FERRULE_API Graph {
public:
    Graph();

    /// Adds an input. Each extent is a number or a name; inputs that share a name must agree on it in every call.
    Value input(std::string name, DType dtype, Extents shape);
    /// Adds a constant that holds a copy of the tensor's present contents. May block.
    Value constant(const Tensor& tensor);
    /// Makes a value the graph's next output.
    void output(std::string name, const Value& value);

    /// Adds state: a value that a `State` keeps on the device from call to call, and that starts as a copy of
    /// `initial`. May block.
    Value state(std::string name, const Tensor& initial);
    /// Makes `next`, of the same type and shape, the value that `state` has in the next call.
    void update(const Value& state, const Value& next);
    /// Adds state that no call updates: a weight or setting that `State::set` changes without a compile. May block.
    Value parameter(std::string name, const Tensor& initial);
    /// Turns an input and an output into state, which has the input's name and starts as zeros. Its shape must be
    /// fixed.
    void carry(std::string_view input, std::string_view output);
    /// The same, starting as a copy of `initial`. The shape may be open, and may change from call to call. May block.
    void carry(std::string_view input, std::string_view output, const Tensor& initial);

    /// What a call takes and gives, which leaves out state.
    std::vector<Port> inputs() const;
    std::vector<Port> outputs() const;
    /// State and parameters.
    std::vector<Port> states() const;

private:
    friend struct detail::GraphAccess;
    explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

    std::shared_ptr<detail::GraphState> state_;
};

/// The graph's nodes as text, one a line.
FERRULE_API std::string to_string(const Graph& graph);

}  // namespace ferrule
