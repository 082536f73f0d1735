#include "ferrule/frames.hpp"

#include "ferrule/ops.hpp"
#include "interop/application.hpp"
#include "support/allocations.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

const ImageFormat bytes_format{.layout = ImageLayout::nhwc, .alpha = true, .dtype = u8};

Tensor random_bytes(const Shape& shape, unsigned seed) {
    std::vector<std::uint8_t> bytes;
    for (const double value : noise(shape, seed).to_doubles())
        bytes.push_back(static_cast<std::uint8_t>((value + 1) * 128));
    return Tensor::from(bytes, shape);
}

Tensor apply(const std::function<Value(const Value&)>& function, const Tensor& x) {
    Graph graph;
    graph.output("y", function(graph.input("x", x.dtype(), {x.shape().begin(), x.shape().end()})));
    return compile(graph, open_uncached("cpu"))(x)[0];
}

TEST(Frames, ConvertAsPictureFilesDo) {
    const TemporaryFolder folder;
    const Tensor rgba = random_bytes({5, 7, 4}, 1);
    const auto swap_red_and_blue = [](const Value& x) {
        return concat({flip(slice(x, 2, {0, 3}), 2), slice(x, 2, {3})}, 2);
    };
    save_image(folder.path() / "in.png", rgba.reshape({1, 5, 7, 4}), bytes_format);
    for (const ImageFormat& format : std::vector<ImageFormat>{
             {},
             {.layout = ImageLayout::nhwc, .channels = ChannelOrder::bgr, .range = {{0, 255}}, .mean = {104, 117, 123}},
             {.alpha = true, .range = {{-1, 1}}, .deviation = {0.5, 2, 1}, .transfer = TransferCurve::linear},
             {.channels = ChannelOrder::grey, .transfer = TransferCurve::linear},
             {.channels = ChannelOrder::grey, .alpha = true},
             {.channels = ChannelOrder::bgr, .dtype = u8}}) {
        const Tensor loaded = load_image(folder.path() / "in.png", format);
        save_image(folder.path() / "out.png", loaded, format);
        const std::vector<double> saved = load_image(folder.path() / "out.png", bytes_format).to_doubles();
        for (const PixelFormat pixels : {PixelFormat::rgba8, PixelFormat::bgra8}) {
            const Frame frame{.pixels = pixels, .format = format};
            const auto order = [&](const Value& x) { return pixels == PixelFormat::bgra8 ? swap_red_and_blue(x) : x; };
            const Tensor decoded = apply([&](const Value& x) { return decode_frame(order(x), frame); }, rgba);
            EXPECT_EQ(decoded.shape(), loaded.shape());
            EXPECT_THAT(decoded.to_doubles(), Pointwise(DoubleNear(1e-4), loaded.to_doubles()));
            EXPECT_EQ(apply([&](const Value& x) { return order(encode_frame(x, frame)); }, loaded).to_doubles(), saved);
        }
    }
}

TEST(Frames, ClampBytesAndLeaveFloatsAlone) {
    const Tensor picture = Tensor::from(std::vector<float>{-1, 7, NAN}, {1, 3, 1, 1});
    EXPECT_THAT(apply([](const Value& x) { return encode_frame(x, {PixelFormat::bgr8}); }, picture).to_doubles(),
                ElementsAre(0, 255, 0));
    EXPECT_THAT(
        apply([](const Value& x) { return encode_frame(x, {PixelFormat::rg}); }, picture.slice(1, 0, 2)).to_doubles(),
        ElementsAre(-1, 7, 0, 1));
}

TEST(Frames, ComeOutOfTheLastConvolutionUnlessAnotherOutputNeedsIt) {
    const Device device = open_uncached("cpu");
    const Tensor input = noise({1, 5, 4, 6}, 1);
    for (const auto& [channels, order, pixels] : {std::tuple(3, BlockOrder::channel_major, PixelFormat::bgra8),
                                                  std::tuple(3, BlockOrder::block_major, PixelFormat::rgba),
                                                  std::tuple(4, BlockOrder::channel_major, PixelFormat::bgr8),
                                                  std::tuple(1, BlockOrder::channel_major, PixelFormat::rgba8)}) {
        Graph model;
        const Value x = model.input("x", f32, {1, 5, "height", "width"});
        const Value sums = conv(x, model.constant(noise({4 * channels, 5, 3, 3}, 2, 0.2F)),
                                {.bias = model.constant(noise({4 * channels}, 3)), .padding = 1});
        model.output("y",
                     depth_to_space(sums * sigmoid(sums), 2, order) + repeat(slice(x, 1, {0, channels}), {1, 1, 2, 2}));
        const Frame frame{.pixels = pixels, .format = {.mean = {0, -0.1F, -0.2F}, .transfer = TransferCurve::linear}};
        const CompileOptions options{.reproducible = true, .disabled_providers = {"onednn"}};
        const Program fused = compile(with_frames(model, {{"y", {frame}}}), device, options);
        model.output("sums", sums);
        const Program apart = compile(with_frames(model, {{"y", {frame}}}), device, options);
        EXPECT_EQ(fused.plan({{"x", input.shape()}}).steps().size(), 1);
        EXPECT_EQ(apart.plan({{"x", input.shape()}}).steps().size(), 2);
        EXPECT_THAT(fused(input)[0].to_doubles(), Pointwise(DoubleNear(1e-4), apart(input)[0].to_doubles()));
    }
}

TEST(Frames, FollowAChainOfAnyLength) {
    Graph model;
    Value x = conv(model.input("x", f32, {1, 3, 2, 2}), model.constant(noise({3, 3, 1, 1}, 1)));
    for (int i = 0; i < 50'000; ++i) x = -x;
    model.output("y", x);
    EXPECT_EQ(to_string(with_frames(model, {{"y", {{PixelFormat::bgra8}}}}).outputs()[0].shape), "[2, 2, 4]");
}

TEST(Frames, KeepTheModelsState) {
    Graph model;
    const Value x = model.input("x", f32, {1, 2, 1, 1});
    const Value sum = model.state("sum", Tensor::zeros(f32, {1, 2, 1, 1}));
    model.update(sum, sum + x);
    model.output("y", sum + x);
    const ImageFormat grey{.channels = ChannelOrder::grey, .range = {{0, 255}}};
    const Program program =
        compile(with_frames(model, {{"x",
                                     {{.pixels = PixelFormat::grey8, .format = grey, .name = "a"},
                                      {.pixels = PixelFormat::grey8, .format = grey, .name = "b"}}}}),
                open_uncached("cpu"));
    const Tensor a = Tensor::from(std::vector<std::uint8_t>{3}, {1, 1, 1});
    const Tensor b = Tensor::from(std::vector<std::uint8_t>{5}, {1, 1, 1});
    const State state(program);
    program(state, a, b);
    EXPECT_THAT(program(state, a, b)[0].to_doubles(), ElementsAre(6, 10));
}

TEST(Frames, AreRefusedByName) {
    const Graph model = convolutions(1, 3, 4, 4);
    const Frame frame;
    EXPECT_ERROR(InvalidArgument, "no input or output 'z'", with_frames(model, {{"z", {frame}}}));
    EXPECT_ERROR(InvalidArgument, "input 'x': it has 3 channels, but its frames give 4",
                 with_frames(model, {{"x", {{.format = {.alpha = true}}}}}));
    EXPECT_ERROR(InvalidArgument, "input 'x': each of several frames needs a name",
                 with_frames(model, {{"x", {frame, frame}}}));
    EXPECT_ERROR(InvalidArgument, "output 'y': it takes one frame", with_frames(model, {{"y", {frame, frame}}}));
}

class BoundFrames : public ApplicationTest {};

TEST_P(BoundFrames, HaveAPitchWhoseGapsStayAsTheyAre) {
    for (const auto& [pixels, size] : {std::pair(PixelFormat::rgb8, 3), std::pair(PixelFormat::bgra8, 4)}) {
        const Graph graph = with_frames(convolutions(2, 8, "height", "width"), {{"x", {{pixels}}}, {"y", {{pixels}}}});
        const Program program = compile(graph, app->device(), {.reproducible = true});
        const Plan plan = program.plan({{"x", {6, 11, size}}}, {{"x", {64, size, 1}}, {"y", {50, size, 1}}});
        EXPECT_EQ(plan.kernel_count(), 2);
        const Requirements needs = plan.requirements();
        const Resources resources = app->allocate_all(needs);
        const Tensor frame = random_bytes({6, 11, size}, 2);
        app->put(resources.inputs[0], needs.inputs[0], frame);
        Bindings bindings = app->bind(plan, resources);
        app->run(bindings);
        const Memory expected = app->allocate(needs.outputs[0].bytes);
        app->put(expected, needs.outputs[0], program(frame)[0]);
        EXPECT_EQ(app->read(resources.outputs[0]), app->read(expected));
        EXPECT_ERROR(InvalidArgument, "output 'y'", program.plan({{"x", {6, 11, size}}}, {{"y", {10, size, 1}}}));
        EXPECT_ERROR(InvalidArgument, "input 'x'", program.plan({{"x", {6, 11, size}}}, {{"x", {64, 1}}}));
    }
}

TEST_P(BoundFrames, ChangeSizeInFlightWithoutCompilingOrAllocating) {
    restart_unchecked();
    const Graph graph = convolutions(2, 8, "height", "width");
    const Plan plan = compile(graph, app->device(), {.reproducible = true}).plan_up_to({{"x", {1, 3, 20, 30}}});
    const Requirements needs = plan.requirements();
    const Resources resources = app->allocate_all(needs);
    const Tensor largest = noise({1, 3, 20, 30}, 3);
    app->put(resources.inputs[0], needs.inputs[0], largest);
    Bindings bindings = app->bind(plan, resources);
    const std::vector<Shape> shapes{{1, 3, 20, 30}, {1, 3, 1, 1}, {1, 3, 17, 9}};
    const std::vector outputs{resources.outputs[0], app->allocate(needs.outputs[0].bytes),
                              app->allocate(needs.outputs[0].bytes)};
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        app->submit([&](void* stream) {
            const auto frame = [&] {
                bindings.resize({{"height", shapes[i][2]}, {"width", shapes[i][3]}});
                bindings.rebind({{"y", outputs[i]}});
                app->record(stream, bindings, {});
            };
            EXPECT_EQ(count_allocations(frame), 0);
        });
    }
    EXPECT_ERROR(InvalidArgument, "input 'x'", bindings.resize({{"height", 21}}));
    EXPECT_ERROR(InvalidArgument, "no input has an extent 'depth'", bindings.resize({{"depth", 2}}));
    EXPECT_EQ(bindings.output_shape("y"), shapes.back());
    EXPECT_EQ(app->device().statistics().plans_compiled, 1);
    const Program exact = compile(graph, open_uncached("cpu"));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Tensor expected = exact(largest.slice(2, 0, shapes[i][2]).slice(3, 0, shapes[i][3]))[0];
        EXPECT_THAT(app->get(outputs[i], needs.outputs[0], shapes[i]).to_doubles(),
                    Pointwise(DoubleNear(1e-4), expected.to_doubles()));
    }
}

IN_EVERY_APPLICATION(BoundFrames);

}  // namespace
}  // namespace ferrule::test
