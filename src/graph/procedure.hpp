#pragma once

#include <string>
#include <vector>

#include "base/op.hpp"
#include "ferrule/shape.hpp"

namespace ferrule::ir {

/// The position of a statement in `Procedure::statements`, and so the name of its value.
using StatementId = int;
/// Statements that run in order. Their values last until the end of the block.
using Block = std::vector<StatementId>;

/// One step of a traced kernel. Coordinates are i64, and any may be out of range: a load then gives 0, and a store does
/// nothing.
struct Statement {
    enum class Kind : std::uint8_t {
        // Values that depend on nothing but their operands and the point.
        constant,  ///< `constant`
        extent,    ///< `Custom::extents[number]`
        position,  ///< the point's coordinate along axis `number`
        local,     ///< the same within its tile
        tile,      ///< the coordinate of its tile among the tiles
        counter,   ///< how often the body of the `repeat` or `fold` number `number` has run before
        map,       ///< `op` of the operands
        load,      ///< the element of the node's operand `number` at the operands
        fold,      ///< runs `body` `Custom::extents[number]` times, and combines the values of the operand with `op`
        // Values that depend on what ran before.
        read,       ///< the present value of variable `number`
        load_tile,  ///< the element of tile array `number` at the operands
        // Effects. A store's last operand is the value, and the others are coordinates.
        declare,     ///< a variable, which has this statement's number and starts as the operand
        assign,      ///< gives variable `number` the operand's value
        store,       ///< to written tensor `number`
        store_tile,  ///< to tile array `number`
        barrier,
        branch,  ///< runs `body` if the operand is true, else `rest`
        repeat,  ///< runs `body` `Custom::extents[number]` times
        loop,    ///< runs `body`, which computes the operand, and while that is true `rest` and `body` again
    };

    Kind kind = Kind::constant;
    DType type = i64;
    Op op = Op::cast;
    int number = 0;
    std::vector<StatementId> operands{};
    Literal constant{};
    Block body{};
    Block rest{};

    /// True for the first of the three sorts.
    bool is_pure() const { return kind <= Kind::fold; }
};

/// Memory that the points of a tile share. It starts as zeros.
struct TileMemory {
    DType type = f32;
    Shape shape;
};

/// What a `Custom` node does at each point of its space.
struct Procedure {
    std::vector<Statement> statements;
    Block main;
    /// The values of `main` that become the elements of the node's first results.
    std::vector<StatementId> returned;
    /// The last this many operands are what the node's last results hold before any store.
    int written = 0;
    /// True if the stores reach every element, so that those operands give only the type and shape.
    bool overwrites = false;
    /// True if its one result is the dense form of a sparse matrix, which a device's statistics count.
    bool makes_dense = false;
    /// Empty unless the space is cut into tiles. Every point of a tile runs, also one that is outside the space.
    Shape tile;
    std::vector<TileMemory> arrays;
};

/// Throws InvalidArgument if some points of a tile could reach a barrier that others do not.
void check_barriers(const Procedure& procedure);

}  // namespace ferrule::ir
