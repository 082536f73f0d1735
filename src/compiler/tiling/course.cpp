#include "compiler/tiling/course.hpp"

#include <algorithm>
#include <numeric>

#include "base/shape.hpp"
#include "reference/oracle.hpp"

namespace ferrule::compiler::tiling {
namespace {

/// Finds the links of one node along one axis. Each rule says whether the node can be cut there.
class Linker {
public:
    Linker(const ir::Graph& graph, const ir::Node& node, ir::ValueId space, int axis)
        : graph_(graph),
          node_(node),
          space_(graph.shape(space)),
          axis_(axis),
          course_{axis, space_[axis], 1, std::vector<Link>(node.operands.size())} {}

    std::optional<Course> along_result(const std::vector<bool>& constant) && {
        has_constant_indices_ = node_.is<ir::Gather>() && constant[node_.operands[1]];
        return finish(node_.results.size() == 1 && can_cut() &&
                      std::visit([this](const auto& primitive) { return this->follow(primitive); }, node_.primitive));
    }

    std::optional<Course> along_sum() && {
        return finish(can_cut() &&
                      std::visit([this](const auto& primitive) { return this->sum(primitive); }, node_.primitive));
    }

private:
    Shape operand(std::size_t i) const { return graph_.shape(node_.operands[i]); }
    int rank(std::size_t i) const { return static_cast<int>(graph_.type(node_.operands[i]).shape.size()); }

    bool can_cut() const {
        return course_.extent > 1 && std::ranges::none_of(node_.operands, [&](ir::ValueId value) {
                   return element_count(graph_.shape(value)) == 0;
               });
    }

    std::optional<Course> finish(bool found) { return found ? std::optional(std::move(course_)) : std::nullopt; }

    bool link(std::size_t i, int axis, std::int64_t step = 1, Margins padding = {}) {
        course_.links[i] = {axis, operand(i)[axis], step, padding};
        return true;
    }

    bool link_all() {
        for (std::size_t i = 0; i < node_.operands.size(); ++i) link(i, axis_);
        return true;
    }

    bool link_input(const ir::Conv& conv) {
        if (axis_ == 0) return link(0, 0);
        const int i = axis_ - 2;
        return i >= 0 &&
               link(0, axis_, conv.strides[i], {conv.pad_before[i].evaluate({}), conv.pad_after[i].evaluate({})});
    }

    static bool follow(const auto& /*primitive*/) { return false; }
    bool follow(const ir::Map& /*map*/) { return link_all(); }
    bool follow(const ir::Cast& /*cast*/) { return link_all(); }
    bool follow(const ir::Reduce& /*reduce*/) { return link_all(); }
    bool follow(const ir::Concat& concat) { return axis_ != concat.axis && link_all(); }
    bool follow(const ir::Scan& scan) { return axis_ != scan.axis && link_all(); }
    bool follow(const ir::Sort& sort) { return axis_ != sort.axis && link_all(); }
    bool follow(const ir::Permute& permute) { return link(0, permute.order[axis_]); }
    bool follow(const ir::Broadcast& /*broadcast*/) { return operand(0)[axis_] == 1 || link_all(); }
    bool follow(const ir::Slice& slice) { return slice.steps[axis_] > 0 && link(0, axis_, slice.steps[axis_]); }
    bool follow(const ir::Conv& conv) { return link_input(conv); }

    bool follow(const ir::Pad& pad) {
        const Margins padding{pad.before[axis_].evaluate({}), pad.after[axis_].evaluate({})};
        return (pad.mode != ir::PadMode::wrap || padding == Margins{}) && link(0, axis_, 1, padding);
    }

    bool follow(const ir::Window& window) {
        const auto i = axis_ - (rank(0) - std::ssize(window.sizes));
        return axis_ < rank(0) && link(0, axis_, i < 0 ? 1 : window.strides[i]);
    }

    /// Two axes that have as many elements outside them divide the same runs of elements.
    bool follow(const ir::Reshape& /*reshape*/) {
        const std::int64_t outside = element_count(Shape(space_.begin(), space_.begin() + axis_));
        const Shape from = operand(0);
        std::int64_t passed = 1;
        for (int axis = 0; axis < rank(0); passed *= from[axis++]) {
            const std::int64_t pieces = std::gcd(from[axis], course_.extent);
            if (passed != outside || pieces == 1) continue;
            course_.step = course_.extent / pieces;
            return link(0, axis, from[axis] / pieces);
        }
        return false;
    }

    bool follow(const ir::Matmul& /*matmul*/) {
        if (axis_ < rank(1) - 2) link(1, axis_);
        return axis_ < rank(0) - 1 && link(0, axis_);
    }

    bool follow(const ir::Gather& gather) {
        if (axis_ < gather.axis) return link(0, axis_);
        if (axis_ >= gather.axis + rank(1)) return link(0, axis_ + 1 - rank(1));
        if (axis_ == gather.axis && has_constant_indices_) link_positions();
        return link(1, axis_ - gather.axis);
    }

    bool follow(const ir::Scatter& scatter) {
        return axis_ != scatter.axis && link(0, axis_) && link(2, axis_ < scatter.axis ? axis_ : axis_ + rank(1) - 1);
    }

    /// This is how a resize reads its input.
    void link_positions() {
        const std::optional<Shape> positions = reference::constant_indices(graph_, node_.operands[1]);
        if (!positions || std::ranges::min(*positions) < 0) return;
        link(0, axis_);
        Link& data = course_.links[0];
        const std::int64_t last = data.extent - 1;
        const std::int64_t taps = std::ssize(*positions) / course_.extent;
        for (auto first = positions->begin(); first != positions->end(); first += taps) {
            const auto [low, high] = std::minmax_element(first, first + taps);
            data.unread.push_back({std::min(*low, last), last - std::min(*high, last)});
        }
    }

    static bool sum(const auto& /*primitive*/) { return false; }
    bool sum(const ir::Reduce& reduce) { return std::ranges::binary_search(reduce.axes, axis_) && link_all(); }
    bool sum(const ir::Matmul& /*matmul*/) { return axis_ == rank(0) - 1 && link(0, axis_) && link(1, rank(1) - 2); }
    bool sum(const ir::FilterGradient& filter) { return link_input(filter.conv) && link(1, axis_); }

    const ir::Graph& graph_;
    const ir::Node& node_;
    Shape space_;
    int axis_;
    Course course_;
    bool has_constant_indices_ = false;
};

}  // namespace

Margins Course::spare_of(const Link& link, Margins spare) const {
    if (!link.unread.empty()) {
        Margins least{link.extent, link.extent};
        for (std::int64_t i = spare.before; i < extent - spare.after; ++i)
            least = {std::min(least.before, link.unread[i].before), std::min(least.after, link.unread[i].after)};
        return least;
    }
    // A tile that reaches into the padding at the far end has all the elements which that may mirror.
    const auto end = [&](std::int64_t margin, std::int64_t near_padding, std::int64_t far_padding) {
        return std::max<std::int64_t>(
            std::min((margin / step * link.step) - near_padding, link.extent - 1 - far_padding), 0);
    };
    return {end(spare.before, link.padding.before, link.padding.after),
            end(spare.after, link.padding.after, link.padding.before)};
}

std::optional<Course> course_of_result(const ir::Graph& graph, const ir::Node& node, int axis,
                                       const std::vector<bool>& constant) {
    return Linker(graph, node, node.results[0], axis).along_result(constant);
}

std::optional<ir::ValueId> summed_operand(const ir::Node& node) {
    if (node.is<ir::FilterGradient>()) return node.operands[1];
    return node.is<ir::Reduce, ir::Matmul>() ? std::optional(node.operands[0]) : std::nullopt;
}

std::optional<Course> course_of_sum(const ir::Graph& graph, const ir::Node& node, int axis) {
    return Linker(graph, node, summed_operand(node).value(), axis).along_sum();
}

Op combining_op(const ir::Node& node) {
    const auto* reduce = node.as<ir::Reduce>();
    return reduce != nullptr ? reduce->op : Op::add;
}

}  // namespace ferrule::compiler::tiling
