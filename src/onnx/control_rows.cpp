#include <algorithm>

#include "ferrule/ops.hpp"
#include "graph/names.hpp"
#include "onnx/defer.hpp"
#include "onnx/table.hpp"
#include "ops/regions.hpp"

namespace ferrule::onnx {
namespace {

using ops::Values;

template <class T>
std::vector<T> part(const std::vector<T>& list, std::size_t first, std::size_t count = std::dynamic_extent) {
    const auto kept = std::span(list).subspan(first, count);
    return {kept.begin(), kept.end()};
}

void give_all(Call& c, const auto& results) {
    for (const auto& result : results) c.give(result);
}

bool is_true(const HostArray& condition) {
    require(condition.size() == 1, "a condition has {} elements", condition.size());
    return condition.at(0).integer() != 0;
}

void import_if(Call& c) {
    const auto branch = [&](std::string_view name) {
        return [&c, name] { return as_tensors(c.run(name, {}), "a result of a branch"); };
    };
    if (!c.host().array(c[0]) && !c.host().is_symbolic(c[0])) {
        try {
            return give_all(c, if_else(c[0], branch("then_branch"), branch("else_branch")));
        } catch (const InvalidArgument& error) {
            // The branches differ in rank, give sequences, or are not both meant for these shapes.
            throw Undecided(fmt::format("its condition is known only when the model runs, and {}", error.what()),
                            {c[0]});
        }
    }
    const bool holds = is_true(c.array(0));
    c.ignore(holds ? "else_branch" : "then_branch");
    give_all(c, c.run(holds ? "then_branch" : "else_branch", {}));
}

/// ONNX's Loop, in the first of three forms that fits it.
class Loop {
public:
    explicit Loop(Call& c) : c_(c), limit_(c.optional(0)), condition_(c.optional(1)) {
        for (std::size_t i = 2; i < c.input_count(); ++i) initial_.push_back(c.item(i));
        require(limit_ || condition_, "it has neither a number of steps nor a condition, so it never ends");
        require(c.output_count() >= initial_.size(), "it has fewer outputs than carried values");
        if (limit_) limit_ = reshape(*limit_, {});
    }

    Items import() {
        const auto is_tensor = [](const Item& item) { return std::holds_alternative<Value>(item); };
        if (!std::ranges::all_of(initial_, is_tensor)) return unrolled();
        try {
            const std::optional<Extent> count = known_count();
            const LoopResult result = count ? counted(*count) : open_ended();
            Items items(result.carried.begin(), result.carried.end());
            items.insert(items.end(), result.stacked.begin(), result.stacked.end());
            return items;
        } catch (const Irregular&) {
            return unrolled();
        } catch (const Undecided& cause) {
            if (std::ranges::none_of(cause.needed(), varies_by_step)) throw;
            return unrolled();
        }
    }

private:
    /// Ends the tracing of a body whose steps must each be imported by themselves.
    struct Irregular : std::exception {};

    struct Step {
        Value goes_on;
        Items carried;
        Values elements;
    };

    /// Longer loops are left to the host, since a plan holds the kernels of every step.
    static constexpr std::int64_t most_steps = 4096;

    Value truth() const { return full(c_.graph(), boolean, {}, true); }
    bool always(const Value& condition) const {
        const std::optional<HostArray> known = c_.host().array(condition);
        return known && is_true(*known);
    }

    Step step(const Value& number, const Items& carried) const {
        Items arguments{number, truth()};
        arguments.insert(arguments.end(), carried.begin(), carried.end());
        const Items results = c_.run("body", arguments);
        require(results.size() > carried.size(), "its body has too few outputs");
        return {condition_ ? reshape(as_tensor(results[0], "the condition"), {}) : truth(),
                part(results, 1, carried.size()), as_tensors(part(results, 1 + carried.size()), "a stacked result")};
    }

    /// A step on tensors that keep their ranks.
    std::pair<Value, LoopResult> regular_step(const Value& number, const Values& carried) const {
        const Step next = step(number, {carried.begin(), carried.end()});
        LoopResult result{{}, next.elements};
        for (const Item& item : next.carried) {
            const Value* value = std::get_if<Value>(&item);
            if (value == nullptr || value->rank() != carried[result.carried.size()].rank()) throw Irregular();
            result.carried.push_back(*value);
        }
        return {next.goes_on, std::move(result)};
    }

    /// The number of steps, if it follows from constants and shapes.
    std::optional<Extent> known_count() const {
        const std::optional<Extents> limit = limit_ ? c_.host().extents(*limit_) : std::nullopt;
        if (!limit || (condition_ && !always(*condition_))) return std::nullopt;
        const Extent count = Extent::max(limit->at(0), 0);
        return count.number().value_or(0) > most_steps || ir::depends_on_data(count) ? std::nullopt
                                                                                     : std::optional(count);
    }

    LoopResult counted(const Extent& count) const {
        struct EndsEarly : std::exception {};
        const auto body = [&](const Values& carried, const Values& number) {
            const std::size_t measured = c_.host().measured().size();
            auto [goes_on, result] = regular_step(number[0], carried);
            if (!always(goes_on)) throw EndsEarly();
            // Shapes that follow from the step's number cost nothing once the steps are apart.
            if (c_.host().measured().size() > measured ||
                !std::ranges::equal(carried, result.carried, {}, &Value::shape, &Value::shape)) {
                throw Irregular();
            }
            return result;
        };
        try {
            return loop(count, as_tensors(initial_, "a carried value"), body,
                        {.sequences = {arange(c_.graph(), count)}});
        } catch (const EndsEarly&) {
            return open_ended();
        }
    }

    LoopResult open_ended() const {
        const auto goes_on = [&](const Value& condition, const Value& done) {
            return limit_ ? reshape(condition, {}) & (done < *limit_) : condition;
        };
        Values start = as_tensors(initial_, "a carried value");
        start.push_back(full(c_.graph(), i64, {}, 0));
        LoopResult last =
            ops::do_while(goes_on(condition_.value_or(truth()), start.back()), start, [&](const Values& carried) {
                auto [condition, result] = regular_step(carried.back(), part(carried, 0, initial_.size()));
                const Value done = result.carried.emplace_back(carried.back() + 1);
                return ops::WhileStep{goes_on(condition, done), std::move(result)};
            });
        last.carried.pop_back();
        return last;
    }

    Items unrolled() const {
        const std::int64_t limit = limit_ ? c_.scalar(0).integer() : most_steps + 1;
        Items carried = initial_;
        std::vector<Values> elements(c_.output_count() - carried.size());
        const auto number = [&](std::int64_t done) { return full(c_.graph(), i64, {}, done); };
        Value condition = condition_.value_or(truth());
        for (std::int64_t done = 0; done < limit && is_true(c_.elements(condition, "its condition")); ++done) {
            require<Unsupported>(
                done < most_steps,
                "a loop that carries sequences, or whose steps differ in form, may have at most {} steps", most_steps);
            Step next = step(number(done), carried);
            require(next.elements.size() >= elements.size(), "its body has too few outputs");
            for (std::size_t i = 0; i < elements.size(); ++i) elements[i].push_back(next.elements[i]);
            carried = std::move(next.carried);
            condition = next.goes_on;
        }
        if (!elements.empty() && elements[0].empty()) {
            // A step that is never run tells the types.
            for (const Value& element : step(number(0), initial_).elements) {
                carried.emplace_back(full(c_.graph(), element.dtype(), ops::joined({0}, element.shape()), 0));
            }
            return carried;
        }
        for (const Values& list : elements) carried.emplace_back(stack(list, 0));
        return carried;
    }

    Call& c_;
    std::optional<Value> limit_;
    std::optional<Value> condition_;
    Items initial_;
};

/// A list attribute with a number, by default 0, for each of some inputs or outputs.
Axes for_each(Call& c, std::string_view name, std::size_t count) {
    const Shape numbers = c.integers(name, Shape(count, 0));
    require(numbers.size() == count, "its attribute '{}' needs {} numbers", name, count);
    return to_axes(numbers);
}

Value move_axis(const Value& x, int from, int to) {
    Axes order = all_axes(x.rank());
    order.erase(order.begin() + normalize_axis(from, x.rank()));
    order.insert(order.begin() + normalize_axis(to, x.rank()), normalize_axis(from, x.rank()));
    return permute(x, order);
}

/// Gives the last states, and then the stacked outputs.
Values scan(Call& c, const Values& inputs) {
    const std::int64_t count = c.integer("num_scan_inputs");
    require(count > 0 && count <= std::ssize(inputs), "num_scan_inputs is {}, of {} inputs", count, inputs.size());
    const std::size_t states = inputs.size() - count;
    Values sequences = part(inputs, states);
    const Axes axes = for_each(c, "scan_input_axes", count);
    const Axes backward = for_each(c, c.opset() < 9 ? "directions" : "scan_input_directions", count);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
        sequences[i] = move_axis(backward[i] != 0 ? flip(sequences[i], axes[i]) : sequences[i], axes[i], 0);
    }
    const auto body = [&](const Values& carried, const Values& elements) {
        Items arguments(carried.begin(), carried.end());
        arguments.insert(arguments.end(), elements.begin(), elements.end());
        const Values results = as_tensors(c.run("body", arguments), "a result of its body");
        require(results.size() >= states, "its body has fewer outputs than states");
        return LoopResult{part(results, 0, states), part(results, states)};
    };
    auto [results, stacked] = loop(sequences[0].extent(0), part(inputs, 0, states), body, {.sequences = sequences});
    const Axes output_axes = for_each(c, "scan_output_axes", stacked.size());
    const Axes prepended = for_each(c, "scan_output_directions", stacked.size());
    for (std::size_t i = 0; i < stacked.size(); ++i) {
        results.push_back(move_axis(prepended[i] != 0 ? flip(stacked[i], 0) : stacked[i], 0, output_axes[i]));
    }
    return results;
}

void import_scan(Call& c) {
    if (c.opset() >= 9) return give_all(c, scan(c, c.inputs()));
    // The first version has a batch axis in front of everything.
    const Values batched = c.inputs(1);
    const auto one = [&](const Values& /*carried*/, const Values& inputs) { return LoopResult{{}, scan(c, inputs)}; };
    give_all(c, loop(batched[0].extent(0), {}, one, {.sequences = batched}).stacked);
}

}  // namespace

Rows control_rows() {
    return {
        {"If", import_if},
        {"Loop", [](Call& c) { give_all(c, Loop(c).import()); }},
        {"Scan", import_scan, 8},
    };
}

}  // namespace ferrule::onnx
