#include "compiler/selection/select.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/math.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "compiler/selection/precedents.hpp"
#include "compiler/selection/stopwatch.hpp"
#include "ferrule/cancellation.hpp"

namespace ferrule::compiler {
namespace {

using Executables = std::vector<std::shared_ptr<device::Executable>>;

// A route is timed only if it is among its provider's best, and the cost model puts it near the best of all.
constexpr int max_timed_for_provider = 10;
constexpr double max_timed_ratio = 3;
/// Work that is expected to take longer is left to the cost model: a timed run cannot be cancelled.
constexpr double max_timed_seconds = 1;
/// Entrants run in the cost model's order, and a later one must win by more than the noise of timing.
constexpr double winning_margin = 1.02;
/// Sooner than take a route that is this many times slower than the best, a plan is cut into more tiles.
constexpr double max_lean_ratio = 2;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// Compiles each distinct stage once, many at a time.
class Workshop {
public:
    explicit Workshop(const Target& target) : target_(target) {}

    void build(const std::vector<const Stage*>& stages) {
        std::vector<std::pair<const Stage*, std::shared_ptr<device::Executable>*>> pending;
        for (const Stage* stage : stages) {
            const auto [entry, is_new] = built_.try_emplace(stage->recipe);
            if (is_new) pending.emplace_back(stage, &entry->second);
        }
        target_.workers.run(pending.size(), [&](std::size_t i) {
            const auto [stage, result] = pending[i];
            *result = stage->kernel ? target_.backend.compile(*stage->kernel) : stage->build();
        });
    }

    /// One for each stage: null if it has not been built, or turned out not to work.
    Executables executables(const Route& route) const {
        Executables list;
        for (const Stage& stage : route.stages) {
            const auto entry = built_.find(stage.recipe);
            list.push_back(entry == built_.end() ? nullptr : entry->second);
        }
        return list;
    }

    bool has_failed(const Route& route) const {
        return std::ranges::any_of(route.stages, [&](const Stage& stage) {
            const auto entry = built_.find(stage.recipe);
            return entry != built_.end() && !entry->second;
        });
    }

private:
    const Target& target_;
    std::map<std::string, std::shared_ptr<device::Executable>> built_;
};

/// The choice of a route for all tasks of one form.
struct Contest {
    const Task* task = nullptr;
    std::string key;
    /// The first is the favourite, and in the end the winner.
    std::vector<Route> routes{};
    /// Those that are still to be timed.
    std::vector<std::size_t> entrants{};
    /// The least that any of the tasks has.
    std::size_t room = unlimited;
    /// What is left if no route fits that.
    std::optional<Route> leanest{};
};

/// One contest for each form of task, and the number of each task's.
std::pair<std::vector<Contest>, std::vector<std::size_t>> list_contests(const std::vector<Task>& tasks) {
    std::vector<Contest> contests;
    std::vector<std::size_t> contest_of_task;
    std::map<std::string, std::size_t> contest_of_form;
    for (const Task& task : tasks) {
        std::string form = std::visit([](const auto& work) { return to_string(work); }, task.work);
        const auto [entry, is_new] = contest_of_form.try_emplace(form, contests.size());
        if (is_new) contests.push_back({&task, std::move(form)});
        contest_of_task.push_back(entry->second);
    }
    return {std::move(contests), std::move(contest_of_task)};
}

/// The temporary memory that a route takes beside the task's own tensors. Only stages that are built show a workspace.
std::size_t own_bytes(const Task& task, const Route& route, const Tensors& tensors, Executables executables = {}) {
    Task alone;
    Tensors own;
    for (const TensorId tensor : task.slots) {
        alone.slots.push_back(own.size());
        own.push_back(tensors[tensor]);
    }
    executables.resize(route.stages.size());
    std::size_t bytes = 0;
    for (const Job& job : make_jobs(alone, route, executables, own)) {
        if (job.executable && !job.computes_constants(own))
            bytes += round_up(job.executable->workspace_bytes(), device::alignment);
    }
    for (const TensorInfo& tensor : std::span(own).subspan(task.slots.size())) {
        if (tensor.role == TensorInfo::Role::temporary) bytes += round_up(tensor.bytes, device::alignment);
    }
    return bytes;
}

bool is_near_best(const Route& route, const Route& best, double ratio, const CompileOptions& options) {
    const auto is_preferred = [&](const Route& one) {
        return std::ranges::count(options.preferred_providers, one.provider) > 0;
    };
    return &route == &best ||
           (is_preferred(route) == is_preferred(best) && route.estimated_seconds <= ratio * best.estimated_seconds);
}

bool is_out(const Contest& contest, const Route& route, const Workshop& workshop, const Tensors& tensors) {
    return workshop.has_failed(route) ||
           (contest.room != unlimited &&
            own_bytes(*contest.task, route, tensors, workshop.executables(route)) > contest.room);
}

/// Takes the routes out of a contest that do not work, or that need more than its room.
void weed(Contest& contest, const Workshop& workshop, const Tensors& tensors) {
    std::erase_if(contest.routes, [&](const Route& route) { return is_out(contest, route, workshop, tensors); });
    if (contest.routes.empty() && contest.room != unlimited) {
        contest.routes = {contest.leanest.value()};
        contest.room = unlimited;
    }
    require<Unsupported>(!contest.routes.empty(), "no provider could build '{}'", contest.task->label.summary);
}

std::string name_of(const Route& route) {
    return route.provider + " " + route.variant;
}

void put_first(std::vector<Route>& routes, std::vector<Route>::iterator route) {
    std::rotate(routes.begin(), route, route + 1);
}

std::vector<std::size_t> shortlist(const std::vector<Route>& routes, const CompileOptions& options) {
    std::vector<std::size_t> entrants;
    std::map<std::string, int> counts;
    for (std::size_t i = 0; i < routes.size() && is_near_best(routes[i], routes[0], max_timed_ratio, options); ++i) {
        if (routes[i].estimated_seconds <= max_timed_seconds && ++counts[routes[i].provider] <= max_timed_for_provider)
            entrants.push_back(i);
    }
    if (entrants.size() == 1) entrants.clear();
    return entrants;
}

void open(Contest& contest, const Workshop& workshop, const Tensors& tensors, const Target& target) {
    std::vector<Route>& routes = contest.routes;
    routes = find_routes(*contest.task, target);
    if (!target.hasty || target.options.reproducible)
        std::erase_if(routes, [](const Route& route) { return route.is_spare; });
    if (contest.room != unlimited) {
        // A vendor's workspace is not known yet, and generated kernels have next to none.
        contest.leanest = *std::ranges::min_element(routes, {}, [&](const Route& route) {
            return std::pair(own_bytes(*contest.task, route, tensors), route.provider != generated);
        });
        contest.key += fmt::format("\nin {} bytes\n", contest.room);
        weed(contest, workshop, tensors);
    }
    if (target.hasty && !target.options.reproducible) {
        // Even a winner that the disk cache knows is not worth packing the weights again.
        put_first(routes, routes.begin() + follow_precedent(*target.precedents, *contest.task, tensors, routes));
        return;
    }
    if (routes.size() == 1 || target.options.reproducible) return;
    // The rivals are part of the key, so that a new library, template or option has the contest held again.
    contest.key += target.backend.traits().identity + "\n" + join(target.options.preferred_providers, " ");
    for (const NamedProvider& entry : target.providers) contest.key += "\n" + entry.provider->description();
    contest.key += "\n" + join(routes, "\n", name_of);
    const auto remembered = std::ranges::find(routes, target.cache.find(contest.key).value_or(""), name_of);
    if (remembered != routes.end()) {
        put_first(routes, remembered);
    } else {
        contest.entrants = shortlist(routes, target.options);
    }
}

/// The stages that timing needs: packing constant weights can wait until the winner is known.
void add_timed_stages(const Contest& contest, std::vector<const Stage*>& stages) {
    for (const std::size_t entrant : contest.entrants) {
        for (const Stage& stage : contest.routes[entrant].stages) {
            if (!stage.runs_once) stages.push_back(&stage);
        }
    }
}

void hold(Contest& contest, const Workshop& workshop, Stopwatch& stopwatch, Tensors& tensors, const Target& target) {
    std::optional<std::size_t> winner;
    double best = std::numeric_limits<double>::infinity();
    const std::size_t tensor_count = tensors.size();
    for (const std::size_t entrant : contest.entrants) {
        const Route& route = contest.routes[entrant];
        if (is_out(contest, route, workshop, tensors)) continue;
        Cancellation::check();
        const std::vector<Job> jobs = make_jobs(*contest.task, route, workshop.executables(route), tensors);
        const double seconds = stopwatch.time(jobs, tensors, contest.routes[0].estimated_seconds, best);
        tensors.resize(tensor_count);
        if (seconds * winning_margin >= best) continue;
        winner = entrant;
        best = seconds;
    }
    if (!winner) return;
    put_first(contest.routes, contest.routes.begin() + static_cast<std::ptrdiff_t>(*winner));
    target.cache.insert(contest.key, name_of(contest.routes[0]));
}

/// Builds every favourite, moving on to the next route where one does not work. The generated route always does.
void build_winners(std::vector<Contest>& contests, Workshop& workshop, const Tensors& tensors) {
    for (bool settled = false; !settled;) {
        std::vector<const Stage*> stages;
        for (const Contest& contest : contests) {
            for (const Stage& stage : contest.routes[0].stages) stages.push_back(&stage);
        }
        workshop.build(stages);
        settled = true;
        for (Contest& contest : contests) {
            if (!is_out(contest, contest.routes[0], workshop, tensors)) continue;
            settled = false;
            weed(contest, workshop, tensors);
        }
    }
}

}  // namespace

std::vector<std::size_t> rooms_for_speed(const std::vector<Task>& tasks, const Tensors& tensors, const Target& target) {
    const auto [contests, contest_of_task] = list_contests(tasks);
    std::vector<std::size_t> least(contests.size(), unlimited);
    target.workers.run(contests.size(), [&](std::size_t i) {
        const Task& task = *contests[i].task;
        if (std::holds_alternative<kernel::Kernel>(task.work)) {
            least[i] = 0;
            return;
        }
        const std::vector<Route> routes = find_routes(task, target);
        for (const Route& route : routes) {
            if (least[i] > 0 && is_near_best(route, routes[0], max_lean_ratio, target.options))
                least[i] = std::min(least[i], own_bytes(task, route, tensors));
        }
    });
    std::vector<std::size_t> rooms;
    for (const std::size_t contest : contest_of_task) rooms.push_back(least[contest]);
    return rooms;
}

std::vector<Job> select_kernels(const std::vector<Task>& tasks, Tensors& tensors, const Target& target,
                                std::span<const std::size_t> rooms) {
    auto [contests, contest_of_task] = list_contests(tasks);
    for (std::size_t i = 0; i < rooms.size(); ++i) {
        std::size_t& room = contests[contest_of_task[i]].room;
        room = std::min(room, rooms[i]);
    }
    Workshop workshop(target);
    target.workers.run(contests.size(), [&](std::size_t i) { open(contests[i], workshop, tensors, target); });

    std::vector<const Stage*> timed;
    for (const Contest& contest : contests) add_timed_stages(contest, timed);
    workshop.build(timed);
    Stopwatch stopwatch(target.backend, target.options.memory_budget);
    for (Contest& contest : contests) hold(contest, workshop, stopwatch, tensors, target);
    stopwatch.release();
    build_winners(contests, workshop, tensors);
    for (const Contest& contest : contests) {
        if (target.precedents != nullptr) set_precedent(*target.precedents, *contest.task, tensors, contest.routes[0]);
    }

    std::vector<Job> jobs;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        const Route& route = contests[contest_of_task[i]].routes[0];
        for (Job& job : make_jobs(tasks[i], route, workshop.executables(route), tensors))
            jobs.emplace_back(std::move(job)).task = i;
    }
    return jobs;
}

}  // namespace ferrule::compiler
