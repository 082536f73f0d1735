#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ferrule/graph.hpp"
#include "graph/graph.hpp"
#include "onnx/symbol.hpp"

namespace ferrule::onnx {

/// ONNX computes shapes, axes and scales as tensors. This works out such a tensor on the host when an operator needs
/// it, from the primitives that it was lowered onto, so no operator has a second implementation for shape arithmetic.
class HostValues {
public:
    /// Adds the shape of `x` to its graph, and notes that no element of it is negative.
    Value shape_of(const Value& x);

    /// The elements of a value that depends only on constants and fixed extents.
    std::optional<HostArray> array(const Value& value);
    /// The elements of an integer value that may also depend on named extents.
    std::optional<Extents> extents(const Value& value);
    /// True if the elements depend on named extents, and on nothing else.
    bool is_symbolic(const Value& value) { return find(value).symbols.has_value(); }

    /// Like `extents`, but gives names to the elements that only a run can tell. Nothing if their number is open.
    std::optional<Extents> measure(const Value& value);
    /// The values that have got names so far.
    const std::vector<Value>& measured() const { return measured_; }
    /// For each element of a value that has extents, whether it comes from the data, and so may have any sign.
    std::vector<bool> unchecked(const Value& value);

private:
    /// One of the two, or neither if only a run can tell.
    struct Known {
        std::optional<HostArray> array{};
        std::optional<Symbols> symbols{};
    };

    static Known from_symbols(Symbols symbols, const ir::Type& type);
    const Known& find(const Value& value);
    Known work_out(const ir::Graph& graph, ir::ValueId id) const;

    std::map<ir::ValueId, Known> known_;
    std::vector<Value> measured_;
};

}  // namespace ferrule::onnx
