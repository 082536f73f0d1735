#include "ferrule/kernel.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "ops/lowering.hpp"
#include "ops/trace.hpp"

namespace ferrule {
namespace {

using ir::Statement;
using ir::StatementId;
using ops::Trace;
using Kind = Statement::Kind;

// No device takes more than this.
constexpr std::size_t max_tile_rank = 3;
constexpr std::int64_t max_tile_points = 1024;
constexpr std::int64_t max_tile_array_size = 65536;

/// An integer that is the same at every point, and known when a plan is compiled.
std::optional<Extent> as_extent(const Scalar& scalar) {
    const auto& content = detail::TraceAccess::content(scalar);
    if (const auto* extent = std::get_if<Extent>(&content)) return *extent;
    const auto* number = std::get_if<Number>(&content);
    if (number == nullptr || scalar.dtype() != i64) return std::nullopt;
    return ops::to_scalar(*number, i64).integer();
}

Scalar as_integer(const Scalar& scalar, std::string_view role) {
    Trace& trace = Trace::current();
    return trace.scalar(trace.use_integer(scalar, role));
}

/// Adds a `repeat`, or the statement that `body` turns it into.
StatementId add_counted(const Extent& count, const std::function<void(const Scalar&, Statement&)>& body) {
    Trace& trace = Trace::current();
    const StatementId id = trace.reserve();
    Statement statement{.kind = Kind::repeat, .number = trace.number_of(Extent::max(count, 0))};
    statement.body =
        trace.nest([&] { body(trace.scalar(trace.add({.kind = Kind::counter, .number = id})), statement); });
    trace.append(id, std::move(statement));
    return id;
}

void require_terms(std::string_view name, Op op, DType type) {
    require(accepts(op, type) && type != boolean, "{} is not defined for scalars of {}", name, to_string(type));
}

Scalar fold(std::string_view name, Op op, const Scalar& count, const std::function<Scalar(Scalar)>& term) {
    Trace& trace = Trace::current();
    if (const std::optional<Extent> extent = as_extent(count)) {
        return trace.scalar(add_counted(*extent, [&](const Scalar& k, Statement& statement) {
            const Scalar value = term(k);
            require_terms(name, op, value.dtype());
            statement.kind = Kind::fold;
            statement.type = value.dtype();
            statement.op = op;
            statement.operands = {trace.use(value)};
        }));
    }
    // The total comes first, but its type is known only from the term.
    const StatementId start = trace.add({.kind = Kind::constant});
    const StatementId total = trace.add({.kind = Kind::declare, .operands = {start}});
    const auto read = [&] {
        return trace.scalar(trace.add({.kind = Kind::read, .type = trace.scalar(total).dtype(), .number = total}));
    };
    loop_over(count, [&](const Scalar& k) {
        const Scalar value = term(k);
        require_terms(name, op, value.dtype());
        std::vector<Statement>& statements = trace.procedure().statements;
        statements[start].type = statements[total].type = value.dtype();
        statements[start].constant = identity(op, value.dtype());
        trace.add(
            {.kind = Kind::assign, .number = total, .operands = {trace.use(ops::apply(name, op, {read(), value}))}});
    });
    return read();
}

void check_tile(const Shape& tile, const Extents& space) {
    require(tile.size() == space.size(), "the tile {} does not fit the space {}", to_string(tile), to_string(space));
    const auto is_fair = [](std::int64_t extent) { return extent > 0 && extent <= max_tile_points; };
    require(!tile.empty() && tile.size() <= max_tile_rank && std::ranges::all_of(tile, is_fair) &&
                is_fair(element_count(tile)),
            "a tile has 1 to {} axes and 1 to {} points, but this is {}", max_tile_rank, max_tile_points,
            to_string(tile));
}

TiledIndex index_of_point(Trace& trace, std::size_t rank) {
    const auto along_axes = [&](Kind kind, std::size_t count) {
        std::vector<Scalar> coordinates;
        for (const int axis : all_axes(count)) {
            coordinates.push_back(trace.scalar(trace.add({.kind = kind, .number = axis})));
        }
        return Index(std::move(coordinates));
    };
    const Shape tile = trace.procedure().tile;
    const Index tiles = along_axes(Kind::tile, tile.size());
    std::vector<Scalar> origin;
    for (const int axis : all_axes(tile.size())) origin.push_back(tiles[axis] * tile[axis]);
    return {along_axes(Kind::position, rank), along_axes(Kind::local, tile.size()), tiles, Index(std::move(origin))};
}

/// A load from a tile array, which a store extends.
Statement tile_access(Trace& trace, std::uint64_t kernel, int number, const Index& index) {
    require(kernel == trace.identity(), "a TileArray of one kernel is used in another");
    const ir::TileMemory memory = trace.procedure().arrays[number];
    return {.kind = Kind::load_tile,
            .type = memory.type,
            .number = number,
            .operands = trace.use_coordinates(index, memory.shape.size())};
}

Scalar declare(const Scalar& initial) {
    Trace& trace = Trace::current();
    return trace.scalar(trace.add({.kind = Kind::declare, .type = initial.dtype(), .operands = {trace.use(initial)}}));
}

}  // namespace

Variable::Variable(const Scalar& initial) : declaration_(declare(initial)) {}

Variable::operator Scalar() const {
    Trace& trace = Trace::current();
    return trace.scalar(
        trace.add({.kind = Kind::read, .type = declaration_.dtype(), .number = trace.use(declaration_)}));
}

Variable& Variable::operator=(const Scalar& value) {
    Trace& trace = Trace::current();
    trace.add({.kind = Kind::assign,
               .number = trace.use(declaration_),
               .operands = {trace.use_as(value, declaration_.dtype(), "a value for this variable")}});
    return *this;
}

void if_then(const Scalar& condition, const std::function<void()>& body) {
    if_then_else(condition, body, [] {});
}

void if_then_else(const Scalar& condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
    Trace& trace = Trace::current();
    trace.add({.kind = Kind::branch,
               .operands = {trace.use_as(condition, boolean, "a condition")},
               .body = trace.nest(body),
               .rest = trace.nest(otherwise)});
}

void loop_while(const std::function<Scalar()>& condition, const std::function<void()>& body) {
    Trace& trace = Trace::current();
    Statement statement{.kind = Kind::loop};
    statement.body = trace.nest([&] { statement.operands = {trace.use_as(condition(), boolean, "a condition")}; });
    statement.rest = trace.nest(body);
    trace.add(std::move(statement));
}

void loop_over(const Scalar& count, const std::function<void(Scalar)>& body) {
    loop_over(0, count, body);
}

void loop_over(const Scalar& begin, const Scalar& end, const std::function<void(Scalar)>& body) {
    const std::optional<Extent> first = as_extent(begin);
    const std::optional<Extent> last = as_extent(end);
    if (first && last) {
        add_counted(*last - *first, [&](const Scalar& k, Statement& /*repeat*/) { body(k + *first); });
        return;
    }
    Variable k = as_integer(begin, "the bound of a loop");
    const Scalar limit = as_integer(end, "the bound of a loop");
    loop_while([&] { return k < limit; },
               [&] {
                   body(k);
                   k += 1;
               });
}

Scalar sum_over(const Scalar& count, const std::function<Scalar(Scalar)>& term) {
    return fold("sum_over", Op::add, count, term);
}

Scalar min_over(const Scalar& count, const std::function<Scalar(Scalar)>& term) {
    return fold("min_over", Op::min, count, term);
}

Scalar max_over(const Scalar& count, const std::function<Scalar(Scalar)>& term) {
    return fold("max_over", Op::max, count, term);
}

void Writable::Cell::operator=(const Scalar& value) && {
    Trace& trace = Trace::current();
    Statement store{.kind = Kind::store,
                    .type = contents_->dtype(),
                    .number = trace.number_of_written(contents_),
                    .operands = trace.use_coordinates(index_, contents_->rank())};
    store.operands.push_back(trace.use_as(value, store.type, "an element of this Writable"));
    trace.add(std::move(store));
}

TileArray::TileArray(DType dtype, const Shape& shape)
    : kernel_(Trace::current().identity()), number_(static_cast<int>(Trace::current().procedure().arrays.size())) {
    Trace& trace = Trace::current();
    require(!trace.procedure().tile.empty(), "a TileArray needs the tiled form of parallel_for_each");
    require(trace.is_at_top(), "a TileArray lasts as long as its tile, so make it outside any condition or loop");
    require(!is_storage_type(dtype), "a kernel cannot hold {}", to_string(dtype));
    require(element_count(shape) > 0 && element_count(shape) <= max_tile_array_size,
            "a TileArray has 1 to {} elements, but its shape is {}", max_tile_array_size, to_string(shape));
    trace.procedure().arrays.push_back({dtype, shape});
}

TileArray::Cell::operator Scalar() && {
    Trace& trace = Trace::current();
    return trace.scalar(trace.add(tile_access(trace, array_.kernel_, array_.number_, index_)));
}

void TileArray::Cell::operator=(const Scalar& value) && {
    Trace& trace = Trace::current();
    Statement store = tile_access(trace, array_.kernel_, array_.number_, index_);
    store.kind = Kind::store_tile;
    store.operands.push_back(trace.use_as(value, store.type, "an element of this TileArray"));
    trace.add(std::move(store));
}

void barrier() {
    Trace& trace = Trace::current();
    require(!trace.procedure().tile.empty(), "a barrier needs the tiled form of parallel_for_each");
    trace.add({.kind = Kind::barrier});
}

std::vector<Value> detail::trace_kernel(const std::optional<Graph>& graph, const Extents& space,
                                        const std::optional<Tile>& tile,
                                        const std::function<std::vector<Scalar>(const TiledIndex&)>& body) {
    if (tile) check_tile(tile->extents, space);
    Trace trace(graph, tile ? tile->extents : Shape());
    return trace.finish(space, body(index_of_point(trace, space.size())));
}

}  // namespace ferrule
