#include "ops/sliding.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"

namespace ferrule::ops {
namespace {

template <class T>
std::vector<T> spelt_out(const std::vector<T>& items, std::size_t count, const char* role) {
    if (items.size() == 1) return std::vector<T>(count, items[0]);
    require(items.size() == count, "there are {} {} for {} spatial axes", items.size(), role, count);
    return items;
}

Extents amounts(const Extents& given, std::size_t count) {
    return given.empty() ? Extents(count, 0) : spelt_out(given, count, "amounts of padding");
}

}  // namespace

Shape for_each_axis(const Shape& numbers, std::size_t count, const char* role) {
    return spelt_out(numbers, count, role);
}

Sliding make_sliding(const Extents& window, const Shape& strides, const Shape& dilations, const Padding& padding) {
    const std::size_t count = window.size();
    Sliding sliding{.strides = for_each_axis(strides, count, "strides"),
                    .dilations = for_each_axis(dilations, count, "dilations"),
                    .spans = {},
                    .before = amounts(padding.before(), count),
                    .after = amounts(padding.after(), count)};
    for (const int axis : all_axes(count)) {
        require(sliding.strides[axis] > 0 && sliding.dilations[axis] > 0 && window[axis].number().value_or(1) > 0,
                "the window, strides and dilations must be positive");
        sliding.spans.push_back(((window[axis] - 1) * sliding.dilations[axis]) + 1);
    }
    return sliding;
}

Sliding make_sliding(const Extents& input, const Extents& window, const Shape& strides, const Shape& dilations,
                     const Padding& padding) {
    Sliding sliding = make_sliding(window, strides, dilations, padding);
    const std::optional<Padding::Same> same = padding.same();
    if (!same) return sliding;
    for (const int axis : all_axes(input.size())) {
        const Extent last_start = (input[axis] - 1) / sliding.strides[axis] * sliding.strides[axis];
        share_padding(sliding, axis, Extent::max(last_start + sliding.spans[axis] - input[axis], 0), *same);
    }
    return sliding;
}

void share_padding(Sliding& sliding, int axis, const Extent& total, Padding::Same same) {
    const Extent shared = Extent::max(total, 0);
    sliding.before[axis] = (same == Padding::Same::upper ? shared : shared + 1) / 2;
    sliding.after[axis] = total - sliding.before[axis];
}

}  // namespace ferrule::ops
