#include "compiler/tiling/dimensions.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/shape.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/passes/rewrite.hpp"

namespace ferrule::compiler::tiling {
namespace {

constexpr std::size_t max_dimensions = 4;
/// A contraction that is this many times smaller than the largest brings no axes of its own.
constexpr std::int64_t negligible_ratio = 16;
/// A layer is deep once its tensors are this many times shorter than the longest.
constexpr std::int64_t deep_ratio = 4;

/// Sorts the axes of all values into classes that a cut passes through together.
class AxisClasses {
public:
    explicit AxisClasses(const ir::Graph& graph) {
        for (ir::ValueId value = 0; value < graph.value_count(); ++value)
            firsts_.push_back(firsts_.back() + graph.type(value).shape.size());
        parents_.resize(firsts_.back());
        std::iota(parents_.begin(), parents_.end(), 0);
    }

    std::size_t of(ir::ValueId value, int axis) {
        std::size_t at = firsts_[value] + axis;
        while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
        return at;
    }

    void join(const ir::Node& node, ir::ValueId space, const Course& course) {
        for (std::size_t i = 0; i < course.links.size(); ++i) {
            const std::optional<int> axis = course.links[i].axis;
            if (!axis) continue;
            const std::size_t root = of(space, course.axis);
            parents_[of(node.operands[i], *axis)] = root;
        }
    }

private:
    std::vector<std::size_t> firsts_{0};
    std::vector<std::size_t> parents_;
};

/// Every way to cut one node.
struct Courses {
    const ir::Node* node;
    std::vector<Course> of_result{};
    std::vector<Course> of_sum{};
};

std::vector<Courses> list_courses(const ir::Graph& graph, AxisClasses& classes) {
    const std::vector<bool> constant = find_constants(graph);
    std::vector<Courses> all;
    for (const ir::Node& node : graph.nodes()) {
        Courses& courses = all.emplace_back(Courses{&node});
        const auto add = [&](std::vector<Course>& list, ir::ValueId space, const auto& find) {
            for (const int axis : all_axes(graph.type(space).shape.size())) {
                if (std::optional<Course> course = find(axis))
                    classes.join(node, space, list.emplace_back(std::move(*course)));
            }
        };
        add(courses.of_result, node.results[0],
            [&](int axis) { return course_of_result(graph, node, axis, constant); });
        if (const std::optional<ir::ValueId> terms = summed_operand(node))
            add(courses.of_sum, *terms, [&](int axis) { return course_of_sum(graph, node, axis); });
    }
    return all;
}

bool is_contraction(const ir::Node& node) {
    return node.is<ir::Conv, ir::Matmul, ir::FilterGradient>();
}

/// The nodes whose axes are worth cutting, the largest first: contractions, which tell a batch or an image's axis from
/// the channels, and any other node only if it is the largest of all.
std::vector<const Courses*> find_seeds(const ir::Graph& graph, const std::vector<Courses>& all) {
    const std::vector<bool> available = find_available(graph);
    const auto size = [&](const Courses* courses) {
        std::int64_t most = element_count(graph.shape(courses->node->results[0]));
        for (const ir::ValueId operand : courses->node->operands) {
            if (is_contraction(*courses->node)) most = std::max(most, element_count(graph.shape(operand)));
        }
        return most;
    };
    std::vector<const Courses*> seeds;
    for (const Courses& courses : all) {
        if (!available[courses.node->results[0]] && !is_view(graph, *courses.node)) seeds.push_back(&courses);
    }
    if (seeds.empty()) return seeds;
    std::ranges::stable_sort(seeds, std::greater(),
                             [&](const Courses* seed) { return std::pair(size(seed), is_contraction(*seed->node)); });
    const Courses* largest = seeds[0];
    std::erase_if(seeds, [&](const Courses* seed) {
        return seed != largest && (!is_contraction(*seed->node) || size(seed) < size(largest) / negligible_ratio);
    });
    std::ranges::stable_partition(seeds, [](const Courses* seed) { return is_contraction(*seed->node); });
    return seeds;
}

/// The dimension of each class that is in one. Parts of a graph that share no axis are cut side by side.
std::map<std::size_t, std::size_t> number_classes(const std::vector<const Courses*>& seeds, AxisClasses& classes) {
    std::map<std::size_t, std::size_t> numbers;
    for (const Courses* seed : seeds) {
        const ir::Node& node = *seed->node;
        const bool sums = node.is<ir::FilterGradient>();
        std::vector<std::size_t> own;
        std::set<std::size_t> taken;
        for (const Course& course : sums ? seed->of_sum : seed->of_result) {
            own.push_back(classes.of(sums ? node.operands[1] : node.results[0], course.axis));
            if (numbers.contains(own.back())) taken.insert(numbers[own.back()]);
        }
        if (!taken.empty() && !is_contraction(node)) continue;
        std::size_t next = 0;
        for (const std::size_t number : own) {
            while (taken.contains(next)) ++next;
            if (next < max_dimensions && numbers.try_emplace(number, next).second) ++next;
        }
    }
    return numbers;
}

}  // namespace

std::vector<bool> find_available(const ir::Graph& graph) {
    std::vector<bool> available(graph.value_count());
    std::vector<bool> varies(graph.value_count());
    for (const ir::Node& node : graph.nodes()) {
        const bool is_input = node.is<ir::Input>();
        const bool reads_input =
            is_input || std::ranges::any_of(node.operands, [&](ir::ValueId v) { return varies[v]; });
        const bool only_moves =
            is_view(graph, node) && std::ranges::all_of(node.operands, [&](ir::ValueId v) { return available[v]; });
        for (const ir::ValueId value : node.results) {
            varies[value] = reads_input;
            available[value] = is_input || !reads_input || only_moves || element_count(graph.shape(value)) == 0;
        }
    }
    return available;
}

std::vector<Dimension> find_dimensions(const ir::Graph& graph) {
    AxisClasses classes(graph);
    const std::vector<Courses> all = list_courses(graph, classes);
    const std::map<std::size_t, std::size_t> numbers = number_classes(find_seeds(graph, all), classes);

    const std::vector<std::optional<Course>> none(graph.value_count());
    std::vector<Dimension> dimensions;
    for (const auto& entry : numbers) dimensions.resize(std::max(dimensions.size(), entry.second + 1), {none, none});
    for (const Courses& courses : all) {
        const ir::Node& node = *courses.node;
        // Where a tensor has a dimension twice, as attention's scores do, the outer axis is cut.
        const auto enter = [&](const std::vector<Course>& list, ir::ValueId space, auto Dimension::* member) {
            for (const Course& course : list) {
                const auto number = numbers.find(classes.of(space, course.axis));
                if (number == numbers.end()) continue;
                Dimension& dimension = dimensions[number->second];
                if (std::optional<Course>& entry = (dimension.*member)[node.results[0]]; !entry) entry = course;
                dimension.is_spatial |= node.is<ir::Conv>() && course.axis > 0;
            }
        };
        enter(courses.of_result, node.results[0], &Dimension::of_result);
        if (const auto terms = summed_operand(node)) enter(courses.of_sum, *terms, &Dimension::of_sum);
    }
    return dimensions;
}

Dimension without_deep_layers(Dimension dimension) {
    if (!dimension.is_spatial) return dimension;
    std::int64_t longest = 0;
    for (const std::optional<Course>& course : dimension.of_result)
        longest = std::max(longest, course ? course->extent : 0);
    for (auto* list : {&dimension.of_result, &dimension.of_sum}) {
        for (std::optional<Course>& course : *list) {
            // The margin keeps a layer whose neighbours are padded or cropped together with them.
            if (course && course->extent * deep_ratio * 3 < longest * 2) course.reset();
        }
    }
    return dimension;
}

}  // namespace ferrule::compiler::tiling
