#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ferrule/kernel.hpp"
#include "graph/procedure.hpp"

namespace ferrule::detail {

struct TraceAccess {
    using Traced = Scalar::Traced;

    static const auto& content(const Scalar& scalar) { return scalar.content_; }
    static Scalar scalar(Traced traced, DType dtype) { return {traced, dtype}; }
};

}  // namespace ferrule::detail

namespace ferrule::ops {

/// A kernel while its lambda runs. For as long as it lives, it is the one that its thread's scalars are added to.
class Trace {
public:
    Trace(std::optional<Graph> graph, Shape tile);
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    ~Trace();

    /// Throws InvalidArgument if this thread traces no kernel.
    static Trace& current();

    /// Tells this trace from every other.
    std::uint64_t identity() const { return identity_; }
    ir::Procedure& procedure() { return procedure_; }
    bool is_at_top() const { return blocks_.size() == 1; }

    /// Appends to the innermost open block.
    ir::StatementId add(ir::Statement statement);
    /// Gives a number to a statement that is appended later, with `append`, once its blocks are known.
    ir::StatementId reserve();
    void append(ir::StatementId id, ir::Statement statement);
    /// The statements that `body` adds. Their values cannot be used afterwards.
    ir::Block nest(const std::function<void()>& body);

    Scalar scalar(ir::StatementId id) const;
    /// The statement that gives a scalar, which a number or extent first becomes. They take the type `wanted`, if there
    /// is one. Throws InvalidArgument if the scalar cannot be used here.
    ir::StatementId use(const Scalar& scalar, std::optional<DType> wanted = std::nullopt);
    /// The same for a scalar that is to be put into `role`, and so must have that type.
    ir::StatementId use_as(const Scalar& scalar, DType type, std::string_view role);
    /// An integer of any type as an i64.
    ir::StatementId use_integer(const Scalar& scalar, std::string_view role);
    std::vector<ir::StatementId> use_coordinates(const Index& index, std::size_t rank);
    ir::StatementId convert(ir::StatementId value, DType type);

    /// The numbers by which statements name things outside the kernel.
    /// @{
    int number_of(const Extent& extent);
    int number_of_read(const Value& value);
    int number_of_written(const std::shared_ptr<Value>& contents);
    /// @}

    /// Adds the node, brings each `Writable` up to date, and gives a value for each returned scalar.
    std::vector<Value> finish(const Extents& space, std::span<const Scalar> returned);

private:
    void join_graph(const Value& value);

    Trace* outer_;
    std::uint64_t identity_;
    std::optional<Graph> graph_;
    ir::Procedure procedure_;
    /// Those that are open, outermost first.
    std::vector<ir::Block> blocks_{1};
    /// For each statement, whether its block is still open.
    std::vector<bool> visible_;
    Extents extents_;
    std::vector<Value> read_;
    std::vector<std::shared_ptr<Value>> written_;
};

/// True unless the scalar is a number or an extent, whose type is still open.
bool is_traced(const Scalar& scalar);
/// Adds `op` of scalars that have one type, but for the condition of a `select`. `name` is for messages.
Scalar apply(std::string_view name, Op op, std::initializer_list<Scalar> operands);

}  // namespace ferrule::ops
