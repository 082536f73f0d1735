#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// One step of a structured kernel.
struct Statement {
    enum class Kind : std::uint8_t {
        compute,  ///< calls `hook`, and then gives its results to the variables `targets`
        barrier,  ///< every point of a tile reaches it equally often
        branch,   ///< runs `body` if variable `condition` is true, else `rest`
        repeat,   ///< runs `body` `count` times, which is at least once
        loop,     ///< runs `body`, and while variable `condition` is then true, `rest` and `body` again
    };

    Kind kind = Kind::compute;
    /// Its axes are the kernel's, and then the counter of each `repeat` around it. Its argument `n` is variable `n`.
    /// It does not both load from and store to one slot, but several points may store to one element.
    Kernel hook{};
    std::vector<int> targets{};
    int condition = 0;
    std::int64_t count = 0;
    std::vector<Statement> body{};
    std::vector<Statement> rest{};
};

/// Memory that the points of a tile share. It starts as zeros.
struct TileArray {
    /// An arithmetic type.
    DType type = f32;
    std::int64_t count = 0;
};

/// The slot by which hooks name a tile array, and the way back.
constexpr int tile_array_slot(int number) {
    return -1 - number;
}

/// A kernel with variables, conditions and loops: control flow around hooks, each of which is straight-line code.
struct Structured {
    /// The last `tile_rank` axes span a tile, whose points run together. No extent is 0.
    Shape extents;
    int tile_rank = 0;
    /// Arithmetic types. The first statement that gives a variable a value runs before any other that uses it.
    std::vector<DType> variables;
    std::vector<TileArray> arrays;
    std::vector<Statement> body;
    /// Plain kernels that run first, to fill the buffers that the body stores to only in part.
    std::vector<Kernel> preparations;

    Shape tile() const { return {extents.end() - tile_rank, extents.end()}; }
};

/// Calls `visit` on each hook, with about how often a point runs it.
void for_each_hook(const std::vector<Statement>& body, const std::function<void(const Kernel&, double)>& visit,
                   double runs = 1);

/// The buffers that the statements touch, in the order of their slots. Tile arrays are not among them.
std::vector<SlotUse> slots_used(const std::vector<Statement>& body);
/// The same, with those of the preparations.
std::vector<SlotUse> slots_used(const Structured& kernel);

/// The whole kernel as text. Two kernels with the same text are the same, so it serves as a cache key.
std::string to_string(const Structured& kernel);

}  // namespace ferrule::kernel
