#pragma once

#include <vector>

#include "kernel/structured.hpp"

namespace ferrule::cpu {

/// One step for all points of a tile together. A mask is a variable that says which of them a part of the code is for.
struct Action {
    enum class Kind : std::uint8_t {
        run,     ///< block `number`
        repeat,  ///< `body` at each of `count` positions along axis `number`
        when,    ///< `body`, if mask `number` holds anywhere
        loop,    ///< `body`, and while mask `number` then holds anywhere, `rest` and `body` again
    };

    Kind kind = Kind::run;
    int number = 0;
    std::int64_t count = 0;
    std::vector<Action> body{};
    std::vector<Action> rest{};
};

/// A structured kernel in which the points of a tile go in step, so that barriers fall away and every hook is a plain
/// kernel over a strip. A kernel without tiles is given some.
///
/// The axes are the tiles along each axis, the extents of one, and then counters. Tile arrays and variables are buffers
/// of a thread's own, whose slots follow the kernel's. A variable has two, the one that is read and the one that is
/// written, which change places after each block that writes it.
struct MaskedKernel {
    explicit MaskedKernel(const kernel::Structured& kernel);

    struct Variable {
        /// A held type.
        DType type = f32;
        /// It is dense over these axes of the tile, and the same all along the others.
        kernel::AxisSet axes = 0;
    };

    struct Block {
        kernel::Kernel kernel;
        std::vector<int> targets;
    };

    int rank() const { return static_cast<int>(space.size()); }
    int first_variable_slot() const { return first_array_slot + static_cast<int>(arrays.size()); }
    /// The slot that is read. The next is written.
    int slot_of(int variable) const { return first_variable_slot() + (2 * variable); }

    /// A tile that overhangs it is cut short. It can do so only along the outermost axis that a tile extends along.
    Shape space;
    Shape tiles;
    Shape tile;
    int first_array_slot = 0;
    std::vector<kernel::TileArray> arrays;
    std::vector<Variable> variables;
    std::vector<Block> blocks;
    std::vector<Action> actions;
};

}  // namespace ferrule::cpu
