#include "runtime/dispatcher.hpp"

#include <set>
#include <utility>

#include "base/error.hpp"
#include "graph/pad_frames.hpp"
#include "graph/specialize.hpp"
#include "ops/graph_access.hpp"
#include "reference/oracle.hpp"
#include "runtime/view.hpp"

namespace ferrule::runtime {
namespace {

constexpr std::size_t max_settled_shapes = 32;

}  // namespace

Dispatcher::Dispatcher(const Graph& graph, std::shared_ptr<ProgramState> whole, CompileOptions options)
    : whole_(std::move(whole)),
      context_{whole_->device(), std::move(options), whole_->plans().weights(), whole_->arena()},
      launcher_(whole_->device(), whole_->inputs(), whole_->outputs(), whole_->arena()),
      by_shapes_(max_settled_shapes) {
    const ir::Graph& given = detail::GraphAccess::state(graph)->graph;
    if (compiler::first_decision(given) == nullptr) return;
    // Frames are padded once, not by each segment.
    ir::Graph nodes = ir::pad_frames(given, std::exchange(context_.options.pad_to_multiple, {}));
    if (compiler::may_settle_by_shapes(nodes)) {
        unsettled_ = std::move(nodes);
    } else {
        segments_ = std::make_shared<SegmentedGraph>(std::move(nodes), context_);
    }
}

std::pair<std::vector<Shape>, Dispatcher::Segments> Dispatcher::settle(std::vector<Shape> shapes) const {
    ir::Graph graph = ir::specialize(unsettled_.value(), shapes, reference::constant_oracle());
    if (compiler::first_decision(graph) == nullptr) return {std::move(shapes), nullptr};
    return {std::move(shapes), std::make_shared<SegmentedGraph>(std::move(graph), context_)};
}

Dispatcher::Segments Dispatcher::segments_for(const std::vector<Shape>& shapes) {
    if (!unsettled_) return segments_;
    return by_shapes_.find_or_make([&](const auto& key) { return key == shapes; }, [&] { return settle(shapes); });
}

Dispatcher::Segments Dispatcher::segments_for(std::span<const Tensor> inputs) {
    if (!unsettled_) return segments_;
    // Shapes that were seen before cost no allocation.
    const auto matches = [&](const auto& key) { return std::ranges::equal(key, inputs, {}, {}, &Tensor::shape); };
    return by_shapes_.find_or_make(matches, [&] {
        std::vector<Shape> shapes;
        for (const Tensor& input : inputs) shapes.push_back(input.shape());
        return settle(std::move(shapes));
    });
}

Event Dispatcher::call(std::span<const Tensor> inputs, std::span<Output> outputs) {
    const Segments segments = segments_for(inputs);
    return segments ? deliver(segments->run(inputs, {}, {}), inputs, outputs) : whole_->call(inputs, outputs);
}

Event Dispatcher::deliver(const std::vector<Tensor>& results, std::span<const Tensor> inputs,
                          std::span<Output> outputs) const {
    std::set<const Storage*> taken;
    for (const Tensor& input : inputs) taken.insert(TensorAccess::of(input).storage.get());
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (outputs[i].given) {
            launcher_.check_given(i, results[i].shape(), inputs, outputs);
        } else {
            // A branch or a loop may pass a tensor through, but each output is a new one.
            const bool is_new = taken.insert(TensorAccess::of(results[i]).storage.get()).second;
            outputs[i].tensor = is_new ? results[i] : results[i].clone();
        }
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (outputs[i].given) outputs[i].tensor.value().copy_from(results[i]);
    }
    return whole_->device()->event(whole_->device()->timeline().mark());
}

}  // namespace ferrule::runtime
