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

/// Runs a plan, and gives outputs of the given shapes.
std::vector<HostArray> launch(const runtime::ProgramState& program, const runtime::LoadedPlan& plan,
                              std::span<const HostArray> inputs, const std::vector<Shape>& shapes) {
    device::Backend& backend = program.device()->backend();
    std::vector<GuardedBuffer> buffers;
    for (const HostArray& input : inputs)
        buffers.emplace_back(backend, "an input", input.bytes().size(), input.bytes());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Port& port = program.outputs()[i];
        buffers.emplace_back(backend, port.name, element_count(shapes[i]) * size_of(port.dtype));
    }
    buffers.emplace_back(backend, "the arena", plan.data().temporary_bytes);

    std::vector<device::Binding> bindings;
    std::ranges::transform(buffers, std::back_inserter(bindings), &GuardedBuffer::binding);
    std::ranges::copy(plan.data().weights, std::back_inserter(bindings));
    plan.replay().launch(bindings);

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

/// The array's corner in one of another shape, which is poison elsewhere.
HostArray resized(const HostArray& array, const Shape& shape) {
    const std::size_t width = size_of(array.dtype());
    std::vector<std::byte> bytes(element_count(shape) * width, poison);
    const Shape strides = dense_strides(array.shape());
    for (std::int64_t position = 0; position < element_count(shape); ++position) {
        std::int64_t source = 0;
        bool inside = true;
        std::int64_t rest = position;
        for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
            inside &= rest % shape[axis] < array.shape()[axis];
            source += rest % shape[axis] * strides[axis];
        }
        if (inside) std::copy_n(&array.bytes()[source * width], width, &bytes[position * width]);
    }
    return {array.dtype(), shape, std::move(bytes)};
}

}  // namespace

std::vector<HostArray> run_guarded(const Graph& graph, const Device& device, const CompileOptions& options,
                                   std::span<const HostArray> inputs) {
    runtime::ProgramState program(graph, runtime::DeviceState::of(device), options);
    runtime::Layouts layouts;
    for (const HostArray& input : inputs) layouts.push_back({input.shape(), dense_strides(input.shape()), 0});
    const std::shared_ptr<runtime::LoadedPlan> plan = program.plan_for(layouts);
    if (options.memory_budget > 0) {
        EXPECT_LE(plan->data().temporary_bytes, options.memory_budget);
    }
    return launch(program, *plan, inputs, plan->data().output_shapes);
}

GuardedBoundedPlan::GuardedBoundedPlan(const Graph& graph, const Device& device, const CompileOptions& options,
                                       const std::vector<Shape>& maxima, Ports ports)
    : program_(std::make_shared<runtime::ProgramState>(graph, runtime::DeviceState::of(device), options)),
      ports_(ports) {
    runtime::Layouts layouts;
    for (const Shape& shape : maxima) layouts.push_back({shape, dense_strides(shape), 0});
    plan_ = ports == Ports::packed ? program_->plans().reserve(layouts) : program_->plans().up_to(layouts);
}

std::vector<HostArray> GuardedBoundedPlan::run(const std::vector<HostArray>& inputs) {
    std::vector<Shape> shapes;
    std::ranges::transform(inputs, std::back_inserter(shapes), &HostArray::shape);
    ir::CallExtents call;
    plan_->extents()->evaluate(shapes, call);

    const bool packed = ports_ == Ports::packed;
    std::vector<HostArray> bound = inputs;
    for (std::size_t i = 0; i < inputs.size() && !packed; ++i) bound[i] = resized(inputs[i], plan_->inputs()[i].shape);
    bound.push_back(HostArray::copy_of(call.entries, {std::ssize(call.entries)}));
    std::vector<HostArray> outputs =
        launch(*program_, *plan_, bound, packed ? call.output_shapes : plan_->data().output_shapes);
    shares_written_.clear();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::span<const std::byte> bytes = outputs[i].bytes();
        shares_written_.push_back(
            1 - (static_cast<double>(std::ranges::count(bytes, poison)) / static_cast<double>(bytes.size())));
        outputs[i] = resized(outputs[i], call.output_shapes[i]);
    }
    return outputs;
}

}  // namespace ferrule::test
