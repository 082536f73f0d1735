#include "autodiff/differences.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "autodiff/sweep.hpp"
#include "ferrule/ops.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using detail::GraphAccess;
using ops::Values;

std::vector<double> random_numbers(std::int64_t count, std::mt19937_64& generator) {
    std::vector<double> numbers(count);
    for (double& number : numbers) number = std::ldexp(static_cast<double>(generator() >> 11U), -52) - 1;
    return numbers;
}

/// Factors that differ from element to element, for a value of any shape.
Value factors_for(const Value& y, std::size_t number) {
    const Value positions = reshape(arange(y.graph(), ir::product(y.shape())), y.shape());
    return cast((fmod((positions * 7919) + (number * 131), 257)) - 100, y.dtype()) / 128;
}

}  // namespace

Differentiated::Differentiated(const Sample& sample) : inputs_(sample.inputs()) {
    const ir::Graph& source = GraphAccess::state(sample.graph())->graph;
    std::map<ir::ValueId, Value> copies;
    Values arguments;
    for (const auto& [name, value] : source.inputs()) {
        arguments.push_back(graph_.input(name, source.type(value).dtype, source.type(value).shape));
        copies.emplace(value, arguments.back());
    }
    for (const ir::Node& node : source.nodes()) {
        if (node.is<ir::Input>()) continue;
        const auto* constant = node.as<ir::Constant>();
        if (constant != nullptr && constant->array.dtype() == sample.dtype() && node.source.empty()) {
            inputs_.push_back(constant->array);
            arguments.push_back(
                graph_.input(fmt::format("w{}", inputs_.size()), sample.dtype(), source.type(node.results[0]).shape));
            copies.emplace(node.results[0], arguments.back());
            continue;
        }
        Values operands;
        for (const ir::ValueId operand : node.operands) operands.push_back(copies.at(operand));
        const Values results = ops::emit_all(graph_, node, operands);
        for (std::size_t i = 0; i < results.size(); ++i) copies.emplace(node.results[i], results[i]);
    }

    Value total = full(graph_, sample.dtype(), {}, 0);
    for (std::size_t i = 0; i < source.outputs().size(); ++i) {
        const Value& y = copies.at(source.outputs()[i].value);
        if (y.dtype() == sample.dtype()) total = total + sum(y * factors_for(y, i));
    }
    graph_.output("total", total);
    *GraphAccess::state(forward_) = *GraphAccess::state(graph_);

    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i].dtype() == sample.dtype()) sources_.push_back(i);
    }
    Values xs;
    for (const std::size_t i : sources_) xs.push_back(arguments[i]);
    const autodiff::Gradients found = autodiff::sweep({total}, {full_like(total, 1)}, xs);
    for (std::size_t i = 0; i < xs.size(); ++i) graph_.output(std::to_string(i), autodiff::or_zeros(found[i], xs[i]));
    if (std::ranges::none_of(found, [](const auto& gradient) { return gradient.has_value(); })) sources_.clear();
}

bool Differentiated::is_finite() const {
    return std::isfinite(evaluate(forward_, inputs_)[0].at(0).real());
}

testing::AssertionResult Differentiated::matches_differences() const {
    constexpr double step = 1e-7;
    const std::vector<HostArray> results = evaluate(graph_, inputs_);
    std::mt19937_64 generator(inputs_.size());  // NOLINT(cert-msc51-cpp): a test must repeat.
    // All inputs move at once, each by its own random direction, so that a wrong gradient of any shows.
    std::vector<HostArray> ahead = inputs_;
    std::vector<HostArray> behind = inputs_;
    double slope = 0;
    double scale = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
        const HostArray& x = inputs_[sources_[i]];
        const std::vector<double> direction = random_numbers(x.size(), generator);
        const std::vector<double> gradient = reference::to_lanes<double>(results[i + 1]);
        std::vector<double> plus = reference::to_lanes<double>(x);
        std::vector<double> minus = plus;
        for (std::size_t k = 0; k < direction.size(); ++k) {
            scale += gradient[k] * gradient[k];
            plus[k] += step * direction[k];
            minus[k] -= step * direction[k];
            slope += gradient[k] * (plus[k] - minus[k]) / (2 * step);
        }
        ahead[sources_[i]] = array_of(plus, x.shape(), f64);
        behind[sources_[i]] = array_of(minus, x.shape(), f64);
    }
    const double total = results[0].at(0).real();
    const double difference =
        (evaluate(forward_, ahead)[0].at(0).real() - evaluate(forward_, behind)[0].at(0).real()) / (2 * step);
    // The second term is what the rounding of the total does to a difference.
    if (std::abs(slope - difference) <= (1e-6 * std::sqrt(scale)) + (1e-14 * std::abs(total) / step)) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the gradients give the slope " << slope << ", but a difference "
                                       << difference;
}

}  // namespace ferrule::test
