#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "ferrule/scalar.hpp"
#include "ferrule/shape.hpp"

// Kernels of the user's own. A kernel's lambda runs once, at once and on the calling thread, and what it does with
// scalars is traced into one node of a graph, which then runs on any device. So C++'s own `if` and `for` act at
// tracing, and the functions here when the kernel runs. None blocks or compiles; all throw InvalidArgument on misuse.
//
// No coordinate can do harm: out of range, a load gives 0 and a store does nothing.

namespace ferrule {

/// A number of each point's own that can change while the kernel runs. It lasts as a `Scalar` does.
class FERRULE_API Variable {
public:
    /// It has the type of its first value.
    Variable(const Scalar& initial);
    template <class T>
        requires std::is_arithmetic_v<T>
    Variable(T initial) : Variable(Scalar(initial)) {}
    /// Another variable, which starts with the present value of this one.
    Variable(const Variable& other) : Variable(Scalar(other)) {}
    ~Variable() = default;

    /// The present value.
    operator Scalar() const;

    /// Each changes the value, but never the type.
    /// @{
    Variable& operator=(const Scalar& value);
    Variable& operator=(const Variable& other) { return *this = Scalar(other); }
    template <class T>
        requires std::is_arithmetic_v<T>
    Variable& operator=(T value) {
        *this = Scalar(value);
        return *this;
    }
    Variable& operator+=(const Scalar& x) { return *this = *this + x; }
    Variable& operator-=(const Scalar& x) { return *this = *this - x; }
    Variable& operator*=(const Scalar& x) { return *this = *this * x; }
    Variable& operator/=(const Scalar& x) { return *this = *this / x; }
    /// @}

private:
    Scalar declaration_;
};

/// Runs `body` where a boolean holds.
FERRULE_API void if_then(const Scalar& condition, const std::function<void()>& body);
/// The same, and runs `otherwise` where it does not.
FERRULE_API void if_then_else(const Scalar& condition, const std::function<void()>& body,
                              const std::function<void()>& otherwise);
/// Runs `body` for as long as `condition` gives true. It must come to an end.
FERRULE_API void loop_while(const std::function<Scalar()>& condition, const std::function<void()>& body);
/// Runs `body` for each i64 in [0, count), in order. The count is a number, an extent or any integer scalar.
FERRULE_API void loop_over(const Scalar& count, const std::function<void(Scalar)>& body);
/// The same for [begin, end).
FERRULE_API void loop_over(const Scalar& begin, const Scalar& end, const std::function<void(Scalar)>& body);

/// The sum, smallest or largest of `term(k)` for each i64 in [0, count), as `sum`, `min` and `max` give them. The order
/// of a sum is the compiler's, and the same in every run.
/// @{
FERRULE_API Scalar sum_over(const Scalar& count, const std::function<Scalar(Scalar)>& term);
FERRULE_API Scalar min_over(const Scalar& count, const std::function<Scalar(Scalar)>& term);
FERRULE_API Scalar max_over(const Scalar& count, const std::function<Scalar(Scalar)>& term);
/// @}

/// A tensor that kernels store to, at any coordinates: `out[index] = scalar`. It is a shared handle. If several points
/// store to one element, one of them wins, and which may differ from run to run.
class FERRULE_API Writable {
public:
    /// What `out[index]` gives.
    class FERRULE_API Cell {
    public:
        void operator=(const Scalar& value) &&;
        Cell& operator=(const Cell&) = delete;

    private:
        friend class Writable;
        Cell(std::shared_ptr<Value> contents, Index index) : contents_(std::move(contents)), index_(std::move(index)) {}

        std::shared_ptr<Value> contents_;
        Index index_;
    };

    /// Elements that no kernel stores to are those of `initial`, which itself never changes.
    explicit Writable(Value initial) : contents_(std::make_shared<Value>(std::move(initial))) {}

    Cell operator[](Index index) const { return {contents_, std::move(index)}; }
    /// The tensor after every `parallel_for_each` that has returned so far. A kernel never sees its own stores.
    Value value() const { return *contents_; }

private:
    std::shared_ptr<Value> contents_;
};

/// The extents of the tiles that a space is cut into: one for each of at most 3 axes, and at most 1,024 points. Every
/// device takes 128 points and 16 KiB of tile memory; one that cannot take more throws Unsupported when it compiles.
struct Tile {
    explicit Tile(std::initializer_list<std::int64_t> list) : extents(list) {}
    explicit Tile(Shape list) : extents(std::move(list)) {}

    Shape extents;
};

/// A point of a tiled space, in i64. Along each axis, `global == origin + local`.
struct TiledIndex {
    Index global;
    /// Within the tile.
    Index local;
    /// Of the tile among the tiles.
    Index tile;
    /// Of the tile's first point.
    Index origin;
};

/// Memory that the points of one tile share. It starts as zeros, and is made in the tiled kernel's own lambda, outside
/// any condition or loop. One point is sure to see another's store only after a `barrier`.
class FERRULE_API TileArray {
public:
    /// What `array[index]` gives. It is loaded or stored in the same expression, so keep a `Scalar`, not an `auto`.
    class FERRULE_API Cell {
    public:
        Cell(const Cell&) = delete;
        ~Cell() = default;

        operator Scalar() &&;
        void operator=(const Scalar& value) &&;
        void operator=(Cell&& other) && noexcept(false) { std::move(*this) = Scalar(std::move(other)); }
        /// A load and then a store. It is not atomic.
        void operator+=(const Scalar& x) && { std::move(*this) = Scalar(std::move(*this)) + x; }

    private:
        friend class TileArray;
        Cell(const TileArray& array, Index index) : array_(array), index_(std::move(index)) {}

        const TileArray& array_;
        Index index_;
    };

    /// Of 1 to 65,536 elements.
    TileArray(DType dtype, const Shape& shape);

    Cell operator[](Index index) const { return {*this, std::move(index)}; }

private:
    std::uint64_t kernel_;
    int number_;
};

/// Waits until every point of the tile has come here. `parallel_for_each` refuses a barrier under a condition, or in a
/// loop, that could differ between those points: one that depends on `global`, `local` or tile memory.
FERRULE_API void barrier();

namespace detail {

FERRULE_API std::vector<Value> trace_kernel(const std::optional<Graph>& graph, const Extents& space,
                                            const std::optional<Tile>& tile,
                                            const std::function<std::vector<Scalar>(const TiledIndex&)>& body);

template <class Body>
auto add_kernel(const std::optional<Graph>& graph, const Extents& space, const std::optional<Tile>& tile, Body&& body) {
    using Result = std::invoke_result_t<Body&, const TiledIndex&>;
    if constexpr (std::is_void_v<Result>) {
        trace_kernel(graph, space, tile, [&](const TiledIndex& index) {
            body(index);
            return std::vector<Scalar>();
        });
    } else if constexpr (std::is_same_v<Result, std::vector<Scalar>>) {
        return trace_kernel(graph, space, tile, std::ref(body));
    } else {
        static_assert(std::is_convertible_v<Result, Scalar>, "return nothing, a Scalar or a std::vector<Scalar>");
        static_assert(!std::is_same_v<Result, TileArray::Cell>, "end the lambda's head with `-> Scalar`");
        const auto one = [&](const TiledIndex& index) { return std::vector<Scalar>{Scalar(body(index))}; };
        return Value(trace_kernel(graph, space, tile, one)[0]);
    }
}

}  // namespace detail

/// Adds a kernel that runs `body(Index)` at each point of a space, in no order, to the graph of the values that it
/// uses. If the body returns a `Scalar`, this gives the `Value` of that shape whose elements it is, and for a
/// `std::vector<Scalar>` a vector of values. It may also return nothing, and only store to a `Writable`.
template <std::invocable<Index> Body>
auto parallel_for_each(const Extents& space, Body&& body) {
    return detail::add_kernel({}, space, {}, [&](const TiledIndex& index) { return body(index.global); });
}

/// The same for a kernel that uses no value.
template <std::invocable<Index> Body>
auto parallel_for_each(const Graph& graph, const Extents& space, Body&& body) {
    return detail::add_kernel(graph, space, {}, [&](const TiledIndex& index) { return body(index.global); });
}

/// Runs `body(TiledIndex)` in tiles, whose points can share a `TileArray` and wait at a `barrier`. The tile need not
/// divide the space. Every point of a tile runs, and what one outside the space returns is dropped.
template <std::invocable<TiledIndex> Body>
auto parallel_for_each(const Extents& space, const Tile& tile, Body&& body) {
    return detail::add_kernel({}, space, tile, body);
}

/// The same for a kernel that uses no value.
template <std::invocable<TiledIndex> Body>
auto parallel_for_each(const Graph& graph, const Extents& space, const Tile& tile, Body&& body) {
    return detail::add_kernel(graph, space, tile, body);
}

}  // namespace ferrule
