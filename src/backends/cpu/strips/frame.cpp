#include "backends/cpu/strips/frame.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/strips/live.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

constexpr int last = strip_rank - 1;

std::int64_t product(const StripShape& size) {
    return size[0] * size[1] * size[2] * size[3];
}

/// Drops dimensions of size 1, and joins neighbours that run on from each other, so that runs are long.
void simplify(Move& move) {
    int inner = last;
    for (int outer = last - 1; outer >= 0; --outer) {
        const std::int64_t size = std::exchange(move.size[outer], 1);
        if (size == 1) continue;
        const auto runs_on = [&](const StripShape& steps) { return steps[outer] == steps[inner] * move.size[inner]; };
        if (move.size[inner] > 1) {
            if (runs_on(move.strip_strides) && runs_on(move.memory_strides) && runs_on(move.table_strides)) {
                move.size[inner] *= size;
                continue;
            }
            --inner;
        }
        move.size[inner] = size;
        move.strip_strides[inner] = move.strip_strides[outer];
        move.memory_strides[inner] = move.memory_strides[outer];
        move.table_strides[inner] = move.table_strides[outer];
    }
}

}  // namespace

void Frame::run(const Box& box, std::span<std::byte* const> arguments) {
    kernel::AxisSet moved = 0;
    for (std::size_t axis = 0; axis < routine_.strip.size(); ++axis) {
        if (std::exchange(origin_[axis], box.origin[axis]) != box.origin[axis]) moved |= kernel::AxisSet{1} << axis;
    }
    DimensionSet resized = 0;
    for (unsigned dimension = 0; dimension < strip_rank; ++dimension) {
        const int axis = routine_.axis_of[dimension];
        if (axis >= 0 && std::exchange(size_[dimension], box.size[axis]) != box.size[axis]) resized |= 1U << dimension;
    }
    const bool started = std::exchange(started_, true);
    std::byte** value = values_;
    for (const Pass& pass : routine_.passes) {
        const bool is_current = started && pass.kept && (pass.axes & moved) == 0 && (pass.dimensions & resized) == 0;
        if (!is_current) execute(pass, *value, arguments);
        ++value;
    }
}

void Frame::cover(const Box& box, std::byte* tile) {
    tile_ = tile;
    tile_box_ = &box;
    const Shape& strip = routine_.strip;
    Box part;  // Left uninitialised: it is large, and only the routine's axes are used
    for (std::size_t axis = 0; axis < strip.size(); ++axis) {
        part.origin[axis] = box.origin[axis];
        part.size[axis] = std::min(strip[axis], box.size[axis]);
    }
    for (bool more = true; more;) {
        run(part);
        more = false;
        for (std::size_t axis = strip.size(); !more && axis-- > 0;) {
            const std::int64_t end = box.origin[axis] + box.size[axis];
            more = part.origin[axis] + strip[axis] < end;
            part.origin[axis] = more ? part.origin[axis] + strip[axis] : box.origin[axis];
            part.size[axis] = std::min(strip[axis], end - part.origin[axis]);
        }
    }
}

void Frame::execute(const Pass& pass, std::byte*& value, std::span<std::byte* const> arguments) {
    const auto operand = [&](int i) { return pass.operands[i] < 0 ? nullptr : values_[pass.operands[i]]; };
    value = memory_ + pass.place;
    switch (pass.kind) {
    case Pass::Kind::constant: std::memcpy(value, &pass.bits, sizeof pass.bits); break;
    case Pass::Kind::argument: value = arguments[pass.slot]; break;
    case Pass::Kind::ramp: ramp(pass, reinterpret_cast<std::int64_t*>(value)); break;
    case Pass::Kind::table:
        value = reinterpret_cast<std::byte*>(const_cast<std::int64_t*>(&pass.table[origin_[pass.slot]]));
        break;
    case Pass::Kind::map:
        pass.loop(product(size_of(pass.dimensions)), value, operand(0), operand(1), operand(2));
        break;
    case Pass::Kind::fold: fill(pass.move, value, product(size_of(pass.dimensions)), pass.bits); [[fallthrough]];
    case Pass::Kind::rows:
        pass.row_loop(product(size_of(pass.dimensions & ~pass.row)), product(size_of(pass.row)), operand(0), value);
        break;
    case Pass::Kind::spread: spread(pass, value); break;
    case Pass::Kind::load: value = load(pass, value); break;
    case Pass::Kind::store: store(pass); break;
    case Pass::Kind::copy: copy(pass); break;
    }
}

void Frame::ramp(const Pass& pass, std::int64_t* out) const {
    // Each dimension in turn repeats what the inner ones have made.
    const StripShape size = size_of(pass.dimensions);
    out[0] = at_origin(pass.index);
    std::int64_t made = 1;
    for (int dimension = last; dimension >= 0; --dimension) {
        if (size[dimension] == 1) continue;
        const std::int64_t step = pass.index.steps[dimension];
        for (std::int64_t i = 0; i < made; ++i) {
            const std::int64_t start = out[i];
            for (std::int64_t j = 1; j < size[dimension]; ++j) out[(j * made) + i] = start + (j * step);
        }
        made *= size[dimension];
    }
}

void Frame::spread(const Pass& pass, std::byte* out) const {
    const int source = pass.operands[0];
    Move move{size_of(pass.dimensions),
              out,
              strides_of(pass.dimensions),
              values_[source],
              0,
              strides_of(routine_.passes[source].dimensions),
              nullptr,
              {}};
    simplify(move);
    pass.move(move);
}

std::byte* Frame::load(const Pass& pass, std::byte* out) const {
    Move move = plan_move(pass, out, pass.dimensions);
    const std::int64_t points = product(move.size);
    const bool any = clip(pass, move);
    if (!any || product(move.size) != points) fill(pass.move, out, points, pass.bits);
    if (!any) return out;
    simplify(move);
    // What lies in memory just as it would in the strip is used where it is.
    if (move.table == nullptr && move.size[last] == points && (points == 1 || move.memory_strides[last] == 1)) {
        return move.memory + (move.offset * pass.element_bytes);
    }
    pass.move(move);
    return out;
}

void Frame::store(const Pass& pass) const {
    const int source = pass.operands[0];
    Move move = plan_move(pass, values_[source], routine_.passes[source].dimensions);
    if (!clip(pass, move)) return;
    simplify(move);
    pass.move(move);
}

void Frame::copy(const Pass& pass) const {
    const auto [memory, offset] = locate(pass.target_slot, pass.target);
    Move move = plan_move(pass, memory + (offset * pass.element_bytes), 0);
    move.strip_strides = pass.target.steps;
    simplify(move);
    pass.move(move);
}

/// A buffer, and the element of it at the strip's origin.
std::pair<std::byte*, std::int64_t> Frame::locate(int slot, const Linear& index) const {
    if (slot != tile_slot) return {buffers_[slot], at_origin(index)};
    std::int64_t offset = 0;
    for (const auto& [axis, factor] : index.terms) offset += (origin_[axis] - tile_box_->origin[axis]) * factor;
    return {tile_, offset};
}

Move Frame::plan_move(const Pass& pass, std::byte* strip, DimensionSet dimensions) const {
    const auto [memory, offset] = locate(pass.slot, pass.index);
    Move move{size_of(pass.dimensions),
              strip,
              strides_of(dimensions),
              memory,
              offset,
              pass.index.steps,
              nullptr,
              {},
              pass.bits};
    if (const int table = pass.operands[1]; table >= 0) {
        move.table = reinterpret_cast<const std::int64_t*>(values_[table]);
        move.table_strides = strides_of(routine_.passes[table].dimensions);
    }
    return move;
}

/// Narrows a move to where the pass's bounds hold. False if that is nowhere.
bool Frame::clip(const Pass& pass, Move& move) const {
    if (pass.bounds.empty()) return true;
    StripShape begin{};
    StripShape end = move.size;
    for (const Linear& bound : pass.bounds) {
        const std::int64_t value = at_origin(bound);
        if (value < 0 && bound.steps == StripShape{}) return false;
        for (int dimension = 0; dimension < strip_rank; ++dimension) {
            const std::int64_t step = bound.steps[dimension];
            if (step > 0 && value < 0) begin[dimension] = std::max(begin[dimension], ceil_div(-value, step));
            if (step < 0) end[dimension] = std::min(end[dimension], floor_div(value, -step) + 1);
        }
    }
    for (int dimension = 0; dimension < strip_rank; ++dimension) {
        const std::int64_t skipped = begin[dimension];
        if (skipped >= end[dimension]) return false;
        move.size[dimension] = end[dimension] - skipped;
        move.strip += skipped * move.strip_strides[dimension] * pass.element_bytes;
        move.offset += skipped * move.memory_strides[dimension];
        move.table += skipped * move.table_strides[dimension];
    }
    return true;
}

std::int64_t Frame::at_origin(const Linear& linear) const {
    std::int64_t value = linear.constant;
    for (const auto& [axis, factor] : linear.terms) value += origin_[axis] * factor;
    for (const auto& [factor, atom] : linear.extents) value += read_extent(*atom, buffers_) * factor;
    return value;
}

StripShape Frame::size_of(DimensionSet dimensions) const {
    const auto along = [&](unsigned dimension) { return (dimensions & (1U << dimension)) != 0 ? size_[dimension] : 1; };
    return {along(0), along(1), along(2), along(3)};
}

/// The strides of an array that is dense over some dimensions, and the same all along the others.
StripShape Frame::strides_of(DimensionSet dimensions) const {
    StripShape strides{};
    std::int64_t stride = 1;
    for (unsigned dimension = strip_rank; dimension-- > 0;) {
        if ((dimensions & (1U << dimension)) != 0)
            strides[dimension] = std::exchange(stride, stride * size_[dimension]);
    }
    return strides;
}

}  // namespace ferrule::cpu
