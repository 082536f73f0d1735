#include "compiler/select.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "compiler/precedents.hpp"
#include "compiler/stopwatch.hpp"

namespace ferrule::compiler {
namespace {

using Executables = std::vector<std::shared_ptr<device::Executable>>;

// A route is timed only if it is among its provider's best, and the cost model puts it near the best of all.
constexpr int max_timed_for_provider = 10;
constexpr double max_timed_ratio = 3;
/// Entrants run in the cost model's order, and a later one must win by more than the noise of timing.
constexpr double winning_margin = 1.02;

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
        run_in_parallel(pending.size(), target_.threads, [&](std::size_t i) {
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
};

std::string name_of(const Route& route) {
    return route.provider + " " + route.variant;
}

void put_first(std::vector<Route>& routes, std::vector<Route>::iterator route) {
    std::rotate(routes.begin(), route, route + 1);
}

std::vector<std::size_t> shortlist(const std::vector<Route>& routes, const CompileOptions& options) {
    const auto is_preferred = [&](const Route& route) {
        return std::ranges::count(options.preferred_providers, route.provider) > 0;
    };
    std::vector<std::size_t> entrants;
    std::map<std::string, int> counts;
    for (std::size_t i = 0; i < routes.size() && is_preferred(routes[i]) == is_preferred(routes[0]); ++i) {
        if (routes[i].estimated_seconds > max_timed_ratio * routes[0].estimated_seconds) break;
        if (++counts[routes[i].provider] <= max_timed_for_provider) entrants.push_back(i);
    }
    if (entrants.size() == 1) entrants.clear();
    return entrants;
}

void open(Contest& contest, const Tensors& tensors, const Target& target) {
    std::vector<Route>& routes = contest.routes;
    routes = find_routes(*contest.task, target);
    if (target.hasty && !target.options.reproducible) {
        // Even a winner that the disk cache knows is not worth packing the weights again.
        put_first(routes, routes.begin() + follow_precedent(*target.precedents, *contest.task, tensors, routes));
        return;
    }
    std::erase_if(routes, [](const Route& route) { return route.is_spare; });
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
        if (workshop.has_failed(route)) continue;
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
void build_winners(std::vector<Contest>& contests, Workshop& workshop) {
    for (bool settled = false; !settled;) {
        std::vector<const Stage*> stages;
        for (const Contest& contest : contests) {
            for (const Stage& stage : contest.routes[0].stages) stages.push_back(&stage);
        }
        workshop.build(stages);
        settled = true;
        for (Contest& contest : contests) {
            settled &= !workshop.has_failed(contest.routes[0]);
            std::erase_if(contest.routes, [&](const Route& route) { return workshop.has_failed(route); });
            require<Unsupported>(!contest.routes.empty(), "no provider could build '{}'", contest.task->label.summary);
        }
    }
}

}  // namespace

std::vector<Job> select_kernels(const std::vector<Task>& tasks, Tensors& tensors, const Target& target) {
    std::vector<Contest> contests;
    std::vector<std::size_t> contest_of_task;
    std::map<std::string, std::size_t> contest_of_form;
    for (const Task& task : tasks) {
        std::string form = std::visit([](const auto& work) { return to_string(work); }, task.work);
        const auto [entry, is_new] = contest_of_form.try_emplace(form, contests.size());
        if (is_new) contests.push_back({&task, std::move(form)});
        contest_of_task.push_back(entry->second);
    }
    run_in_parallel(contests.size(), target.threads, [&](std::size_t i) { open(contests[i], tensors, target); });

    Workshop workshop(target);
    std::vector<const Stage*> timed;
    for (const Contest& contest : contests) add_timed_stages(contest, timed);
    workshop.build(timed);
    Stopwatch stopwatch(target.backend);
    for (Contest& contest : contests) hold(contest, workshop, stopwatch, tensors, target);
    build_winners(contests, workshop);
    for (const Contest& contest : contests) {
        if (target.precedents != nullptr) set_precedent(*target.precedents, *contest.task, tensors, contest.routes[0]);
    }

    std::vector<Job> jobs;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        const Route& route = contests[contest_of_task[i]].routes[0];
        std::ranges::move(make_jobs(tasks[i], route, workshop.executables(route), tensors), std::back_inserter(jobs));
    }
    return jobs;
}

}  // namespace ferrule::compiler
