#include <gtest/gtest.h>

#if FERRULE_HAS_CUDA

#include <set>

#include "backends/awkward_names.hpp"
#include "backends/cuda/codegen/nvrtc.hpp"
#include "backends/cuda/codegen/source.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/shape.hpp"
#include "base/system.hpp"
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"
#include "runtime/program_state.hpp"

namespace ferrule::cuda {
namespace {

/// A back end that runs nothing, and only gathers the programs that a chip would be given.
class SourceCollector final : public device::Backend {
public:
    explicit SourceCollector(const Chip& chip) : chip_(chip) {}

    std::vector<std::string> programs() const { return {programs_.begin(), programs_.end()}; }

    const device::Traits& traits() const override { return traits_; }
    std::shared_ptr<device::Buffer> allocate(std::size_t /*bytes*/) override {
        return std::make_shared<device::Buffer>();
    }
    void upload(std::span<const std::byte> /*source*/, const device::Binding& /*target*/) override {}
    void download(const device::Binding& /*source*/, std::span<std::byte> /*target*/) override {}
    void synchronize() override {}
    device::Embedder& embedder() override { fail<Unsupported>("nothing runs on this back end"); }
    device::Timeline& timeline() override { return runtime::DeviceState::of(host_)->timeline(); }
    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        return collect(generate(kernel, chip_));
    }
    std::shared_ptr<device::Executable> compile(const kernel::Structured& kernel) override {
        return collect(generate(kernel, chip_));
    }

    std::unique_ptr<device::Provider> make_provider() override {
        return make_template_provider(chip_, [this](const Sources& sources) { return collect(sources); });
    }
    std::unique_ptr<device::Replay> record(std::vector<device::Step> /*steps*/) override {
        return std::make_unique<Idle>();
    }

private:
    struct Idle final : device::Replay {
        void launch(std::span<const device::Binding> /*bindings*/) override {}
        std::vector<double> time(std::span<const device::Binding> /*bindings*/, int /*runs*/) override { return {}; }
    };

    std::shared_ptr<device::Executable> collect(const Sources& sources) {
        for (const KernelSource& kernel : sources.kernels) programs_.insert(kernel.text);
        return std::make_shared<device::Executable>();
    }

    Chip chip_;
    /// Lends its timeline, which a device must have and nothing here uses.
    Device host_ = Device::open("cpu", {.cache_folder = std::nullopt});
    device::Traits traits_{"", "", {f16, bf16}, 3e12, 2e-6};
    std::set<std::string> programs_;
};

std::shared_ptr<runtime::DeviceState> device_on(const std::shared_ptr<SourceCollector>& collector) {
    return std::make_shared<runtime::DeviceState>("cuda", collector, device::BackendOptions{},
                                                  std::vector<std::string>{});
}

class CudaSources : public testing::TestWithParam<Chip> {};

TEST_P(CudaSources, CompileForTheWholeOperatorTable) {
    const auto collector = std::make_shared<SourceCollector>(GetParam());
    const auto device = device_on(collector);
    for (const test::Case& entry : test::all_cases()) {
        const test::Sample sample = entry.sample();
        std::vector<compiler::InputLayout> layouts;
        for (const HostArray& input : sample.inputs()) layouts.push_back({input.shape(), dense_strides(input.shape())});
        runtime::ProgramState(sample.graph(), device, {.reproducible = true, .preferred_providers = {"ferrule"}})
            .plan_for(layouts);
    }
    const std::vector<std::string> programs = collector->programs();
    ASSERT_GT(programs.size(), test::all_cases().size() / 2);
    const DiskCache cache(default_cache_folder());
    ThreadPool(usable_cores()).run(programs.size(), [&](std::size_t i) {
        EXPECT_TRUE(compile_source(programs[i], GetParam().architecture, false, cache).starts_with("\177ELF"));
    });
}

TEST_P(CudaSources, CompileForBoundedPlans) {
    const auto collector = std::make_shared<SourceCollector>(GetParam());
    const auto device = device_on(collector);
    test::Sample sample(f32, "bounded");
    const Shape maximum{1, 16, 270, 480};
    const Value x = sample.open_input({1, 16, "height", "width"}, {1, 16, 1, 1});
    sample.output(softmax(conv(x, sample.weights({16, 16, 3, 3}), {.padding = 1}), 3));
    for (const Precision precision : {Precision::f32, Precision::f16}) {
        runtime::ProgramState(sample.graph(), device, {.precision = precision, .reproducible = true})
            .plans()
            .up_to({{maximum, dense_strides(maximum)}});
    }
    const DiskCache cache(default_cache_folder());
    int templates = 0;
    for (const std::string& program : collector->programs()) {
        templates += program.find("kBounded = 1") != std::string::npos ? 1 : 0;
        EXPECT_TRUE(compile_source(program, GetParam().architecture, false, cache).starts_with("\177ELF"));
    }
    EXPECT_EQ(templates, 2);
}

TEST_P(CudaSources, DivideRoughlyOnlyBesideHalvesAndWhereNothingRounds) {
    const auto is_rough = [](DType type, Value (*last)(const Value&)) {
        const auto collector = std::make_shared<SourceCollector>(GetParam());
        const auto device = device_on(collector);
        test::Sample sample(type, "rough");
        const Value x = sample.input({64, 64});
        sample.output(last(matmul(x, sample.weights({64, 64})) / x));
        runtime::ProgramState(sample.graph(), device, {.reproducible = true, .preferred_providers = {"ferrule"}})
            .plan_for({{{64, 64}, {64, 1}}});
        return std::ranges::any_of(collector->programs(), [](const std::string& program) {
            return program.find("= rough_div(") != std::string::npos;
        });
    };
    EXPECT_TRUE(is_rough(f16, relu));
    EXPECT_FALSE(is_rough(f16, floor));
    EXPECT_FALSE(is_rough(f32, relu));
}

TEST_P(CudaSources, DoNotDependOnAModelsNames) {
    const auto programs_for = [](const std::string& name) {
        const auto collector = std::make_shared<SourceCollector>(GetParam());
        const auto device = device_on(collector);
        const Shape shape{1, 2, 4, 4};
        runtime::ProgramState(test::graph_named(name), device,
                              {.reproducible = true, .preferred_providers = {"ferrule"}})
            .plan_for({{shape, dense_strides(shape)}});
        return collector->programs();
    };
    const std::vector<std::string> plain = programs_for("plain");
    EXPECT_GE(plain.size(), 3);
    EXPECT_TRUE(programs_for(test::awkward_name) == plain);
}

INSTANTIATE_TEST_SUITE_P(Chips, CudaSources, testing::Values(Chip{80, 108, 167936}, Chip{90, 132, 233472}),
                         [](const auto& chip) { return "sm_" + std::to_string(chip.param.architecture); });

}  // namespace
}  // namespace ferrule::cuda

#else

TEST(CudaSources, CompileForTheWholeOperatorTable) {
    GTEST_SKIP() << "this build has no CUDA toolkit";
}

#endif
