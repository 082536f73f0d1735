#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ferrule/graph.hpp"

namespace ferrule::onnx {

/// A sequence exists only during the import, as a list of values, so its length must be known then.
using Sequence = std::vector<Value>;

/// What a name in a model stands for. An optional is its content, or nothing, like an operand that is left out.
using Item = std::variant<std::monostate, Value, Sequence>;
using Items = std::vector<Item>;

/// Throws InvalidArgument, naming `role`, unless the item is a tensor.
const Value& as_tensor(const Item& item, std::string_view role);
std::vector<Value> as_tensors(const Items& items, std::string_view role);

/// Thrown where a node cannot be imported from what is known so far. It is no `Error`, so that it passes all that adds
/// context to one, up to the main graph, which defers the node and all after it. See defer.hpp.
class Undecided : public std::exception {
public:
    /// `needed` are the values whose elements would help. With none, numbers for named extents would.
    Undecided(std::string reason, std::vector<Value> needed) : reason_(std::move(reason)), needed_(std::move(needed)) {}

    const char* what() const noexcept override { return reason_.c_str(); }
    const std::vector<Value>& needed() const { return needed_; }

private:
    std::string reason_;
    std::vector<Value> needed_;
};

}  // namespace ferrule::onnx
