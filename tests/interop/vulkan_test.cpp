#include <gtest/gtest.h>

#if FERRULE_HAS_VULKAN

#include "ferrule/ops.hpp"
#include "interop/vulkan_application.hpp"
#include "support/errors.hpp"
#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

using Words = std::vector<std::uint32_t>;

class VulkanEmbedding : public testing::Test {
protected:
    void SetUp() override {
        if (!is_usable("vulkan:0")) GTEST_SKIP() << "there is no Vulkan device";
        app = std::make_unique<VulkanApplication>(messages.options());
    }
    void TearDown() override {
        app.reset();
        EXPECT_EQ(messages.take(), "");
    }

    struct Picture {
        headless::Image image;
        VkFormat format;
        VkExtent2D size;
        headless::Buffer staging;

        VkBufferImageCopy all() const {
            return {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                    .imageExtent = {size.width, size.height, 1}};
        }
        Memory memory() const { return vulkan::image(image.view, format, {{}, size}); }
    };

    /// An image with these contents, in the general layout.
    Picture picture(VkFormat format, VkExtent2D size, VkImageUsageFlags usage, const Words& words) {
        const Picture result{app->gpu().image(format, size, usage), format, size,
                             app->gpu().buffer(4 * words.size(), true)};
        std::ranges::copy(std::as_bytes(std::span(words)), result.staging.data);
        app->transfer([&](VkCommandBuffer commands) {
            headless::barrier(commands, result.image, {VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT},
                              {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, VK_IMAGE_LAYOUT_GENERAL});
            const VkBufferImageCopy all = result.all();
            vkCmdCopyBufferToImage(commands, result.staging.handle, result.image.handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                                   &all);
        });
        return result;
    }

    Words read(const Picture& source) {
        const VkBufferImageCopy all = source.all();
        app->transfer([&](VkCommandBuffer commands) {
            vkCmdCopyImageToBuffer(commands, source.image.handle, VK_IMAGE_LAYOUT_GENERAL, source.staging.handle, 1,
                                   &all);
        });
        Words words(source.staging.bytes / 4);
        std::memcpy(words.data(), source.staging.data, source.staging.bytes);
        return words;
    }

    /// A plan that copies "x" to "y", of which those in `frames` are frames.
    Plan copier(const Shape& shape, const std::map<std::string, std::vector<Frame>>& frames) {
        Graph graph;
        graph.output("y", graph.input("x", f32, {shape.begin(), shape.end()}));
        return compile(with_frames(graph, frames), app->device()).plan();
    }

    Messages messages;
    std::unique_ptr<VulkanApplication> app;
};

const Frame texels{.pixels = PixelFormat::rgba};

TEST_F(VulkanEmbedding, ReadsAndWritesTheUsualFormats) {
    struct Sample {
        VkFormat format;
        Words pixel;
        std::vector<double> values;
        bool is_sampled_only = false;
    };
    const std::vector<Sample> samples{
        {VK_FORMAT_R8G8B8A8_UNORM, {0xCCFF6633}, {0.2, 0.4, 1, 0.8}},
        {VK_FORMAT_B8G8R8A8_UNORM, {0xCCFF6633}, {1, 0.4, 0.2, 0.8}},
        {VK_FORMAT_R8G8B8A8_SRGB, {0xCCFF6633}, {0.0331, 0.1329, 1, 0.8}, true},
        {VK_FORMAT_A2B10G10R10_UNORM_PACK32,
         {(3U << 30U) | (1023U << 20U) | (682U << 10U) | 341U},
         {1 / 3.0, 2 / 3.0, 1, 1}},
        {VK_FORMAT_B10G11R11_UFLOAT_PACK32, {(0x220U << 22U) | (0x3E0U << 11U) | 0x380U}, {0.5, 1.5, 4, 1}},
        {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, {(18U << 27U) | (256U << 18U) | (96U << 9U) | 32U}, {0.5, 1.5, 4, 1}, true},
        {VK_FORMAT_R16G16B16A16_SFLOAT, {0xBE003800, 0x34004400}, {0.5, -1.5, 4, 0.25}},
        {VK_FORMAT_R32G32B32A32_SFLOAT, {0x3F000000, 0xBFC00000, 0x40800000, 0x3E800000}, {0.5, -1.5, 4, 0.25}}};
    const Frame frame{.pixels = PixelFormat::rgba, .format = {.alpha = true}};
    const Plan reader = copier({1, 4, 1, 1}, {{"x", {frame}}});
    const Plan writer = copier({1, 4, 1, 1}, {{"y", {frame}}});
    const Memory tensor = app->allocate(16);
    for (const auto& [format, pixel, values, is_sampled_only] : samples) {
        SCOPED_TRACE(format);
        Bindings reading =
            reader.bind({{picture(format, {1, 1}, VK_IMAGE_USAGE_SAMPLED_BIT, pixel).memory()}, {tensor}});
        app->run(reading);
        EXPECT_THAT(app->get(tensor, reader.requirements().outputs[0]).to_doubles(),
                    Pointwise(DoubleNear(1e-3), values));
        if (is_sampled_only) continue;
        // Not every device can store to every format, and one that cannot must say so.
        try {
            writer.bind({{tensor},
                         {vulkan::image(picture(format, {1, 1}, VK_IMAGE_USAGE_SAMPLED_BIT, pixel).image.view, format,
                                        {{}, {1, 1}})}});
        } catch (const InvalidArgument& error) {
            EXPECT_THAT(error.what(), HasSubstr("cannot store"));
            EXPECT_THAT(format, testing::AnyOf(VK_FORMAT_B8G8R8A8_UNORM, VK_FORMAT_B10G11R11_UFLOAT_PACK32));
            continue;
        }
        const Picture target = picture(format, {1, 1}, VK_IMAGE_USAGE_STORAGE_BIT, Words(pixel.size()));
        Bindings writing = writer.bind({{tensor}, {target.memory()}});
        app->run(writing);
        EXPECT_EQ(read(target), pixel);
    }
}

TEST_F(VulkanEmbedding, TouchesOnlyTheRectangleOfAnImage) {
    const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    Words words(20 * 10);
    for (std::uint32_t i = 0; i < words.size(); ++i) words[i] = 0xFF000000 | (i * 0x010301 % 0x1000000);
    const Picture source = picture(format, {20, 10}, VK_IMAGE_USAGE_SAMPLED_BIT, words);
    const Picture target = picture(format, {20, 10}, VK_IMAGE_USAGE_STORAGE_BIT, Words(words.size(), 7));
    const Plan plan = copier({1, 3, 5, 7}, {{"x", {texels}}, {"y", {texels}}});
    EXPECT_EQ(plan.kernel_count(), 1);
    Bindings bindings = plan.bind({{vulkan::image(source.image.view, format, {{3, 2}, {7, 5}})},
                                   {vulkan::image(target.image.view, format, {{9, 1}, {10, 8}})}});
    app->run(bindings);
    Words expected(words.size(), 7);
    for (int y = 0; y < 5; ++y) std::copy_n(&words[((y + 2) * 20) + 3], 7, &expected[((y + 1) * 20) + 9]);
    EXPECT_EQ(read(target), expected);
}

TEST_F(VulkanEmbedding, FeedsSeveralImagesToTheFirstConvolution) {
    Graph model;
    model.output("y",
                 conv(model.input("x", f32, {1, 7, 6, 9}), model.constant(noise({8, 7, 3, 3}, 1)), {.padding = 1}));
    const Graph graph = with_frames(
        model, {{"x",
                 {{.pixels = PixelFormat::rgba, .name = "colour"},
                  {.pixels = PixelFormat::rgba, .format = {.range = {{-1, 1}}}, .name = "normals"},
                  {.pixels = PixelFormat::r, .format = {.channels = ChannelOrder::grey}, .name = "depth"}}}});
    const Plan plan = compile(graph, app->device(), {.reproducible = true}).plan();
    EXPECT_EQ(plan.kernel_count(), 1);

    Resources resources{{}, {app->allocate(plan.requirements().outputs[0].bytes)}};
    std::vector<float> planes;
    for (unsigned input = 0; input < 3; ++input) {
        const std::vector<double> values = noise({6, 9, 4}, input).to_doubles();
        Words words;
        for (const double value : values) words.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(value)));
        resources.inputs.push_back(
            picture(VK_FORMAT_R32G32B32A32_SFLOAT, {9, 6}, VK_IMAGE_USAGE_SAMPLED_BIT, words).memory());
        for (int i = 0; i < (input == 2 ? 1 : 3) * 54; ++i) {
            const auto value = static_cast<float>(values[(i % 54 * 4) + (i / 54)]);
            planes.push_back(input == 1 ? (2 * value) - 1 : value);
        }
    }
    Bindings bindings = plan.bind(resources);
    app->run(bindings);
    const Tensor expected =
        compile(model, Device::open("cpu", {.cache_folder = std::nullopt}))(Tensor::from(planes, {1, 7, 6, 9}))[0];
    EXPECT_THAT(app->get(resources.outputs[0], plan.requirements().outputs[0]).to_doubles(),
                Pointwise(DoubleNear(1e-4), expected.to_doubles()));
}

TEST_F(VulkanEmbedding, WritesAnImageFromAnyLastKernel) {
    Graph model;
    const Value x = model.input("x", f32, {1, 3, 4, 6});
    model.output("y", sigmoid(depth_to_space(conv(x, model.constant(noise({12, 3, 3, 3}, 1)), {.padding = 1}), 2)));
    // A scan has the components of a pixel in different threads.
    Graph scan;
    scan.output("y", cumsum(scan.input("x", f32, {8, 12, 4}), 1));
    const Graph framed = with_frames(model, {{"y", {texels}}});
    for (const auto& [graph, provider] :
         {std::pair(framed, "ferrule"), std::pair(framed, "generated"), std::pair(scan, "ferrule")}) {
        const Program program =
            compile(graph, app->device(), {.reproducible = true, .preferred_providers = {provider}});
        EXPECT_EQ(program.plan().steps().size(), 1);
        const Requirements needs = program.plan().requirements();
        const Tensor input = noise(needs.inputs[0].shape, 2);
        const Memory source = app->allocate(needs.inputs[0].bytes);
        app->put(source, needs.inputs[0], input);
        const Picture target =
            picture(VK_FORMAT_R32G32B32A32_SFLOAT, {12, 8}, VK_IMAGE_USAGE_STORAGE_BIT, Words(12 * 8 * 4));
        Bindings bindings = program.plan().bind({{source}, {target.memory()}});
        for (const Slice& slice : program.plan().slices(2)) app->run(bindings, slice);
        const Words words = read(target);
        EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(words)), program(input)[0].to_bytes())) << provider;
    }
}

TEST_F(VulkanEmbedding, RefusesImagesThatDoNotFitByName) {
    const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    const Picture both = picture(format, {8, 4}, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT, Words(32));
    VkImageView const view = both.image.view;
    const Memory left = vulkan::image(view, format, {{0, 0}, {4, 4}});
    const VkRect2D right{{4, 0}, {4, 4}};
    const Plan plan = copier({1, 3, 4, 4}, {{"x", {texels}}, {"y", {texels}}});
    Bindings bindings = plan.bind({{left}, {vulkan::image(view, format, right)}});
    EXPECT_ERROR(InvalidArgument, "output 'y' overlaps input 'x'", bindings.rebind({{"y", both.memory()}}));
    EXPECT_ERROR(InvalidArgument, "through a UNORM view",
                 bindings.rebind({{"y", vulkan::image(view, VK_FORMAT_R8G8B8A8_SRGB, right)}}));
    EXPECT_ERROR(InvalidArgument, "input 'x': VkFormat 41 is none",
                 bindings.rebind({{"x", vulkan::image(view, VK_FORMAT_R8G8B8A8_UINT, {{}, {4, 4}})}}));
    EXPECT_ERROR(
        InvalidArgument, "general layout",
        bindings.rebind({{"y", vulkan::image(view, format, right, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL)}}));
    EXPECT_ERROR(InvalidArgument, "output 'y': changing between an image and a range",
                 bindings.rebind({{"y", app->allocate(256)}}));
    bindings.rebind({{"y", vulkan::image(view, format, {{4, 0}, {4, 3}})}});
    EXPECT_ERROR(InvalidArgument, "output 'y': its image has 4 x 3 pixels, but the frame has 4 x 4",
                 vulkan::record({}, bindings));
    EXPECT_ERROR(InvalidArgument, "input 'x': an image stands for",
                 copier({1, 3, 4, 4}, {}).bind({{left}, {app->allocate(256)}}));
    EXPECT_ERROR(InvalidArgument, "past the end of the buffer",
                 plan.bind({{left}, {part(app->allocate(256), 1024, 256)}}));
}

TEST_F(Vulkan, RefusesToWriteMoreImagesInOneKernelThanTheDeviceCan) {
    open("minimum-limits");
    VulkanApplication app(DeviceOptions{.cache_folder = std::nullopt});
    Graph graph;
    const Value x = exp(graph.input("x", f32, {2, 2, 4}));
    Resources resources{{app.allocate(64)}};
    const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    for (int i = 0; i < 5; ++i) {
        graph.output(std::to_string(i), x + (i + 1));
        const headless::Image image = app.gpu().image(format, {2, 2}, VK_IMAGE_USAGE_STORAGE_BIT);
        resources.outputs.push_back(vulkan::image(image.view, format, {{}, {2, 2}}));
    }
    const Plan plan = compile(graph, app.device()).plan();
    ASSERT_EQ(plan.kernel_count(), 1);
    EXPECT_ERROR(Unsupported, "more than 4 images", plan.bind(resources));
}

TEST_F(VulkanEmbedding, SubmitsOnlyThroughTheHookAndNeverWhileRecording) {
    const int at_first = app->gpu().submissions();
    const Plan plan = compile(convolutions(1, 3, 4, 4), app->device()).plan();
    EXPECT_GT(app->gpu().submissions(), at_first);
    const Resources resources = app->allocate_all(plan.requirements());
    Bindings bindings = plan.bind(resources);
    const int before = app->gpu().submissions();
    app->submit([&](void* stream) {
        app->initialize(stream, bindings);
        app->record(stream, bindings, {});
    });
    app->wait();
    EXPECT_EQ(app->gpu().submissions(), before + 1);
}

TEST_F(VulkanEmbedding, GivesRightResultsAfterItsHookHasThrown) {
    vulkan::Adoption adoption = app->gpu().lend();
    int before_failure = -1;
    adoption.submit = [&, submit = adoption.submit](const VkSubmitInfo& work) {
        if (before_failure-- == 0) throw std::logic_error("the queue is closed");
        return submit(work);
    };
    Graph graph;
    graph.output("y", graph.input("x", f32, {2}) * 2);
    const Program program = compile(graph, vulkan::adopt(adoption, {.cache_folder = std::nullopt}));
    const Plan plan = program.plan();
    // Every tensor is kept, so that each call has addresses of its own, which a launch that fails never delivers.
    std::vector<Tensor> kept;
    const auto fails_at = [&](int submission, const std::function<void(const Tensor&)>& call) {
        const auto number = static_cast<float>(kept.size() + 1);
        const Tensor x = kept.emplace_back(Tensor::from(std::vector<float>{number, -number}));
        bool has_failed = false;
        before_failure = submission;
        try {
            call(x);
        } catch (const std::logic_error&) {
            has_failed = true;
        }
        before_failure = -1;
        EXPECT_THAT(kept.emplace_back(program(x)[0]).to_doubles(), testing::ElementsAre(2 * number, -2 * number));
        return has_failed;
    };
    int calls = 0;
    while (fails_at(calls, [&](const Tensor& x) { program(x); })) ++calls;
    int timings = 0;
    while (fails_at(timings, [&](const Tensor& x) { plan.time({x}, 2); })) ++timings;
    EXPECT_GT(calls, 0);
    EXPECT_GT(timings, 2);
}

TEST_F(VulkanEmbedding, UsesOnlyTheFeaturesThatAreOn) {
    vulkan::Adoption adoption = app->gpu().lend();
    const vulkan::Features features = vulkan::query_features(adoption.instance, adoption.physical_device);
    EXPECT_THAT(features.required, Contains("bufferDeviceAddress"));
    VkPhysicalDeviceVulkan12Features on{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                        .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo info = *adoption.create_info;
    info.pNext = &on;
    info.enabledExtensionCount = 0;
    adoption.create_info = &info;
    EXPECT_ERROR(DeviceError, "without the feature bufferDeviceAddress", vulkan::adopt(adoption));
    on.bufferDeviceAddress = VK_TRUE;
    EXPECT_THAT(vulkan::adopt(adoption).info().detail, HasSubstr("no 64-bit integers"));
    adoption.submit = nullptr;
    EXPECT_ERROR(InvalidArgument, "no submit hook", vulkan::adopt(adoption));

    // A feature goes into the application's own structure, beside which Vulkan would refuse another for it.
    on.bufferDeviceAddress = VK_FALSE;
    features.enable(info);
    EXPECT_EQ(on.bufferDeviceAddress, VK_TRUE);
}

TEST_F(VulkanEmbedding, PassesTheValidationLayersMessagesToTheCallback) {
    if (!has_validation_layer()) GTEST_SKIP() << "the validation layer is not installed";
    const Picture wrong = picture(VK_FORMAT_R8G8B8A8_UNORM, {1, 1}, VK_IMAGE_USAGE_STORAGE_BIT, {0});
    Bindings bindings = copier({1, 3, 1, 1}, {{"x", {texels}}}).bind({{wrong.memory()}, {app->allocate(16)}});
    app->run(bindings);
    app->wait();
    EXPECT_THAT(messages.take(), HasSubstr("VK_IMAGE_USAGE_SAMPLED_BIT"));

    Graph graph;
    graph.output("y", -graph.input("x", f32, {1}));
    const Program checked = compile(graph, Device::open("vulkan", messages.options()));
    EXPECT_EQ(checked(Tensor::from(std::vector<float>{2}))[0].to_doubles()[0], -2);
    EXPECT_ERROR(InvalidArgument, "`vulkan::adopt`", checked.plan().bind({{app->allocate(16)}, {app->allocate(16)}}));
}

}  // namespace
}  // namespace ferrule::test

#else

TEST(VulkanEmbedding, IsBuilt) {
    GTEST_SKIP() << "this build has no Vulkan";
}

#endif
