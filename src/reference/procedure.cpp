#include "graph/procedure.hpp"

#include <algorithm>
#include <optional>

#include "base/math.hpp"
#include "base/shape.hpp"
#include "graph/graph.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/primitives.hpp"

// The points of a tile go through the procedure in step, so a barrier has nothing to do. A value is an array with an
// element for each point, and a mask says which points a statement is for.

namespace ferrule::reference {
namespace {

using ir::StatementId;
using Kind = ir::Statement::Kind;
using Integers = std::vector<std::int64_t>;

DType wide(DType type) {
    return is_float(type) ? f64 : type;
}

/// A tensor that can be written.
class Memory {
public:
    Memory(DType type, Shape shape)
        : type_(wide(type)), shape_(std::move(shape)), bytes_(element_count(shape_) * size_of(type_)) {}
    explicit Memory(const HostArray& array) : Memory(array.dtype(), array.shape()) {
        const HostArray converted = convert(array, type_);
        std::ranges::copy(converted.bytes(), bytes_.begin());
    }

    const Shape& shape() const { return shape_; }
    HostArray array() const { return {type_, shape_, bytes_}; }

    HostArray load(const Offsets& positions) const {
        Memory result(type_, {std::ssize(positions)});
        for (std::size_t i = 0; i < positions.size(); ++i) {
            if (positions[i] != outside)
                std::copy_n(&bytes_[positions[i] * width()], width(), &result.bytes_[i * width()]);
        }
        return result.array();
    }

    void store(const Offsets& positions, const HostArray& values, const Integers& mask) {
        for (std::size_t i = 0; i < positions.size(); ++i) {
            if (mask[i] == 0 || positions[i] == outside) continue;
            std::copy_n(&values.bytes()[i * width()], width(), &bytes_[positions[i] * width()]);
        }
    }

private:
    std::size_t width() const { return size_of(type_); }

    DType type_;
    Shape shape_;
    std::vector<std::byte> bytes_;
};

class Machine {
public:
    Machine(const ir::Custom& custom, Operands operands)
        : custom_(custom),
          procedure_(*custom.procedure),
          space_(ir::fixed_shape(custom.space).value()),
          tile_(procedure_.tile.empty() ? space_ : procedure_.tile),
          points_(element_count(tile_)),
          values_(procedure_.statements.size()) {
        for (const HostArray& operand : operands) tensors_.emplace_back(operand);
        for (const StatementId id : procedure_.returned) returned_.emplace_back(procedure_.statements[id].type, space_);
    }

    std::vector<HostArray> run() && {
        if (element_count(space_) > 0) {
            for (const int axis : all_axes(space_.size())) tiles_.push_back(ceil_div(space_[axis], tile_[axis]));
            for (number_ = 0; number_ < element_count(tiles_); ++number_) run_tile();
        }
        std::vector<HostArray> results;
        for (const Memory& memory : returned_) results.push_back(memory.array());
        for (const Memory& memory : std::span(tensors_).last(procedure_.written)) results.push_back(memory.array());
        return results;
    }

private:
    void run_tile() {
        arrays_.clear();
        for (const auto& [type, shape] : procedure_.arrays) arrays_.emplace_back(type, shape);
        const HostArray all = filled(Literal::of(boolean, true));
        run(procedure_.main, all);
        std::vector<Integers> point;
        for (const int axis : all_axes(space_.size())) point.push_back(coordinate(Kind::position, axis));
        for (std::size_t i = 0; i < returned_.size(); ++i) {
            returned_[i].store(positions(point, space_), value(procedure_.returned[i]), to_lanes<std::int64_t>(all));
        }
    }

    const HostArray& value(StatementId id) const { return values_[id].value(); }

    HostArray filled(Literal literal) const { return Memory(HostArray(literal)).load(Offsets(points_, 0)); }

    HostArray map(Op op, const std::vector<HostArray>& operands) const {
        return compute(ir::Map{op}, operands, {points_});
    }

    Integers coordinate(Kind kind, int axis) const {
        const std::int64_t tile = number_ / dense_strides(tiles_)[axis] % tiles_[axis];
        const std::int64_t stride = dense_strides(tile_)[axis];
        Integers result(points_, tile);
        for (std::int64_t i = 0; i < points_ && kind != Kind::tile; ++i) {
            result[i] = (i / stride % tile_[axis]) + (kind == Kind::position ? tile * tile_[axis] : 0);
        }
        return result;
    }

    Offsets positions(const std::vector<Integers>& coordinates, const Shape& shape) const {
        Offsets result(points_, 0);
        for (const int axis : all_axes(shape.size())) {
            for (std::int64_t i = 0; i < points_; ++i) {
                const std::int64_t at = coordinates[axis][i];
                const bool inside = result[i] != outside && at >= 0 && at < shape[axis];
                result[i] = inside ? (result[i] * shape[axis]) + at : outside;
            }
        }
        return result;
    }

    Offsets positions(const ir::Statement& access, const Memory& memory) const {
        std::vector<Integers> coordinates;
        for (const int axis : all_axes(memory.shape().size())) {
            coordinates.push_back(to_lanes<std::int64_t>(value(access.operands[axis])));
        }
        return positions(coordinates, memory.shape());
    }

    HostArray load(const ir::Statement& access, const Memory& memory) const {
        return memory.load(positions(access, memory));
    }

    void store(const ir::Statement& access, Memory& memory, const HostArray& mask) const {
        memory.store(positions(access, memory), value(access.operands.back()), to_lanes<std::int64_t>(mask));
    }

    HostArray apply(const ir::Statement& statement) const {
        if (statement.op == Op::cast) {
            return convert(convert(value(statement.operands[0]), statement.type), wide(statement.type));
        }
        std::vector<HostArray> operands;
        for (const StatementId operand : statement.operands) operands.push_back(value(operand));
        return map(statement.op, operands);
    }

    /// The value of a `repeat` or `fold` is its counter while it runs.
    void repeat(StatementId id, const HostArray& mask) {
        const ir::Statement& statement = procedure_.statements[id];
        const bool folds = statement.kind == Kind::fold;
        HostArray total = folds ? filled(identity(statement.op, statement.type)) : mask;
        for (std::int64_t step = 0; step < custom_.extents[statement.number].evaluate({}); ++step) {
            values_[id] = filled(Literal::of(i64, step));
            run(statement.body, mask);
            if (folds) total = map(statement.op, {total, value(statement.operands[0])});
        }
        values_[id] = total;
    }

    void loop(const ir::Statement& statement, HostArray mask) {
        while (true) {
            run(statement.body, mask);
            mask = map(Op::bit_and, {mask, value(statement.operands[0])});
            if (std::ranges::count(mask.bytes(), std::byte{0}) == points_) return;
            run(statement.rest, mask);
        }
    }

    void run(const ir::Block& block, const HostArray& mask) {
        for (const StatementId id : block) step(id, mask);
    }

    void step(StatementId id, const HostArray& mask) {
        const ir::Statement& s = procedure_.statements[id];
        std::optional<HostArray>& result = values_[id];
        switch (s.kind) {
        case Kind::constant: result = filled(s.constant); break;
        case Kind::extent: result = filled(Literal::of(i64, custom_.extents[s.number].evaluate({}))); break;
        case Kind::position:
        case Kind::local:
        case Kind::tile: result = HostArray::copy_of(coordinate(s.kind, s.number), {points_}); break;
        case Kind::counter:
        case Kind::read: result = value(s.number); break;
        case Kind::map: result = apply(s); break;
        case Kind::load: result = load(s, tensors_[s.number]); break;
        case Kind::load_tile: result = load(s, arrays_[s.number]); break;
        case Kind::declare: result = value(s.operands[0]); break;
        case Kind::assign: values_[s.number] = map(Op::select, {mask, value(s.operands[0]), value(s.number)}); break;
        case Kind::store: store(s, tensors_[tensors_.size() - procedure_.written + s.number], mask); break;
        case Kind::store_tile: store(s, arrays_[s.number], mask); break;
        case Kind::barrier: break;
        case Kind::branch:
            run(s.body, map(Op::bit_and, {mask, value(s.operands[0])}));
            run(s.rest, map(Op::bit_and, {mask, map(Op::bit_not, {value(s.operands[0])})}));
            break;
        case Kind::fold:
        case Kind::repeat: repeat(id, mask); break;
        case Kind::loop: loop(s, mask); break;
        }
    }

    const ir::Custom& custom_;
    const ir::Procedure& procedure_;
    Shape space_;
    /// A kernel without tiles is run as one.
    Shape tile_;
    std::int64_t points_;
    Shape tiles_;
    /// Of the present tile.
    std::int64_t number_ = 0;
    std::vector<Memory> tensors_;
    std::vector<Memory> returned_;
    std::vector<Memory> arrays_;
    std::vector<std::optional<HostArray>> values_;
};

}  // namespace

std::vector<HostArray> compute(const ir::Custom& custom, Operands operands) {
    return Machine(custom, operands).run();
}

}  // namespace ferrule::reference
