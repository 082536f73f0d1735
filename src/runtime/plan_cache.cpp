#include "runtime/plan_cache.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "graph/bound.hpp"
#include "reference/oracle.hpp"
#include "runtime/buckets.hpp"

namespace ferrule::runtime {
namespace {

using compiler::InputLayout;

constexpr std::size_t max_exact_plans = 32;
constexpr std::size_t max_bounded_plans = 16;
/// A bucket may reach twice as far as its call, and a bounded plan's extents are i32.
constexpr std::int64_t max_bucketed_extent = std::numeric_limits<std::int32_t>::max() / 2;
/// Two cover the programs that have a first shape and a steady one, as a decoder or a stream with a short last block
/// do.
constexpr std::size_t max_early_calls = 2;

/// The compiler may make one of a weight gradient or a traced kernel too.
bool has_contractions(const ir::Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const ir::Node& node) {
        return node.is<ir::Conv, ir::Matmul, ir::FilterGradient, ir::Custom>() ||
               std::ranges::any_of(node.regions, [](const ir::Region& region) { return has_contractions(*region); });
    });
}

std::vector<Shape> shapes_of(const Layouts& layouts) {
    std::vector<Shape> shapes;
    for (const InputLayout& layout : layouts) shapes.push_back(layout.shape);
    return shapes;
}

bool is_dense(const InputLayout& layout) {
    if (element_count(layout.shape) == 0) return true;
    std::int64_t stride = 1;
    for (std::size_t axis = layout.shape.size(); axis-- > 0; stride *= layout.shape[axis]) {
        if (layout.shape[axis] != 1 && layout.strides[axis] != stride) return false;
    }
    return true;
}

bool lies_alike(const InputLayout& a, const InputLayout& b) {
    return a == b || (a.offset == b.offset && is_dense(a) && is_dense(b));
}

/// A total order, so that which plan a call gets, and with it the last bits, does not depend on the call before.
bool is_smaller(const LoadedPlan& a, const LoadedPlan& b) {
    if (a.data().temporary_bytes != b.data().temporary_bytes)
        return a.data().temporary_bytes < b.data().temporary_bytes;
    return std::ranges::lexicographical_compare(a.inputs(), b.inputs(), {}, &InputLayout::shape, &InputLayout::shape);
}

auto is_for(const Layouts& layouts) {
    return [&layouts](const LoadedPlan& plan) { return plan.inputs() == layouts; };
}

}  // namespace

template <class Fits>
std::shared_ptr<LoadedPlan> PlanCache::find(Plans& plans, const Fits& fits) {
    const std::scoped_lock lock(listing_);
    const auto found = std::ranges::find_if(plans, [&](const auto& plan) { return fits(*plan); });
    if (found == plans.end()) return nullptr;
    plans.splice(plans.begin(), plans, found);
    return *found;
}

/// `fits` is last called on the plan that is found.
template <class Fits>
std::shared_ptr<LoadedPlan> PlanCache::find_smallest(Plans& plans, const Fits& fits) {
    const std::scoped_lock lock(listing_);
    auto best = plans.end();
    for (auto plan = plans.begin(); plan != plans.end(); ++plan) {
        if ((best == plans.end() || is_smaller(**plan, **best)) && fits(**plan)) best = plan;
    }
    if (best == plans.end() || !fits(**best)) return nullptr;
    plans.splice(plans.begin(), plans, best);
    return *best;
}

std::shared_ptr<LoadedPlan> PlanCache::find_for_call(CallShapes& call) {
    if (auto plan = find(exact_, is_for(call.layouts))) return plan;
    call.shapes.resize(call.layouts.size());
    for (std::size_t i = 0; i < call.shapes.size(); ++i) call.shapes[i] = call.layouts[i].shape;
    const auto fits = [&](const LoadedPlan& plan) {
        return std::ranges::equal(plan.inputs(), call.layouts, lies_alike) &&
               plan.extents()->try_evaluate(call.shapes, call.extents);
    };
    if (auto plan = find_smallest(reserved_, fits)) return plan;
    return find_smallest(buckets_, fits);
}

std::shared_ptr<LoadedPlan> PlanCache::keep(Plans& plans, std::size_t limit, std::shared_ptr<LoadedPlan> plan) {
    ++device_->counters().plans_compiled;
    // Destroying a plan may wait for the device, so that happens after the lock is given up.
    Plans dropped;
    const std::scoped_lock lock(listing_);
    plans.push_front(plan);
    if (plans.size() > limit) dropped.splice(dropped.end(), plans, std::prev(plans.end()));
    return plan;
}

compiler::Target PlanCache::target(bool hasty) {
    compiler::Target target = device_->target(options_, has_contractions(graph_));
    target.precedents = &precedents_;
    target.hasty = hasty;
    return target;
}

std::shared_ptr<LoadedPlan> PlanCache::compile_exact(const Layouts& layouts, bool hasty) {
    device::Plan plan = compile_plan(graph_, layouts, target(hasty), weights_->cache);
    return keep(exact_, max_exact_plans, std::make_shared<LoadedPlan>(layouts, std::move(plan), device_));
}

std::shared_ptr<LoadedPlan> PlanCache::compile_bounded(const ir::Graph& flat, const ir::ExtentRanges& ranges,
                                                       Layouts layouts, const compiler::Target& target) {
    const ir::Graph graph = ir::bound(flat, ranges);
    for (std::size_t i = 0; i < layouts.size(); ++i) {
        if (ir::fixed_shape(flat.type(flat.inputs()[i].value).shape)) continue;
        layouts[i].shape = graph.shape(graph.inputs()[i].value);
        layouts[i].strides = dense_strides(layouts[i].shape);
    }
    device::Plan plan = compile_bounded_plan(graph, layouts, target, weights_->cache);
    return std::make_shared<LoadedPlan>(std::move(layouts), std::move(plan), device_, graph.bounds()->table(),
                                        target.strides);
}

std::shared_ptr<LoadedPlan> PlanCache::exact(const Layouts& layouts) {
    if (auto plan = find(exact_, is_for(layouts))) return plan;
    const std::scoped_lock compiling(weights_->compiling);
    if (auto plan = find(exact_, is_for(layouts))) return plan;
    return compile_exact(layouts, false);
}

std::shared_ptr<LoadedPlan> PlanCache::up_to(const Layouts& maxima) {
    return for_maxima(maxima_, maxima, false);
}

std::shared_ptr<LoadedPlan> PlanCache::reserve(const Layouts& maxima) {
    return for_maxima(reserved_, maxima, true);
}

std::shared_ptr<LoadedPlan> PlanCache::compile_up_to(const Layouts& maxima, const compiler::Target& target) {
    ExtentValues fixed;
    ir::ExtentRanges ranges;
    for (const auto& [name, value] : ir::values_of_names(graph_, shapes_of(maxima))) {
        if (value > 1) {
            ranges[name] = {.lowest = 1, .highest = value, .example = value};
        } else {
            fixed[name] = value;
        }
    }
    const ir::Graph flat = ir::flatten(graph_, fixed, reference::constant_oracle());
    return compile_bounded(flat, ranges, maxima, target);
}

std::shared_ptr<LoadedPlan> PlanCache::for_maxima(Plans& plans, const Layouts& maxima, bool packs_ports) {
    const std::scoped_lock compiling(weights_->compiling);
    if (auto plan = find(plans, is_for(maxima))) return plan;
    compiler::Target tuned = target(false);
    tuned.packs_ports = packs_ports;
    return keep(plans, max_bounded_plans, compile_up_to(maxima, tuned));
}

std::shared_ptr<LoadedPlan> PlanCache::with_strides(const Layouts& layouts, bool is_bounded,
                                                    const compiler::PortStrides& strides) {
    const std::scoped_lock compiling(weights_->compiling);
    compiler::Target tuned = target(false);
    tuned.strides = strides;
    std::shared_ptr<LoadedPlan> plan =
        is_bounded ? compile_up_to(layouts, tuned)
                   : std::make_shared<LoadedPlan>(layouts, compile_plan(graph_, layouts, tuned, weights_->cache),
                                                  device_, nullptr, strides);
    ++device_->counters().plans_compiled;
    return plan;
}

/// Null if this call needs an exact plan.
std::shared_ptr<LoadedPlan> PlanCache::try_bucket(const Layouts& layouts, const ExtentValues& values) try {
    ExtentValues changing = values;
    std::erase_if(changing, [&](const auto& entry) { return steady_.contains(entry.first); });
    // The extents of a segment may come from data, and be any number.
    const auto is_size = [](const auto& entry) { return entry.second > 0 && entry.second <= max_bucketed_extent; };
    if (!std::ranges::all_of(changing, is_size)) return nullptr;
    const ir::Graph flat = ir::flatten(graph_, steady_, reference::constant_oracle());
    for (std::size_t i = 0; i < layouts.size(); ++i) {
        const Extents& shape = flat.type(flat.inputs()[i].value).shape;
        if (ir::fixed_shape(shape) || ir::product(shape) == 0) continue;
        if (!is_dense(layouts[i]) || element_count(layouts[i].shape) == 0) return nullptr;
    }
    compiler::Target packed = target(true);
    packed.packs_ports = true;
    return keep(buckets_, max_bounded_plans,
                compile_bounded(flat, choose_bucket(flat, changing, largest_), layouts, packed));
} catch (const OverBudget&) {
    // Only an exact plan can be cut into tiles.
    return nullptr;
} catch (const Unsupported&) {
    can_bound_ = false;
    return nullptr;
} catch (const InvalidArgument&) {
    // An exact plan either takes these shapes or says what is wrong with them.
    return nullptr;
} catch (const OutOfMemory&) {
    return nullptr;
}

std::shared_ptr<LoadedPlan> PlanCache::for_call(CallShapes& call) {
    if (auto plan = find_for_call(call)) return plan;
    const std::scoped_lock compiling(weights_->compiling);
    if (auto plan = find_for_call(call)) return plan;

    const ExtentValues values = ir::values_of_names(graph_, shapes_of(call.layouts));
    if (early_calls_.empty()) steady_ = values;
    std::erase_if(steady_, [&](const auto& entry) { return values.at(entry.first) != entry.second; });
    for (const auto& [name, value] : values) largest_[name] = std::max(largest_[name], value);
    const bool is_known = std::ranges::count(early_calls_, values) > 0;
    const bool is_early = is_known || early_calls_.size() < max_early_calls;
    if (!is_early && can_bound_) {
        const std::shared_ptr<LoadedPlan> bucket = try_bucket(call.layouts, values);
        if (bucket) {
            bucket->extents()->evaluate(call.shapes, call.extents);
            return bucket;
        }
    }
    // A GPU takes so long to compile a second plan that timing it adds little.
    const bool hasty = !is_early || (!early_calls_.empty() && device_->id() == "cpu");
    std::shared_ptr<LoadedPlan> plan = compile_exact(call.layouts, hasty);
    if (is_early && !is_known) early_calls_.push_back(values);
    return plan;
}

}  // namespace ferrule::runtime
