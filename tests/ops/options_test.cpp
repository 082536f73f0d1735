#include "ferrule/ops.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

// Options, with values worked out from their definitions.

namespace ferrule::test {
namespace {

class Options : public Evaluation {};

TEST_F(Options, SeveralAxes) {
    const Value x = of({1, 7, 0, 2, 7, 3, 2, 5}, {2, 2, 2});
    EXPECT_THAT(elements(hardmax(x, {0, 2})), are({0, 1, 0, 0, 0, 0, 0, 1}));
    EXPECT_THAT(elements(softmax(log(x), {0, 2}) * of({18, 9}, {2, 1})), are({1, 7, 0, 2, 7, 3, 2, 5}, 1e-6));
    EXPECT_THAT(elements(mean_variance_norm(of({1, 0, 3, 8}, {2, 2}), 0, {.epsilon = 0})), are({-1, -1, 1, 1}));
}

TEST_F(Options, Norms) {
    EXPECT_THAT(elements(lp_normalize(row({3, -4, 5}), 0, 3)), are({0.5, -4.0 / 6, 5.0 / 6}, 1e-6));
    EXPECT_THAT(elements(lp_normalize(row({3, 4}), 0, 2, 20)), are({0.15, 0.2}, 1e-6));
    const LocalResponseOptions plain{.alpha = 3, .beta = 1, .bias = 0, .within_channel = true};
    EXPECT_THAT(elements(local_response_norm(of({1, 2, 3}, {1, 1, 3}), 3, plain)),
                are({0.2, 2.0 / 14, 3.0 / 13}, 1e-6));
}

TEST_F(Options, PixelMaps) {
    const Value x = row({0, 10, 20, 30});
    const ResizeOptions blend{.interpolation = Interpolation::linear};
    EXPECT_THAT(elements(resize(x, {4}, {{.scale = 2}}, blend)), are({0, 2.5, 7.5, 12.5}));
    EXPECT_THAT(elements(resize(x, {3}, {{.scale = 1, .input_offset = -0.25, .output_offset = -1}}, blend)),
                are({12.5, 22.5, 30}));
}

TEST_F(Options, AnUpdateIsDroppedOrWrapsAtEitherEnd) {
    const auto written = [&](double start, const UpdateSliceOptions& options) {
        return elements(update_slice(row({0, 0, 0, 0}), row({1, 2}), row({start}, i32), 0, options));
    };
    EXPECT_THAT(written(3, {}), are({0, 0, 0, 1}));
    EXPECT_THAT(written(-1, {}), are({2, 0, 0, 0}));
    EXPECT_THAT(written(3, {.wrap = true}), are({2, 0, 0, 1}));
    EXPECT_THAT(written(-2, {.wrap = true}), are({0, 0, 1, 2}));
}

TEST_F(Options, Unfolding) {
    const Value columns = unfold(row({1, 2, 3, 4}), {.window = {3}, .strides = {2}, .padding = 1});
    EXPECT_THAT(elements(columns), are({0, 2, 1, 3, 2, 4}));
    EXPECT_THAT(elements(fold(columns, {4}, {.window = {3}, .strides = {2}, .padding = 1})), are({1, 4, 3, 4}));
}

TEST_F(Options, PointsOfARegion) {
    const Value x = of({0, 10, 20, 30}, {1, 1, 1, 4});
    const auto align = [&](double right, const RoiAlignOptions& options) {
        return elements(roi_align(x, of({0, 0, right, 0.5}, {1, 4}), row({0}, i32), {1, 2}, options));
    };
    // The first range takes the kernel with loops, and the second the gathers.
    for (const std::int64_t most : {3, 2}) {
        RoiAlignOptions options{.pixel_offset = 0, .fewest_points = 2, .most_points = most, .align_corners = true};
        EXPECT_THAT(align(3, options), are({5, 25}));
        options.reduction = RoiReduction::max;
        options.interpolation = Interpolation::nearest;
        EXPECT_THAT(align(2.25, options), are({10, 20}));
        options.fill = 99;
        EXPECT_THAT(align(-3, options), are({0, 99}));
    }
}

TEST_F(Options, SignedDynamicQuantisation) {
    const Quantized q = dynamic_quantize(row({-3, 0, 12}), i4);
    EXPECT_THAT(elements(cast(q.values, i32)), are({-8, -5, 7}));
    EXPECT_THAT(elements(dequantize(q)), are({-3, 0, 12}));
}

TEST_F(Options, BadOperandsAreNamed) {
    const Value x = graph.input("x", f32, {1, 2, 5, 3});
    EXPECT_ERROR(InvalidArgument, "dft: the last axis holds 1 or 2 parts", dft(x));
    EXPECT_ERROR(InvalidArgument, "only a real signal", dft(transpose(x, 1, 3), 1, {.onesided = true}));
    EXPECT_ERROR(InvalidArgument, "not square", determinant(x));
    EXPECT_ERROR(InvalidArgument, "not [boxes, 4]", roi_pool(x, x, row({0}, i32), {2, 2}));
    EXPECT_ERROR(InvalidArgument, "fold", fold(x, {9}, {.window = {2}}));
}

}  // namespace
}  // namespace ferrule::test
