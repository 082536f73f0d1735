#include "ops/trace.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "base/dtype.hpp"
#include "ops/lowering.hpp"

namespace ferrule::ops {
namespace {

using detail::GraphAccess;
using detail::TraceAccess;
using ir::StatementId;
using Kind = ir::Statement::Kind;

Trace*& innermost_trace() {
    thread_local Trace* trace = nullptr;
    return trace;
}

std::uint64_t new_identity() {
    static std::atomic<std::uint64_t> next = 0;
    return next++;
}

template <class T, class Same>
int number_in(std::vector<T>& list, const T& item, Same same) {
    const auto number = std::ranges::find_if(list, [&](const T& other) { return same(item, other); }) - list.begin();
    if (number == std::ssize(list)) list.push_back(item);
    return static_cast<int>(number);
}

}  // namespace

Trace::Trace(std::optional<Graph> graph, Shape tile)
    : outer_(innermost_trace()), identity_(new_identity()), graph_(std::move(graph)) {
    procedure_.tile = std::move(tile);
    // Last, since no destructor undoes this if a member throws.
    innermost_trace() = this;
}

Trace::~Trace() {
    innermost_trace() = outer_;
}

Trace& Trace::current() {
    require(innermost_trace() != nullptr,
            "scalars, and what works on them, can be used only inside the lambda of parallel_for_each");
    return *innermost_trace();
}

StatementId Trace::reserve() {
    procedure_.statements.emplace_back();
    visible_.push_back(false);
    return static_cast<StatementId>(visible_.size()) - 1;
}

void Trace::append(StatementId id, ir::Statement statement) {
    procedure_.statements[id] = std::move(statement);
    visible_[id] = true;
    blocks_.back().push_back(id);
}

StatementId Trace::add(ir::Statement statement) {
    const StatementId id = reserve();
    append(id, std::move(statement));
    return id;
}

ir::Block Trace::nest(const std::function<void()>& body) {
    const auto close = [&] {
        ir::Block block = std::move(blocks_.back());
        blocks_.pop_back();
        for (const StatementId id : block) visible_[id] = false;
        return block;
    };
    blocks_.emplace_back();
    try {
        body();
    } catch (...) {
        close();
        throw;
    }
    return close();
}

Scalar Trace::scalar(StatementId id) const {
    return TraceAccess::scalar({identity_, id}, procedure_.statements[id].type);
}

StatementId Trace::use(const Scalar& scalar, std::optional<DType> wanted) {
    const auto& content = TraceAccess::content(scalar);
    const DType type = wanted.value_or(scalar.dtype());
    if (const auto* number = std::get_if<Number>(&content)) {
        return add({.kind = Kind::constant, .type = type, .constant = to_scalar(*number, type)});
    }
    if (const auto* extent = std::get_if<Extent>(&content)) {
        return convert(add({.kind = Kind::extent, .number = number_of(*extent)}), type);
    }
    const auto [kernel, id] = std::get<TraceAccess::Traced>(content);
    require(kernel == identity_, "a scalar of one kernel is used in another; pass it on as a Value");
    require(visible_[id],
            "a scalar or variable is used outside the condition or loop that made it; to bring a value out, assign it "
            "to a Variable that was made before");
    return id;
}

StatementId Trace::use_as(const Scalar& scalar, DType type, std::string_view role) {
    require(!is_traced(scalar) || scalar.dtype() == type, "{} must be {}, but the scalar is {}; cast it first", role,
            to_string(type), to_string(scalar.dtype()));
    return use(scalar, type);
}

StatementId Trace::use_integer(const Scalar& scalar, std::string_view role) {
    require(is_integer(scalar.dtype()), "{} must be an integer, but is {}", role, to_string(scalar.dtype()));
    // The largest u64 would wrap around into the negative numbers.
    const bool may_wrap = scalar.dtype() == u64;
    return convert(use(may_wrap ? minimum(scalar, std::numeric_limits<std::int64_t>::max()) : scalar), i64);
}

std::vector<StatementId> Trace::use_coordinates(const Index& index, std::size_t rank) {
    require(std::cmp_equal(index.rank(), rank), "an index with {} coordinates does not fit {} axes", index.rank(),
            rank);
    std::vector<StatementId> coordinates;
    for (const int axis : all_axes(rank)) coordinates.push_back(use_integer(index[axis], "a coordinate"));
    return coordinates;
}

StatementId Trace::convert(StatementId value, DType type) {
    if (procedure_.statements[value].type == type) return value;
    require(!is_storage_type(type), "a kernel cannot hold {}; cast its result instead", to_string(type));
    return add({.kind = Kind::map, .type = type, .op = Op::cast, .operands = {value}});
}

int Trace::number_of(const Extent& extent) {
    return number_in(extents_, extent, std::equal_to());
}

void Trace::join_graph(const Value& value) {
    if (!graph_) graph_ = value.graph();
    require(GraphAccess::state(*graph_) == GraphAccess::state(value), "a kernel uses values of different graphs");
    require(!is_storage_type(value.dtype()), "a kernel cannot hold {}; cast the value first", to_string(value.dtype()));
}

int Trace::number_of_read(const Value& value) {
    join_graph(value);
    return number_in(read_, value,
                     [](const Value& a, const Value& b) { return GraphAccess::id(a) == GraphAccess::id(b); });
}

int Trace::number_of_written(const std::shared_ptr<Value>& contents) {
    join_graph(*contents);
    return number_in(written_, contents, std::equal_to());
}

std::vector<Value> Trace::finish(const Extents& space, std::span<const Scalar> returned) {
    for (const Scalar& scalar : returned) procedure_.returned.push_back(use(scalar));
    require(!returned.empty() || !written_.empty(), "a kernel must return a scalar or store to a Writable");
    if (!graph_) fail("a kernel that uses no value needs its graph as the first argument of parallel_for_each");
    procedure_.main = std::move(blocks_.front());
    procedure_.written = static_cast<int>(written_.size());
    ir::check_barriers(procedure_);

    const SourceScope scope(*graph_, "parallel_for_each");
    ir::Node node{.primitive = ir::Custom{std::make_shared<ir::Procedure>(std::move(procedure_)), space, extents_}};
    Values operands = read_;
    for (const auto& contents : written_) operands.push_back(*contents);
    Values results = emit_all(*graph_, std::move(node), operands);
    for (std::size_t i = 0; i < written_.size(); ++i) *written_[i] = results[returned.size() + i];
    results.erase(results.begin() + std::ssize(returned), results.end());
    return results;
}

bool is_traced(const Scalar& scalar) {
    return std::holds_alternative<TraceAccess::Traced>(TraceAccess::content(scalar));
}

Scalar apply(std::string_view name, Op op, std::initializer_list<Scalar> operands) {
    Trace& trace = Trace::current();
    const std::span<const Scalar> values = std::span(operands).subspan(op == Op::select ? 1 : 0);
    // Among numbers alone, a float gives the type.
    const auto authority = [](const Scalar& x) { return std::pair(is_traced(x), is_float(x.dtype())); };
    const DType type = std::ranges::max(values, {}, authority).dtype();
    require(accepts(op, type), "{} is not defined for scalars of {}", name, to_string(type));

    ir::Statement statement{.kind = Kind::map, .type = result_type(op, type), .op = op};
    if (op == Op::select) statement.operands.push_back(trace.use_as(*operands.begin(), boolean, "a condition"));
    for (const Scalar& value : values) {
        require(!is_traced(value) || value.dtype() == type, "{} of scalars of {} and {}: cast one to the other's type",
                name, to_string(values.front().dtype()), to_string(values.back().dtype()));
        statement.operands.push_back(trace.use(value, type));
    }
    return trace.scalar(trace.add(std::move(statement)));
}

}  // namespace ferrule::ops
