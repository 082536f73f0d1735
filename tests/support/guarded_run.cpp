#include "support/guarded_run.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "base/shape.hpp"
#include "runtime/program_state.hpp"

namespace ferrule::test {
namespace {

constexpr std::size_t guard_size = 4 * device::alignment;
constexpr std::byte poison{0xFF};

class GuardedBuffer {
public:
    GuardedBuffer(device::Backend& backend, std::string name, std::size_t size,
                  std::span<const std::byte> contents = {})
        : backend_(&backend), name_(std::move(name)), size_(size), buffer_(backend.allocate(size + (2 * guard_size))) {
        std::vector<std::byte> bytes(size + (2 * guard_size), poison);
        std::ranges::copy(contents, bytes.begin() + guard_size);
        backend.upload(bytes, {buffer_, 0});
    }

    device::Binding binding() const { return {buffer_, guard_size}; }

    std::vector<std::byte> check_and_read() const {
        std::vector<std::byte> bytes(size_ + (2 * guard_size));
        backend_->download({buffer_, 0}, bytes);
        EXPECT_EQ(std::ranges::count(std::span(bytes).first(guard_size), poison), guard_size)
            << "wrote before " << name_;
        EXPECT_EQ(std::ranges::count(std::span(bytes).last(guard_size), poison), guard_size) << "wrote after " << name_;
        return {bytes.begin() + guard_size, bytes.end() - guard_size};
    }

private:
    device::Backend* backend_;
    std::string name_;
    std::size_t size_;
    std::shared_ptr<device::Buffer> buffer_;
};

}  // namespace

std::vector<HostArray> run_guarded(const Graph& graph, const Device& device, const CompileOptions& options,
                                   std::span<const HostArray> inputs) {
    runtime::ProgramState program(graph, runtime::DeviceState::of(device), options);
    device::Backend& backend = program.device()->backend();
    std::vector<compiler::InputLayout> layouts;
    std::vector<GuardedBuffer> buffers;
    for (const HostArray& input : inputs) {
        layouts.push_back({input.shape(), dense_strides(input.shape()), 0});
        buffers.emplace_back(backend, "an input", input.bytes().size(), input.bytes());
    }
    const std::shared_ptr<runtime::LoadedPlan> plan = program.plan_for(layouts);
    const std::vector<Shape>& shapes = plan->data().output_shapes;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Port& port = program.outputs()[i];
        buffers.emplace_back(backend, port.name, element_count(shapes[i]) * size_of(port.dtype));
    }
    buffers.emplace_back(backend, "the arena", plan->data().temporary_bytes);

    std::vector<device::Binding> bindings;
    std::ranges::transform(buffers, std::back_inserter(bindings), &GuardedBuffer::binding);
    std::ranges::copy(plan->data().weights, std::back_inserter(bindings));
    plan->replay().launch(bindings);

    buffers.back().check_and_read();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        EXPECT_TRUE(std::ranges::equal(buffers[i].check_and_read(), inputs[i].bytes())) << "wrote to input " << i;
    }
    std::vector<HostArray> outputs;
    outputs.reserve(shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        outputs.emplace_back(program.outputs()[i].dtype, shapes[i], buffers[inputs.size() + i].check_and_read());
    }
    return outputs;
}

}  // namespace ferrule::test
