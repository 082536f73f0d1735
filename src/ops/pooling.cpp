#include "ferrule/ops/pooling.hpp"

#include <limits>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/sliding.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// The windows of one pooling.
class Windows {
public:
    Windows(const Value& x, const PoolOptions& options)
        : sizes_(options.window), count_(static_cast<int>(sizes_.size())) {
        require(count_ > 0, "the window has no axes");
        require_rank(x, count_);
        input_ = part(x.shape(), x.rank() - count_, x.rank());
        sliding_ = make_sliding(input_, ir::to_extents(sizes_), options.strides.empty() ? sizes_ : options.strides,
                                options.dilations, options.padding);
        for (int i = 0; i < count_; ++i) {
            require(sliding_.before[i].number().value_or(0) >= 0 && sliding_.after[i].number().value_or(0) >= 0,
                    "the padding is negative");
            overhang_.push_back(options.ceil_mode ? overhang(i) : 0);
        }
    }

    const Extents& input() const { return input_; }
    /// The axes within a window, in the result of `of`.
    Axes axes() const { return axes_from(-count_, 0); }

    /// [..., windows..., elements of a window...], with `fill` for the elements outside `x`.
    Value of(const Value& x, Number fill) const {
        Extents after = sliding_.after;
        for (int i = 0; i < count_; ++i) after[i] = after[i] + overhang_[i];
        return slide(pad(x, sliding_.before, after, {.fill = fill}));
    }

    /// How many elements of each window count for a mean.
    Value divisors(const Value& like, bool count_padding) const {
        const Extents none(count_, 0);
        const bool padded = sliding_.before != none || sliding_.after != none;
        if (overhang_ == none && (count_padding || !padded)) return to_value(element_count(sizes_), like);
        const Value ones = full(like.graph(), like.dtype(), input_, 1);
        const Value counted = pad(ones, sliding_.before, sliding_.after, {.fill = count_padding ? 1 : 0});
        return sum(slide(pad(counted, none, overhang_)), axes());
    }

private:
    /// How far the last window of `ceil_mode` reaches beyond the padding.
    Extent overhang(int i) const {
        const std::int64_t stride = sliding_.strides[i];
        const Extent end = sliding_.before[i] + input_[i];
        const Extent room = end + sliding_.after[i] - sliding_.spans[i];
        const Extent last = Extent::min((room + stride - 1) / stride, (end - 1) / stride);
        return stride == 1 ? 0 : Extent::max((last * stride) - room, 0);
    }

    Value slide(const Value& x) const { return emit(ir::Window{sizes_, sliding_.strides, sliding_.dilations}, {x}); }

    Shape sizes_;
    int count_;
    Extents input_;
    Sliding sliding_;
    Extents overhang_;
};

Number lowest(const Value& x) {
    return to_number(identity(Op::max, x.dtype()));
}

}  // namespace

Value max_pool(const Value& x, const PoolOptions& options) {
    return composite("max_pool", {x}, [&](const Values& in) {
        const Windows windows(x, options);
        return max(windows.of(in[0], lowest(x)), windows.axes());
    });
}

Value argmax_pool(const Value& x, const PoolOptions& options) {
    return composite("argmax_pool", {x}, [&](const Values& in) {
        const Windows windows(x, options);
        constexpr auto nowhere = std::numeric_limits<std::int64_t>::max();
        const Value positions = reshape(arange(in[0].graph(), ir::product(windows.input())), windows.input());
        const Value elements = windows.of(widen(in[0]), lowest(x));
        Value wins = elements == max(elements, windows.axes(), {.keep_dims = true});
        if (is_float(x.dtype())) wins = wins | isnan(elements);
        return min(where(wins, windows.of(positions, nowhere), nowhere), windows.axes());
    });
}

Value average_pool(const Value& x, const PoolOptions& options) {
    return composite("average_pool", {x}, [&](const Values& in) {
        return float_formula("average_pool", in[0], [&](const Value& v) {
            const Windows windows(x, options);
            return sum(windows.of(v, 0), windows.axes()) / windows.divisors(v, options.count_padding);
        });
    });
}

Value lp_pool(const Value& x, double p, const PoolOptions& options) {
    return composite("lp_pool", {x}, [&](const Values& in) {
        require(p > 0, "p is {}, but must be positive", p);
        return float_formula("lp_pool", in[0], [&](const Value& v) {
            const Windows windows(x, options);
            return pow(sum(windows.of(pow(abs(v), p), 0), windows.axes()), 1 / p);
        });
    });
}

}  // namespace ferrule
