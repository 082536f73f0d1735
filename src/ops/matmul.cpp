#include "ferrule/ops/matmul.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

Extents batch_of(const Value& x) {
    return part(x.shape(), 0, x.rank() - 2);
}

Value with_batch(const Value& x, const Extents& batch) {
    return broadcast_to(x, joined(batch, {x.extent(-2), x.extent(-1)}));
}

Value multiply_matrices(const Value& a, const Value& b) {
    if (b.rank() == 2) return emit(ir::Matmul{}, {a, b});
    const Extents batch = broadcast_shapes(batch_of(a), batch_of(b));
    const bool shared = ir::product(batch_of(b)) == 1;
    return emit(ir::Matmul{},
                {with_batch(a, batch), shared ? reshape(b, {b.extent(-2), b.extent(-1)}) : with_batch(b, batch)});
}

}  // namespace

Value matmul(const Value& a, const Value& b) {
    return named("matmul", a, [&] {
        require_rank(a, 1);
        require_rank(b, 1);
        const Value product =
            multiply_matrices(a.rank() == 1 ? expand_dims(a, {0}) : a, b.rank() == 1 ? expand_dims(b, {1}) : b);
        Axes added;
        if (a.rank() == 1) added.push_back(-2);
        if (b.rank() == 1) added.push_back(-1);
        return squeeze(product, added);
    });
}

Value linear(const Value& x, const Value& weights, const std::optional<Value>& bias) {
    return named("linear", x, [&] {
        require(weights.rank() == 2, "the weights have {} axes, not 2", weights.rank());
        const Value product = matmul(x, transpose(weights));
        return bias ? product + broadcast_to(*bias, product.shape()) : product;
    });
}

}  // namespace ferrule
