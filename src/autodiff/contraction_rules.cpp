#include "autodiff/rules.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/adjoints.hpp"

namespace ferrule::autodiff {
namespace {

using namespace ops;

Extents spatial(const Value& x) {
    return part(x.shape(), 2, x.rank());
}

}  // namespace

Gradients rule(const ir::Matmul& /*matmul*/, const Step& step) {
    const Value& a = step.operands[0];
    const Value& b = step.operands[1];
    const Value& g = step.gradient();
    return step.for_each_wanted([&](std::size_t i) {
        if (i == 0) return matmul(g, transpose(b));
        if (b.rank() > 2) return matmul(transpose(a), g);
        return transpose(emit(ir::FilterGradient{}, {flatten(a, 0, -2), flatten(g, 0, -2)}));
    });
}

Gradients rule(const ir::Conv& conv, const Step& step) {
    const Value& x = step.operands[0];
    const Value& weights = step.operands[1];
    return step.for_each_wanted([&](std::size_t i) {
        return i == 0 ? conv_input_adjoint(step.gradient(), weights, conv, spatial(x))
                      : emit(ir::FilterGradient{conv, spatial(weights)}, {x, step.gradient()});
    });
}

Gradients rule(const ir::FilterGradient& filter, const Step& step) {
    const Value& x = step.operands[0];
    const Value& dy = step.operands[1];
    const Value& weights = step.gradient();
    return step.for_each_wanted([&](std::size_t i) {
        if (filter.window.empty()) return i == 0 ? matmul(dy, weights) : linear(x, weights);
        return i == 0 ? conv_input_adjoint(dy, weights, filter.conv, spatial(x)) : emit(filter.conv, {x, weights});
    });
}

}  // namespace ferrule::autodiff
