#include "compiler/tiling/ladder.hpp"

#include <algorithm>
#include <cmath>

#include "base/math.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/tiling/windows.hpp"

namespace ferrule::compiler::tiling {
namespace {

// Beyond these a plan would take too long to record or to run.
constexpr std::int64_t max_launches = 1 << 15;
constexpr double max_overhead = 16;
/// Each rung shortens the tiles along one dimension by at least this factor.
constexpr double least_refinement = 1.1;
/// A count that divides its axis may well be among this many that follow one which does not.
constexpr std::size_t look_ahead = 2;
/// About this many multiplications take as long as storing and loading an element.
constexpr double products_for_element = 32;

/// Roughly in proportion to the time that a node takes.
double work_of(const ir::Graph& graph, const ir::Node& node) {
    if (is_view(graph, node)) return 0;
    const auto size = [&](ir::ValueId value) { return static_cast<double>(element_count(graph.shape(value))); };
    const auto with_products = [&](ir::ValueId sums, ir::ValueId weights, std::int64_t channels) {
        return size(sums) * (1 + (size(weights) / static_cast<double>(channels) / products_for_element));
    };
    const ir::ValueId result = node.results[0];
    if (node.is<ir::Conv>()) return with_products(result, node.operands[1], graph.shape(result)[1]);
    if (node.is<ir::FilterGradient>()) return with_products(node.operands[1], result, graph.shape(result)[0]);
    if (node.is<ir::Matmul>())
        return size(result) * (1 + (static_cast<double>(graph.shape(node.operands[0]).back()) / products_for_element));
    // Most of the rest is fused into a neighbour.
    return (node.is<ir::Reduce>() ? size(node.operands[0]) : size(result)) / 8;
}

}  // namespace

Ladder::Ladder(const ir::Graph& graph, std::vector<Dimension> dimensions)
    : division_(graph, std::move(dimensions)), limits_(division_.rank(), 1) {
    for (const Phase& phase : division_.phases()) {
        for (std::size_t dimension = 0; dimension < limits_.size(); ++dimension)
            limits_[dimension] = std::max(limits_[dimension], Windows::most_tiles(division_, phase, dimension));
    }
    whole_work_ = estimate(Shape(limits_.size(), 1)).work;
}

const Ladder::Shares& Ladder::shares(std::size_t dimension, std::int64_t count) {
    const auto [entry, is_new] = shares_.try_emplace({dimension, count});
    Shares& shares = entry->second;
    if (!is_new) return shares;
    shares.of_value.resize(division_.graph().value_count(), 1);
    for (const Phase& phase : division_.phases()) {
        const Windows windows(division_, phase, dimension, count);
        shares.counts.push_back(windows.count());
        for (const ir::Node* node : phase.nodes) {
            const ir::ValueId value = node->results[0];
            if (const Course* course = windows.course(value))
                shares.of_value[value] =
                    static_cast<double>(windows.span(value).length) / static_cast<double>(course->extent);
        }
    }
    return shares;
}

Ladder::Estimate Ladder::estimate(const Shape& counts) {
    const ir::Graph& graph = division_.graph();
    std::vector<const Shares*> cuts;
    for (const std::int64_t count : counts) cuts.push_back(&shares(cuts.size(), count));
    Estimate total;
    for (std::size_t phase = 0; phase < division_.phases().size(); ++phase) {
        std::int64_t tiles = 1;
        for (const Shares* cut : cuts) tiles *= cut->counts[phase];
        total.launches += tiles;
        for (const ir::Node* node : division_.phases()[phase].nodes) {
            const ir::ValueId value = node->results[0];
            double share = 1;
            for (const Shares* cut : cuts) share *= cut->of_value[value];
            const double work = work_of(graph, *node) * share;
            total.work += work * static_cast<double>(tiles);
            if (work > 0 && division_.phases()[phase].is_tiled) {
                const ir::ValueId space = division_.is_total(value) ? summed_operand(*node).value() : value;
                total.memory += static_cast<double>(element_count(graph.shape(space))) * share;
            }
            if (summed_operand(*node) || node->is<ir::Conv>()) total.launches += tiles;
        }
    }
    return total;
}

std::optional<Grid> Ladder::refine(const Shape& counts) {
    const Estimate present = estimate(counts);
    std::optional<Grid> best;
    double best_price = 0;
    for (std::size_t dimension = 0; dimension < counts.size(); ++dimension) {
        const std::int64_t limit = limits_[dimension];
        Shape finer = counts;
        Estimate next = present;
        // Strides may round a slightly shorter tile up again.
        while (next.memory >= present.memory && finer[dimension] < limit && next.launches <= max_launches) {
            const auto length = static_cast<double>(ceil_div(limit, finer[dimension])) / least_refinement;
            finer[dimension] = ceil_div(limit, std::max<std::int64_t>(std::llrint(std::floor(length)), 1));
            next = estimate(finer);
        }
        const double overhead = next.work / whole_work_;
        if (next.memory >= present.memory || next.launches > max_launches || overhead > max_overhead) continue;
        const double price = std::log(next.work / present.work) / std::log(present.memory / next.memory);
        if (best && price >= best_price - 1e-9) continue;
        best = {finer, overhead};
        best_price = price;
    }
    return best;
}

const Grid* Ladder::rung(std::size_t index) {
    while (rungs_.size() <= index && !is_complete_) {
        std::optional<Grid> next = refine(rungs_.empty() ? Shape(limits_.size(), 1) : rungs_.back().counts);
        is_complete_ = !next;
        if (next) rungs_.push_back(std::move(*next));
    }
    return index < rungs_.size() ? &rungs_[index] : nullptr;
}

std::optional<Grid> Ladder::find(const std::function<bool(const Grid&)>& fits, double overhead) {
    // Every rung before `low` is too coarse. The strides double, since most budgets are met early.
    std::size_t low = 0;
    std::size_t high = 0;
    for (;; high = (2 * high) + 1) {
        if (rung(high) == nullptr) high = rungs_.size() - 1;
        if (rungs_.empty() || high < low) return std::nullopt;
        if (fits(rungs_[high])) break;
        if (rungs_[high].overhead >= overhead) return std::nullopt;
        low = high + 1;
    }
    while (low < high) {
        const std::size_t middle = (low + high) / 2;
        if (fits(rungs_[middle])) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Grid best = rungs_[high];
    for (std::size_t i = high + 1; i <= high + look_ahead && rung(i) != nullptr; ++i) {
        if (rungs_[i].overhead < 0.99 * best.overhead && fits(rungs_[i])) best = rungs_[i];
    }
    return best.overhead < overhead ? std::optional(best) : std::nullopt;
}

std::optional<Grid> Ladder::finest() {
    rung(SIZE_MAX);
    return rungs_.empty() ? std::nullopt : std::optional(rungs_.back());
}

std::vector<Ladder> list_ladders(const ir::Graph& graph) {
    const std::vector<Dimension> all = find_dimensions(graph);
    std::vector<Ladder> ladders;
    // A node that cannot be cut along one dimension may divide the graph badly, so each is also tried without others.
    for (auto end = all.begin(); end != all.end();) ladders.emplace_back(graph, std::vector(all.begin(), ++end));
    for (std::size_t i = 1; i < all.size(); ++i) ladders.emplace_back(graph, std::vector{all[i]});
    if (std::ranges::any_of(all, &Dimension::is_spatial)) {
        std::vector<Dimension> shallow;
        std::ranges::transform(all, std::back_inserter(shallow), without_deep_layers);
        ladders.emplace_back(graph, std::move(shallow));
    }
    return ladders;
}

}  // namespace ferrule::compiler::tiling
