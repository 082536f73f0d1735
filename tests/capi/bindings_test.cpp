#include <bit>

#include "capi/harness.hpp"
#include "ferrule/cpu.hpp"
#include "interop/application.hpp"
#include "support/allocations.hpp"

#if FERRULE_HAS_VULKAN
#include "interop/vulkan_application.hpp"
#endif

namespace ferrule::test::c {
namespace {

ferrule_memory as_c(const Memory& memory) {
    return {static_cast<ferrule_memory_kind>(memory.kind), 0, 0, 0, 0, 0, 0, memory.handle, memory.start, memory.bytes};
}

ferrule_status adopt_context_of(const Application& application, Device& device) {
    const ferrule_cuda_adoption adoption{sizeof adoption, static_cast<CUctx_st*>(application.context()), nullptr, 0};
    const ferrule_device_options options = uncached();
    return ferrule_cuda_adopt(&adoption, &options, &device);
}

void bind_one_to_one(const Plan& plan, const ferrule_memory& input, const ferrule_memory& output, Bindings& bindings,
                     const ferrule_memory* persistent = nullptr) {
    auto resources = sized<ferrule_resources>();
    resources.inputs = &input;
    resources.outputs = &output;
    resources.input_count = resources.output_count = 1;
    resources.persistent = persistent;
    ASSERT_OK(ferrule_plan_bind(plan, &resources, &bindings));
}

/// Runs `scaling` in an application, whole and then smaller, in slices and into other memory.
void check_recording(Application& application, const Device& device) {
    Graph graph;
    Program program;
    Plan plan;
    load(scaling(), graph);
    ASSERT_OK(ferrule_compile(graph, device, nullptr, &program));
    const Shape largest{3, 2};
    const ferrule_named_shape shape{"x", largest.data(), largest.size()};
    const ferrule_plan_options options{sizeof options, &shape, 1, nullptr, 0, FERRULE_PLAN_UP_TO};
    ASSERT_OK(ferrule_program_plan(program, &options, &plan));

    auto needs = sized<ferrule_requirements>();
    ASSERT_OK(ferrule_plan_range_requirements(plan, FERRULE_RANGE_PERSISTENT, &needs));
    const ferrule_memory weights = as_c(application.allocate(needs.bytes + 1));
    ASSERT_OK(ferrule_plan_port_requirements(plan, FERRULE_ROLE_INPUT, 0, &needs));
    const std::array ranges{application.allocate(needs.bytes), application.allocate(needs.bytes),
                            application.allocate(needs.bytes)};
    const std::array<float, 6> x{1, 2, 3, 4, 5, 6};
    application.write(ranges[0], std::as_bytes(std::span(x)));
    const auto read = [&](const Memory& memory, std::size_t count) {
        return ferrule::Tensor::from_bytes(f32, {static_cast<std::int64_t>(count)},
                                           application.read(part(memory, 0, 4 * count)))
            .to_doubles();
    };
    Bindings bindings;
    bind_one_to_one(plan, as_c(ranges[0]), as_c(ranges[1]), bindings, &weights);
    application.submit([&](void* stream) {
        ASSERT_OK(ferrule_bindings_initialize(bindings, stream));
        ASSERT_OK(ferrule_bindings_record(bindings, stream, nullptr));
    });
    EXPECT_THAT(read(ranges[1], 6), testing::ElementsAre(2, 6, 6, 12, 10, 18));
    ASSERT_OK(ferrule_bindings_finish_initialization(bindings));

    std::array<ferrule_slice, 2> slices{};
    ASSERT_OK(ferrule_plan_slices(plan, slices.data(), slices.size()));
    const ferrule_named_memory other{"y", as_c(ranges[2])};
    const ferrule_named_extent rows{"n", 2};
    EXPECT_EQ(0, count_allocations([&] {
                  ASSERT_OK(ferrule_bindings_rebind(bindings, &other, 1));
                  ASSERT_OK(ferrule_bindings_resize(bindings, &rows, 1));
              }));
    application.submit([&](void* stream) {
        for (const ferrule_slice& slice : slices) ASSERT_OK(ferrule_bindings_record(bindings, stream, &slice));
    });
    EXPECT_THAT(read(ranges[2], 4), testing::ElementsAre(2, 6, 6, 12));
    std::array<std::int64_t, 2> present{};
    ASSERT_OK(ferrule_bindings_output_shape(bindings, "y", present.data(), present.size()));
    EXPECT_THAT(present, testing::ElementsAre(2, 2));
    const ferrule_named_memory too_short{"y", as_c(part(ranges[2], 0, 4))};
    EXPECT_FAILS(ferrule_bindings_rebind(bindings, &too_short, 1), FERRULE_ERROR_INVALID_ARGUMENT, "output 'y'");
}

TEST(CApiBindings, RecordOnTheCpu) {
    const ferrule_device_options options = uncached();
    Device device;
    ASSERT_OK(ferrule_cpu_open_real_time(&options, &device));
    check_recording(*make_cpu_application({.cache_folder = std::nullopt}), device);
}

TEST(CApiBindings, RecordOnCuda) {
    const auto application = make_cuda_application({.cache_folder = std::nullopt});
    if (!application) GTEST_SKIP() << "no cuda device is usable";
    Device device;
    ASSERT_OK(adopt_context_of(*application, device));
    check_recording(*application, device);
}

TEST(CApiBindings, RecordOnVulkan) {
    const auto application = make_vulkan_application({.cache_folder = std::nullopt});
    if (!application) GTEST_SKIP() << "no vulkan device is usable";
#if FERRULE_HAS_VULKAN
    vulkan::Adoption lent = static_cast<VulkanApplication&>(*application).gpu().lend();
    VkDeviceCreateInfo info{};
    Owner<ferrule_vulkan_features, ferrule_vulkan_features_destroy> features;
    ASSERT_OK(ferrule_vulkan_enable_features(lent.instance, lent.physical_device, &info, &features));
    EXPECT_NE(info.pNext, nullptr);

    const auto submit = [](const VkSubmitInfo* work, void* user) -> std::int32_t {
        return static_cast<vulkan::Adoption*>(user)->submit(*work);
    };
    const ferrule_vulkan_adoption adoption{
        sizeof adoption, lent.instance, lent.physical_device, lent.device, lent.queue_family, lent.create_info,
        submit,          &lent};
    const ferrule_device_options options = uncached();
    Device device;
    ASSERT_OK(ferrule_vulkan_adopt(&adoption, &options, &device));
    check_recording(*application, device);
#endif
}

TEST(CApiBindings, ConvertFrames) {
    ferrule::Graph model;
    model.output("y", 1 - model.input("x", f32, {1, 3, 1, 1}));
    Graph plain;
    load(model, plain);
    const ferrule_frame input{sizeof input, "x", nullptr, FERRULE_PIXELS_RGB8, FERRULE_TRANSFER_SRGB, nullptr};
    const ferrule_frame output{sizeof output, "y", nullptr, FERRULE_PIXELS_BGRA8, FERRULE_TRANSFER_SRGB, nullptr};
    const std::array frames{&input, &output};
    Graph graph;
    ASSERT_OK(ferrule_graph_with_frames(plain, frames.data(), frames.size(), &graph));
    const ferrule_device_options options = uncached();
    Device device;
    Program program;
    Plan plan;
    ASSERT_OK(ferrule_cpu_open_real_time(&options, &device));
    ASSERT_OK(ferrule_compile(graph, device, nullptr, &program));
    ASSERT_OK(ferrule_program_plan(program, nullptr, &plan));
    std::array<std::uint8_t, 512> before{10, 20, 30};
    std::array<std::uint8_t, 512> after{};
    Bindings bindings;
    bind_one_to_one(plan, as_c(cpu::range(before)), as_c(cpu::range(after)), bindings);
    EXPECT_EQ(0, count_allocations([&] { ASSERT_OK(ferrule_bindings_record(bindings, nullptr, nullptr)); }));
    EXPECT_THAT(std::span(after).first(4), testing::ElementsAre(225, 235, 245, 255));
}

/// The output starts at no multiple of the device's alignment.
void check_borrowing(Application& application, const Device& device) {
    Graph graph;
    Program program;
    load(scaling(), graph);
    ASSERT_OK(ferrule_compile(graph, device, nullptr, &program));
    const Memory memory = application.allocate(1024);
    const std::array<float, 2> elements{5, 7};
    application.write(memory, std::as_bytes(std::span(elements)));
    const Shape shape{1, 2};
    const std::array ranges{as_c(part(memory, 0, 500)), as_c(part(memory, 516, 500)), as_c(part(memory, 0, 8))};
    Tensor x;
    Tensor y;
    EXPECT_FAILS(ferrule_tensor_borrow(device, &ranges[2], FERRULE_F32, shape.data(), 2, &x),
                 FERRULE_ERROR_INVALID_ARGUMENT, "needs");
    ASSERT_OK(ferrule_tensor_borrow(device, ranges.data(), FERRULE_F32, shape.data(), 2, &x));
    ASSERT_OK(ferrule_tensor_borrow(device, &ranges[1], FERRULE_F32, shape.data(), 2, &y));
    ASSERT_OK(ferrule_program_run(program, nullptr, &x, 1, &y, 1));
    ASSERT_OK(ferrule_device_synchronize(device));
    const auto untouched = std::bit_cast<float>(0xA5A5A5A5U);
    EXPECT_THAT(ferrule::Tensor::from_bytes(f32, {4}, application.read(part(memory, 512, 16))).to_doubles(),
                testing::ElementsAre(untouched, 10, 21, untouched));
    EXPECT_THAT(floats(y), testing::ElementsAre(10, 21));
}

TEST(CApiBindings, BorrowOnTheCpu) {
    const ferrule_device_options options = uncached();
    Device device;
    ASSERT_OK(ferrule_device_open("cpu", &options, &device));
    check_borrowing(*make_cpu_application({.cache_folder = std::nullopt}), device);
}

TEST(CApiBindings, BorrowOnCuda) {
    const auto application = make_cuda_application({.cache_folder = std::nullopt});
    if (!application) GTEST_SKIP() << "no cuda device is usable";
    Device device;
    ASSERT_OK(adopt_context_of(*application, device));
    check_borrowing(*application, device);
}

}  // namespace
}  // namespace ferrule::test::c
