#pragma once

#include "compiler/tiling/dimensions.hpp"

namespace ferrule::compiler::tiling {

/// Nodes that run together: once on whole tensors, or once for each tile.
struct Phase {
    bool is_tiled = false;
    /// In the graph's order.
    std::vector<const ir::Node*> nodes{};
    /// What later phases read, and so is held whole in temporary memory.
    std::vector<ir::ValueId> kept{};
    /// The positions of the graph's outputs that it writes.
    std::vector<std::size_t> outputs{};
};

/// A graph in phases, such that within a tiled phase each node needs only a part of its operands along some dimensions.
/// A node that needs all of a tensor, or a sum over the tiles, starts a later phase.
class Division {
public:
    /// It refers to the graph.
    Division(const ir::Graph& graph, std::vector<Dimension> dimensions);

    const ir::Graph& graph() const { return graph_; }
    std::size_t rank() const { return dimensions_.size(); }
    const std::vector<Phase>& phases() const { return phases_; }

    /// Null if the value's node is not cut along that dimension.
    const Course* course(std::size_t dimension, ir::ValueId value) const;
    /// True for a sum to which each tile adds a part.
    bool is_total(ir::ValueId value) const { return is_total_[value]; }
    /// True if the reader takes the operand from a node of its own phase.
    bool is_local(const ir::Node& reader, ir::ValueId operand) const {
        return !available_[operand] && depths_[operand] == depths_[reader.results[0]];
    }
    /// True if a phase that needs the value from outside works it out again, which costs less than keeping it.
    bool is_repeatable(ir::ValueId value) const;
    /// The node that ends a tiled phase in the middle of the graph by looking at the largest tensor, or null.
    const ir::Node* obstacle() const;

private:
    bool is_cut(ir::ValueId value) const;
    bool can_share_phase(const ir::Node& reader, std::size_t operand) const;
    void find_depths();
    void fill_phases();

    const ir::Graph& graph_;
    std::vector<Dimension> dimensions_;
    std::vector<bool> available_;
    std::vector<bool> is_total_;
    /// By value: how many phases follow its own. That is odd for a tiled phase.
    std::vector<std::size_t> depths_;
    std::vector<Phase> phases_;
};

}  // namespace ferrule::compiler::tiling
