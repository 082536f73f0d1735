#include "ferrule/ops/pooling.hpp"

#include <limits>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ferrule/ops/scatter.hpp"
#include "ops/adjoints.hpp"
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

    /// The adjoint of `of`.
    Value sum_into_place(const Value& windows) const {
        Extents padded;
        for (int i = 0; i < count_; ++i)
            padded.push_back(sliding_.before[i] + input_[i] + sliding_.after[i] + overhang_[i]);
        Value sums = unwindow(windows, {sizes_, sliding_.strides, sliding_.dilations}, padded);
        for (int i = 0; i < count_; ++i) sums = narrow(sums, sums.rank() - count_ + i, sliding_.before[i], input_[i]);
        return sums;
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

Value max_unpool(const Value& x, const Value& positions, const Extents& extents) {
    return named("max_unpool", x, [&] {
        const int count = static_cast<int>(extents.size());
        require(count > 0, "there are no extents");
        require_rank(x, count);
        const Extents batch = part(x.shape(), 0, x.rank() - count);
        const Value zeros = full(x.graph(), x.dtype(), joined(batch, {ir::product(extents)}), 0);
        return reshape(
            scatter_along_axis(zeros, flatten(broadcast_to(positions, x.shape()), -count), flatten(x, -count), -1),
            joined(batch, extents));
    });
}

Value unfold(const Value& x, const PoolOptions& options) {
    return named("unfold", x, [&] {
        const int count = static_cast<int>(options.window.size());
        return transpose(flatten(flatten(Windows(x, options).of(x, 0), -count), -count - 1, -2));
    });
}

Value fold(const Value& columns, const Extents& extents, const PoolOptions& options) {
    return named("fold", columns, [&] {
        require_rank(columns, 2);
        require(extents.size() == options.window.size(), "there are {} extents for a window of {} axes", extents.size(),
                options.window.size());
        const Value image =
            full(columns.graph(), columns.dtype(), joined(part(columns.shape(), 0, columns.rank() - 2), extents), 0);
        const Windows windows(image, options);
        const Value fitted = broadcast_to(widen(columns), unfold(image, options).shape());
        return narrow(windows.sum_into_place(reshape(transpose(fitted), windows.of(image, 0).shape())),
                      columns.dtype());
    });
}

}  // namespace ferrule
