#include <algorithm>
#include <cstring>

#include "base/dtype.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/primitives.hpp"

namespace ferrule::reference {
namespace {

template <std::size_t Size>
void copy_elements(const std::byte* source, std::span<const Offsets> axes, const std::byte* fill, std::byte* target) {
    for_each_position(axes, [&](std::int64_t position) {
        std::memcpy(target, position == outside ? fill : source + (position * Size), Size);
        target += Size;
    });
}

HostArray pick(const HostArray& source, std::vector<Offsets> axes, const Shape& shape, Literal fill = {}) {
    // The innermost loop should be a long one.
    std::erase(axes, Offsets{0});
    const HostArray filler(fill.to(source.dtype()));
    std::vector<std::byte> bytes(element_count(shape) * size_of(source.dtype()));
    dispatch(source.dtype(), [&]<class T>(std::type_identity<T>) {
        copy_elements<sizeof(T)>(source.bytes().data(), axes, filler.bytes().data(), bytes.data());
    });
    return {source.dtype(), shape, std::move(bytes)};
}

/// The offsets that visit an array in its own order.
std::vector<Offsets> in_order(const Shape& shape) {
    const Shape strides = dense_strides(shape);
    std::vector<Offsets> axes;
    for (const int axis : all_axes(shape.size())) axes.push_back(progression(shape[axis], strides[axis]));
    return axes;
}

/// The coordinate that a padded one stands for.
std::int64_t unpad(std::int64_t i, std::int64_t extent, ir::PadMode mode) {
    if (i >= 0 && i < extent) return i;
    const auto within = [i](std::int64_t period) { return i - (floor_div(i, period) * period); };
    switch (mode) {
    case ir::PadMode::edge: return i < 0 ? 0 : extent - 1;
    case ir::PadMode::reflect: return extent == 1 ? 0 : extent - 1 - std::abs(within(2 * (extent - 1)) - (extent - 1));
    case ir::PadMode::symmetric: return std::min(within(2 * extent), (2 * extent) - 1 - within(2 * extent));
    case ir::PadMode::wrap: return within(extent);
    case ir::PadMode::constant: break;
    }
    return outside;
}

}  // namespace

HostArray compute(const ir::Reshape& /*reshape*/, Operands operands, const Shape& shape) {
    return operands[0].reshaped(shape);
}

HostArray compute(const ir::Permute& permute, Operands operands, const Shape& shape) {
    return pick(operands[0], permuted(in_order(operands[0].shape()), permute.order), shape);
}

HostArray compute(const ir::Broadcast& /*broadcast*/, Operands operands, const Shape& shape) {
    std::vector<Offsets> axes = in_order(operands[0].shape());
    for (const int axis : all_axes(shape.size())) axes[axis].resize(shape[axis], 0);
    return pick(operands[0], std::move(axes), shape);
}

HostArray compute(const ir::Slice& slice, Operands operands, const Shape& shape) {
    const Shape strides = dense_strides(operands[0].shape());
    std::vector<Offsets> axes;
    for (const int axis : all_axes(shape.size())) {
        axes.push_back(progression(shape[axis], slice.steps[axis], slice.starts[axis].evaluate({})));
        for (std::int64_t& offset : axes.back()) offset *= strides[axis];
    }
    return pick(operands[0], std::move(axes), shape);
}

HostArray compute(const ir::Pad& pad, Operands operands, const Shape& shape) {
    const Shape& source = operands[0].shape();
    const Shape strides = dense_strides(source);
    std::vector<Offsets> axes;
    for (const int axis : all_axes(shape.size())) {
        axes.push_back(progression(shape[axis], 1, -pad.before[axis].evaluate({})));
        for (std::int64_t& offset : axes.back()) {
            offset = unpad(offset, source[axis], pad.mode);
            if (offset != outside) offset *= strides[axis];
        }
    }
    return pick(operands[0], std::move(axes), shape, pad.fill);
}

HostArray compute(const ir::Concat& concat, Operands operands, const Shape& shape) {
    const auto rows = static_cast<std::size_t>(element_count({shape.begin(), shape.begin() + concat.axis}));
    std::vector<std::byte> bytes(element_count(shape) * size_of(operands[0].dtype()));
    auto target = bytes.begin();
    for (std::size_t row = 0; row < rows; ++row) {
        for (const HostArray& operand : operands) {
            const std::size_t length = operand.bytes().size() / rows;
            target = std::copy_n(operand.bytes().data() + (row * length), length, target);
        }
    }
    return {operands[0].dtype(), shape, std::move(bytes)};
}

HostArray compute(const ir::Window& window, Operands operands, const Shape& shape) {
    const Shape strides = dense_strides(operands[0].shape());
    std::vector<Offsets> axes = in_order(operands[0].shape());
    const std::size_t first = strides.size() - window.sizes.size();
    for (std::size_t i = 0; i < window.sizes.size(); ++i) {
        axes[first + i] = progression(shape[first + i], window.strides[i] * strides[first + i]);
        axes.push_back(progression(window.sizes[i], window.dilations[i] * strides[first + i]));
    }
    return pick(operands[0], std::move(axes), shape);
}

HostArray compute(const ir::Gather& gather, Operands operands, const Shape& shape) {
    const Shape& source = operands[0].shape();
    const std::int64_t extent = source[gather.axis];
    const std::int64_t stride = dense_strides(source)[gather.axis];
    std::vector<Offsets> axes = in_order(source);
    axes[gather.axis] = to_lanes<std::int64_t>(operands[1]);
    for (std::int64_t& index : axes[gather.axis]) {
        // A u64 that reads as negative lies beyond the end.
        if (index < 0) index = operands[1].dtype() == u64 ? extent : index + extent;
        index = std::clamp<std::int64_t>(index, 0, extent - 1) * stride;
    }
    return pick(operands[0], std::move(axes), shape);
}

HostArray compute(const ir::Lookup& lookup, Operands operands, const Shape& shape) {
    const Shape& source = operands[0].shape();
    Offsets positions(element_count(shape));
    for (std::int64_t point = 0; point < std::ssize(positions); ++point) {
        const kernel::Coordinates axes = kernel::unflatten(point, shape);
        std::int64_t& position = positions[point];
        for (std::size_t axis = 0; axis < source.size() && position != outside; ++axis) {
            const std::int64_t at = lookup.at[axis].substitute(axes).constant();
            position = at >= 0 && at < source[axis] ? (position * source[axis]) + at : outside;
        }
    }
    return pick(operands[0], {positions}, shape);
}

}  // namespace ferrule::reference
