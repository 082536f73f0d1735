#include "interop/application.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <list>
#include <random>

#include "ferrule/cpu.hpp"
#include "ferrule/ops.hpp"
#include "support/devices.hpp"

namespace ferrule::test {
namespace {

class CpuApplication final : public Application {
public:
    explicit CpuApplication(const DeviceOptions& options) : device_(cpu::open_real_time(options)) {}

    const Device& device() const override { return device_; }

    Memory allocate(std::size_t bytes) override {
        std::vector<std::byte>& block = blocks_.emplace_back(bytes + 256, filler);
        return cpu::range(block.data() + (-reinterpret_cast<std::uintptr_t>(block.data()) % 256), bytes);
    }
    void write(const Memory& target, std::span<const std::byte> bytes) override {
        std::ranges::copy(bytes, first(target));
    }
    std::vector<std::byte> read(const Memory& source) override { return {first(source), first(source) + source.bytes}; }

    void submit(const std::function<void(void*)>& record) override { record(nullptr); }
    void repeat(int times, const std::function<void(void*)>& record) override {
        for (; times > 0; --times) record(nullptr);
    }
    void wait() override {}

    void initialize(void* /*stream*/, Bindings& bindings) override { cpu::initialize(bindings); }
    void reset(void* /*stream*/, Bindings& bindings) override { cpu::reset(bindings); }
    void record(void* /*stream*/, Bindings& bindings, const Slice& slice) override { cpu::run(bindings, slice); }

private:
    static std::byte* first(const Memory& memory) { return std::bit_cast<std::byte*>(memory.start); }

    Device device_;
    std::list<std::vector<std::byte>> blocks_;
};

/// Where the element at a row-major position of `shape` lies in its range.
std::size_t offset_of(std::int64_t position, const Shape& shape, const TensorRequirements& needs) {
    std::int64_t element = 0;
    for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
        element += position % shape[axis] * needs.strides[axis];
    return needs.offset + (element * size_of(needs.dtype));
}

}  // namespace

Resources Application::allocate_all(const Requirements& needs) {
    Resources resources{
        {}, {}, allocate(needs.persistent.bytes), allocate(needs.temporary.bytes), allocate(needs.state.bytes)};
    for (const TensorRequirements& input : needs.inputs) resources.inputs.push_back(allocate(input.bytes));
    for (const TensorRequirements& output : needs.outputs) resources.outputs.push_back(allocate(output.bytes));
    return resources;
}

Bindings Application::bind(const Plan& plan, const Resources& resources) {
    Bindings bindings = plan.bind(resources);
    submit([&](void* stream) { initialize(stream, bindings); });
    return bindings;
}

void Application::put(const Memory& target, const TensorRequirements& needs, const Tensor& tensor) {
    const std::vector<std::byte> dense = tensor.to_bytes();
    const std::size_t size = size_of(needs.dtype);
    std::vector<std::byte> bytes = read(target);
    for (std::int64_t i = 0; i < std::ssize(dense) / static_cast<std::int64_t>(size); ++i) {
        std::memcpy(&bytes.at(offset_of(i, tensor.shape(), needs)), &dense[i * size], size);
    }
    write(target, bytes);
}

Tensor Application::get(const Memory& source, const TensorRequirements& needs, const Shape& shape) {
    const std::vector<std::byte> bytes = read(source);
    const std::size_t size = size_of(needs.dtype);
    const std::int64_t count = element_count(shape);
    std::vector<std::byte> dense(count * size);
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(&dense[i * size], &bytes.at(offset_of(i, shape, needs)), size);
    return Tensor::from_bytes(needs.dtype, shape, dense);
}

bool is_usable(std::string_view id) {
    return std::ranges::any_of(listed_devices(), [&](const DeviceInfo& info) { return info.id == id && info.usable; });
}

std::unique_ptr<Application> make_cpu_application(const DeviceOptions& options) {
    return std::make_unique<CpuApplication>(options);
}

void ApplicationTest::start(const DeviceOptions& options) {
    if (GetParam() == "cpu") app = make_cpu_application(options);
    if (GetParam() == "cuda") app = make_cuda_application(options);
    if (GetParam() == "vulkan") app = make_vulkan_application(options);
}

Tensor noise(const Shape& shape, unsigned seed, float scale) {
    std::minstd_rand random(seed + 1);
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = scale * ((static_cast<float>(random() % 2048) / 1024) - 1);
    return Tensor::from(std::move(values), shape);
}

Graph convolutions(int layers, std::int64_t channels, const Extent& height, const Extent& width) {
    Graph graph;
    Value x = graph.input("x", f32, {1, 3, height, width});
    for (int layer = 0; layer < layers; ++layer) {
        const std::int64_t from = layer == 0 ? 3 : channels;
        const Tensor weights =
            noise({layer + 1 == layers ? 3 : channels, from, 3, 3}, layer, 0.7F / std::sqrt(static_cast<float>(from)));
        x = conv(layer == 0 ? x : relu(x), graph.constant(weights), {.padding = 1});
    }
    graph.output("y", x);
    return graph;
}

}  // namespace ferrule::test
