#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ops/regions.hpp"

// A loop runs again to record what each step started from, and then a second loop goes through the steps backwards.

namespace ferrule::autodiff {
namespace {

using namespace ops;

template <class T>
std::vector<T> run_of(const std::vector<T>& items, std::size_t first, std::size_t last) {
    return {items.begin() + static_cast<std::ptrdiff_t>(first), items.begin() + static_cast<std::ptrdiff_t>(last)};
}

/// A loop with what `ir::Loop` has: carried values, sequences and invariants as operands.
class Reversal {
public:
    /// The region's outputs from `first_output` on are the next carried values and the elements.
    Reversal(Step step, const ir::Loop& loop, std::size_t first_output)
        : step_(std::move(step)), loop_(loop), first_output_(first_output) {
        for (std::size_t i = 0; i < step_.operands.size(); ++i) {
            // A carried value may come to depend on a source in a later step.
            if (i < loop.carried) step_.wanted[i] = is_float(step_.operands[i].dtype());
            if (step_.wanted[i]) (is_sequence(i) ? stacked_ : carried_).push_back(i);
        }
    }

    /// `history` holds each carried value as it was before each step.
    Gradients run(const Values& history) const {
        Values initial;
        for (const std::size_t i : carried_) {
            // The sum over all steps for an invariant is kept wide.
            initial.push_back(i < loop_.carried ? or_zeros(step_.incoming[i], step_.results[i])
                                                : full_like(widen(step_.operands[i]), 0));
        }
        Values sequences = both(history, run_of(step_.operands, loop_.carried, varying()));
        for (const auto& gradient : run_of(step_.incoming, loop_.carried, step_.incoming.size())) {
            if (gradient) sequences.push_back(*gradient);
        }
        const auto body = [&](const Values& carried, const Values& elements) { return back(carried, elements); };
        const LoopResult result = loop(loop_.count, initial, body, {.sequences = sequences, .reverse = !loop_.reverse});

        Gradients gradients(step_.operands.size());
        for (std::size_t i = 0; i < carried_.size(); ++i)
            gradients[carried_[i]] = narrow(result.carried[i], step_.operands[carried_[i]].dtype());
        for (std::size_t i = 0; i < stacked_.size(); ++i) gradients[stacked_[i]] = result.stacked[i];
        return gradients;
    }

private:
    std::size_t varying() const { return loop_.carried + loop_.sequences; }
    bool is_sequence(std::size_t operand) const { return operand >= loop_.carried && operand < varying(); }

    LoopResult back(const Values& carried, const Values& elements) const {
        const Values arguments =
            both(run_of(elements, 0, varying()), run_of(step_.operands, varying(), step_.operands.size()));
        const Inlined body = inline_region(step_.results[0].graph(), *step_.node.regions[0], arguments);
        Gradients seeds(body.outputs.size());
        for (std::size_t i = 0; i < carried_.size() && carried_[i] < loop_.carried; ++i)
            seeds[first_output_ + carried_[i]] = carried[i];
        for (std::size_t i = loop_.carried, next = varying(); i < step_.incoming.size(); ++i) {
            if (step_.incoming[i]) seeds[first_output_ + i] = elements[next++];
        }
        const Gradients found = sweep_region(body, seeds, step_.wanted);

        LoopResult result;
        for (std::size_t i = 0; i < carried_.size(); ++i) {
            const Value gradient = or_zeros(found[carried_[i]], arguments[carried_[i]]);
            result.carried.push_back(carried_[i] < loop_.carried ? gradient : carried[i] + widen(gradient));
        }
        for (const std::size_t i : stacked_) result.stacked.push_back(or_zeros(found[i], arguments[i]));
        return result;
    }

    Step step_;
    ir::Loop loop_;
    std::size_t first_output_;
    /// The operands whose gradients the backward loop carries, and those whose gradients it stacks.
    std::vector<std::size_t> carried_;
    std::vector<std::size_t> stacked_;
};

}  // namespace

Gradients rule(const ir::Loop& primitive, const Step& step) {
    const std::size_t varying = primitive.carried + primitive.sequences;
    const auto record = [&](const Values& carried, const Values& elements) {
        const Values arguments = both(both(carried, elements), run_of(step.operands, varying, step.operands.size()));
        const Values outputs = inline_region(step.results[0].graph(), *step.node.regions[0], arguments).outputs;
        return LoopResult{run_of(outputs, 0, primitive.carried), carried};
    };
    const LoopOptions options{run_of(step.operands, primitive.carried, varying), primitive.reverse};
    const Values history =
        primitive.carried == 0
            ? Values{}
            : loop(primitive.count, run_of(step.operands, 0, primitive.carried), record, options).stacked;
    return Reversal(step, primitive, 0).run(history);
}

Gradients rule(const ir::While& primitive, const Step& step) {
    const ir::Graph& region = *step.node.regions[0];
    Step rest = step;
    rest.operands.erase(rest.operands.begin());
    rest.wanted.erase(rest.wanted.begin());
    const Values initial = run_of(rest.operands, 0, primitive.carried);
    require(!initial.empty() && types_of(initial) == types_of(run_of(step.results, 0, primitive.carried)),
            "node '{}' has no gradient: the shapes that it carries change from step to step", step.node.source);
    const auto record = [&](const Values& carried) {
        const Values arguments = both(carried, run_of(rest.operands, primitive.carried, rest.operands.size()));
        const Values outputs = inline_region(initial[0].graph(), region, arguments).outputs;
        return WhileStep{outputs[0], {run_of(outputs, 1, primitive.carried + 1), carried}};
    };
    const Values history = do_while(step.operands[0], initial, record).stacked;
    Gradients gradients = Reversal(rest, {.count = history[0].extent(0), .carried = primitive.carried}, 1).run(history);
    gradients.insert(gradients.begin(), std::nullopt);
    return gradients;
}

Gradients rule(const ir::If& /*primitive*/, const Step& step) {
    const Values arguments = run_of(step.operands, 1, step.operands.size());
    const std::vector<bool> wanted = run_of(step.wanted, 1, step.wanted.size());
    const auto branch = [&](std::size_t region) {
        return [&, region] {
            const Inlined body = inline_region(arguments[0].graph(), *step.node.regions[region], arguments);
            const Gradients found = sweep_region(body, step.incoming, wanted);
            Values gradients;
            for (std::size_t i = 0; i < arguments.size(); ++i) {
                if (wanted[i]) gradients.push_back(or_zeros(found[i], arguments[i]));
            }
            return gradients;
        };
    };
    const Values gradients = if_else(step.operands[0], branch(0), branch(1));
    std::size_t next = 0;
    return step.for_each_wanted([&](std::size_t /*operand*/) { return gradients[next++]; });
}

}  // namespace ferrule::autodiff
