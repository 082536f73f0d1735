#pragma once

#include "ferrule/shape.hpp"
#include "graph/extent_tape.hpp"

namespace ferrule::ir {

/// What follows from the input shapes of one call of a bounded plan.
struct CallExtents {
    /// The contents of the plan's last input.
    std::vector<std::int32_t> entries;
    std::vector<Shape> output_shapes;
    std::vector<std::int64_t> registers;
};

/// The host's share of a bounded plan: it checks the input shapes of a call, and works out the integers that the
/// kernels read. Any number of threads may use it at once.
class ExtentTable {
public:
    explicit ExtentTable(std::vector<std::string> names) : tape_(std::move(names)) {}

    /// The number of entries, which is at least 1.
    std::size_t size() const { return entries_.size(); }
    /// Room for the results of the next two, with which they allocate nothing unless they throw.
    CallExtents prepare() const;
    /// False if the plan cannot run on inputs of these shapes.
    bool try_evaluate(std::span<const Shape> inputs, CallExtents& call) const;
    /// Throws InvalidArgument instead, naming the input or node.
    void evaluate(std::span<const Shape> inputs, CallExtents& call) const;

private:
    friend class Bounds;

    struct Input {
        std::string name;
        std::string declared;
        std::vector<Register> extents;
        Shape least;
        Shape most;
    };

    void make_room(CallExtents& call) const;
    /// Runs the tape, and gives the first input that does not fit, or null.
    const Input* bind(std::span<const Shape> inputs, CallExtents& call) const;
    const ExtentRule* find_broken_rule(const CallExtents& call) const;

    ExtentTape tape_;
    std::vector<Input> inputs_;
    std::vector<std::vector<Register>> outputs_;
    std::vector<ExtentRule> rules_;
    std::vector<Register> entries_;
};

}  // namespace ferrule::ir
