#include "compiler/budget.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "compiler/draft.hpp"
#include "compiler/lifetimes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/selection/select.hpp"
#include "compiler/tiling/ladder.hpp"
#include "compiler/tiling/phase_graph.hpp"
#include "ferrule/error.hpp"

namespace ferrule::compiler {
namespace {

using tiling::Grid;
using tiling::Ladder;

/// A workspace shows only once its kernel is compiled. If one breaks the budget, the search is held again for less.
constexpr int max_searches = 3;
/// A way of dividing must save this much work over a plainer one.
constexpr double least_gain = 1.03;
/// No budget is so large, and sums of it do not overflow.
constexpr std::size_t no_budget = std::numeric_limits<std::size_t>::max() / 2;

bool has_large_convolution(const ir::Graph& graph, std::int64_t most_elements) {
    const auto is_large = [&](ir::ValueId value) { return element_count(graph.shape(value)) > most_elements; };
    return std::ranges::any_of(graph.nodes(), [&](const ir::Node& node) {
        return node.is<ir::Conv, ir::FilterGradient>() && graph.type(node.results[0]).shape.size() > 2 &&
               (is_large(node.results[0]) || std::ranges::any_of(node.operands, is_large));
    });
}

/// The arena of a schedule's own tensors, before routes add theirs.
class Footprint {
public:
    explicit Footprint(const Schedule& schedule)
        : tasks_(schedule.tasks.size()), blocks_(lifetimes_by_task(schedule)), arena_(plan_arena(blocks_)) {}

    std::size_t bytes() const { return arena_.bytes; }
    /// What a route may add while each task runs.
    std::vector<std::size_t> rooms(std::size_t budget) const {
        return largest_gaps(blocks_, arena_, tasks_, std::max(budget, arena_.bytes));
    }

private:
    std::size_t tasks_;
    std::vector<Lifetime> blocks_;
    Arena arena_;
};

Solution build_within(Schedule schedule, std::size_t budget, const Target& target) {
    const auto rooms = budget == no_budget ? std::vector<std::size_t>() : Footprint(schedule).rooms(budget);
    std::vector<Job> jobs = select_kernels(schedule.tasks, schedule.tensors, target, rooms);
    Arena arena = plan_arena(lifetimes_by_task(schedule, jobs));
    return {std::move(schedule), std::move(jobs), std::move(arena)};
}

/// Drafts one graph in different ways.
class Search {
public:
    Search(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target)
        : graph_(share_duplicates(graph)),
          inputs_(inputs),
          target_(target),
          whole_(draft_whole(graph, inputs, target)) {}

    /// The schedule with the least work that fits without slow routes.
    std::optional<Schedule> fastest(std::size_t budget) {
        if (!has_large_convolution(graph_, target_.most_elements) && fits(whole_, budget)) return whole_;
        // Asking the providers takes far longer than a draft, and seldom changes the answer.
        std::optional<Schedule> likely = cheapest([&](const Ladder& ladder, const Grid& grid) {
            return is_small_enough(ladder, grid) && Footprint(draft(ladder, grid)).bytes() <= budget;
        });
        if (!likely || fits(*likely, budget)) return likely;
        return cheapest([&](const Ladder& ladder, const Grid& grid) {
            return is_small_enough(ladder, grid) && fits(draft(ladder, grid), budget);
        });
    }

    /// The schedule whose own tensors take least memory. It does not depend on the budget.
    Schedule leanest() {
        const std::size_t whole_bytes = Footprint(whole_).bytes();
        std::size_t least = whole_bytes;
        std::optional<Schedule> best;
        for (Ladder& ladder : ladders()) {
            const std::optional<Grid> grid = ladder.finest();
            if (!grid) continue;
            Schedule schedule = draft(ladder, *grid);
            if (const std::size_t bytes = Footprint(schedule).bytes(); bytes < least) {
                least = bytes;
                best = std::move(schedule);
            }
        }
        if (!best) return whole_;
        // Where the tensors between phases decide, fewer tiles do as well.
        const auto is_as_lean = [&](const Ladder& ladder, const Grid& grid) {
            return Footprint(draft(ladder, grid)).bytes() <= least;
        };
        return cheapest(is_as_lean).value_or(*best);
    }

    const Schedule& whole() const { return whole_; }

    /// Why tiles do not help more, as the end of a sentence.
    std::string obstacle(std::size_t budget) {
        if (graph_.bounds()) return ", since a plan for maximum extents is not cut into tiles";
        for (const Ladder& ladder : ladders()) {
            const ir::Node* node = ladder.division().obstacle();
            if (node == nullptr) continue;
            const ir::Type& type = graph_.type(node->operands[0]);
            if (element_count(graph_.shape(node->operands[0])) * size_of(type.dtype) > budget / 2)
                return fmt::format(", since node '{}' looks at all of {}, and no tile reaches across it", node->source,
                                   ir::to_string(type));
        }
        return "";
    }

private:
    using Test = std::function<bool(const Ladder&, const Grid&)>;

    std::vector<Ladder>& ladders() {
        if (!ladders_) ladders_ = graph_.bounds() ? std::vector<Ladder>() : tiling::list_ladders(graph_);
        return *ladders_;
    }

    Schedule draft(const Ladder& ladder, const Grid& grid) const {
        return draft_tiled(ladder.division(), grid.counts, inputs_, target_);
    }

    bool is_small_enough(const Ladder& ladder, const Grid& grid) const {
        const tiling::Division& division = ladder.division();
        return !has_large_convolution(graph_, target_.most_elements) ||
               std::ranges::none_of(division.phases(), [&](const tiling::Phase& phase) {
                   return has_large_convolution(make_phase_graph(division, phase, grid.counts).graph,
                                                target_.most_elements);
               });
    }

    bool fits(const Schedule& schedule, std::size_t budget) const {
        if (budget == no_budget) return true;
        const Footprint footprint(schedule);
        if (footprint.bytes() > budget) return false;
        return std::ranges::equal(rooms_for_speed(schedule.tasks, schedule.tensors, target_), footprint.rooms(budget),
                                  std::less_equal());
    }

    std::optional<Schedule> cheapest(const Test& test) {
        std::optional<std::pair<const Ladder*, Grid>> best;
        for (Ladder& ladder : ladders()) {
            const double to_beat = best ? best->second.overhead / least_gain : std::numeric_limits<double>::infinity();
            if (to_beat <= 1) break;
            if (auto grid = ladder.find([&](const Grid& next) { return test(ladder, next); }, to_beat))
                best = {&ladder, std::move(*grid)};
        }
        return best ? std::optional(draft(*best->first, best->second)) : std::nullopt;
    }

    ir::Graph graph_;
    std::span<const InputLayout> inputs_;
    const Target& target_;
    Schedule whole_;
    std::optional<std::vector<Ladder>> ladders_;
};

/// The plan that is left when no fast one fits. Whatever bytes it takes under one budget, it takes no more under a
/// budget of that many: each task has at least the same room, and one that has too little gets the same route.
Solution last_resort(Search& search, std::size_t budget, const Target& target) {
    Schedule schedule = search.leanest();
    const std::size_t least = Footprint(schedule).bytes();
    CompileOptions untimed = target.options;
    untimed.reproducible = true;
    const Target hopeless{target.backend, target.providers, target.cache, target.workers, untimed};
    Solution solution = build_within(std::move(schedule), budget, least > budget ? hopeless : target);
    const std::size_t needed = std::max(least, solution.arena.bytes);
    if (needed <= budget) return solution;
    throw OverBudget(fmt::format("no plan fits the memory budget of {} bytes{}; the smallest budget that would is {}",
                                 budget, search.obstacle(budget), needed),
                     needed);
}

}  // namespace

Solution solve(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target) {
    const std::uint64_t given = target.options.memory_budget;
    const std::size_t budget = given == 0 ? no_budget : std::min<std::uint64_t>(given, no_budget);
    if (budget == no_budget && !has_large_convolution(graph, target.most_elements)) {
        Schedule schedule = draft_whole(graph, inputs, target);
        std::vector<Job> jobs = select_kernels(schedule.tasks, schedule.tensors, target);
        Arena arena = plan_arena(lifetimes_by_job(schedule.tensors, jobs));
        return {std::move(schedule), std::move(jobs), std::move(arena)};
    }
    Search search(graph, inputs, target);
    std::size_t allowed = budget;
    for (int attempt = 0; attempt < max_searches; ++attempt) {
        std::optional<Schedule> schedule = search.fastest(allowed);
        if (!schedule) break;
        const std::size_t drafted = Footprint(*schedule).bytes();
        Solution solution = build_within(std::move(*schedule), budget, target);
        if (solution.arena.bytes <= budget) return solution;
        allowed = drafted - std::min(drafted, solution.arena.bytes - budget);
    }
    // Ferrule's own kernels take a convolution that is too large for a library and cannot be cut.
    return budget == no_budget ? build_within(search.whole(), budget, target) : last_resort(search, budget, target);
}

}  // namespace ferrule::compiler
