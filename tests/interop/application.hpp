#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include <gtest/gtest.h>

#include "ferrule/bindings.hpp"
#include "ferrule/program.hpp"

namespace ferrule::test {

/// A program that has a device, memory and a queue of its own, and lends them to Ferrule.
class Application {
public:
    virtual ~Application() = default;

    virtual const Device& device() const = 0;
    /// On CUDA, its `CUcontext`.
    virtual void* context() const { return nullptr; }
    /// Aligned for any range, filled with `filler`, and kept until the application goes.
    virtual Memory allocate(std::size_t bytes) = 0;
    /// These two wait for all work first.
    virtual void write(const Memory& target, std::span<const std::byte> bytes) = 0;
    virtual std::vector<std::byte> read(const Memory& source) = 0;

    /// Submits what `record` puts into the stream that it is given, and waits for nothing.
    virtual void submit(const std::function<void(void* stream)>& record) = 0;
    /// Records once, and runs the recording `times` times.
    virtual void repeat(int times, const std::function<void(void* stream)>& record) = 0;
    virtual void wait() = 0;

    /// The back end's three calls.
    virtual void initialize(void* stream, Bindings& bindings) = 0;
    virtual void reset(void* stream, Bindings& bindings) = 0;
    virtual void record(void* stream, Bindings& bindings, const Slice& slice) = 0;

    static constexpr std::byte filler{0xA5};

    void run(Bindings& bindings, const Slice& slice = {}) {
        submit([&](void* stream) { record(stream, bindings, slice); });
    }
    /// New memory of just the size that each range needs.
    Resources allocate_all(const Requirements& needs);
    /// Binds and initialises.
    Bindings bind(const Plan& plan, const Resources& resources);
    /// A tensor's elements to and from a range, at the strides that the plan needs.
    void put(const Memory& target, const TensorRequirements& needs, const Tensor& tensor);
    Tensor get(const Memory& source, const TensorRequirements& needs, const Shape& shape);
    Tensor get(const Memory& source, const TensorRequirements& needs) { return get(source, needs, needs.shape); }
};

/// `bytes` of a range, from `offset` on.
inline Memory part(Memory memory, std::size_t offset, std::size_t bytes) {
    memory.start += offset;
    memory.bytes = bytes;
    return memory;
}

/// True if `Device::open` can open the device.
bool is_usable(std::string_view id);

// Each gives null if the machine, or this build, has no such device.
std::unique_ptr<Application> make_cpu_application(const DeviceOptions& options);
std::unique_ptr<Application> make_cuda_application(const DeviceOptions& options, bool vendor_libraries = false);
std::unique_ptr<Application> make_vulkan_application(const DeviceOptions& options);

/// Gathers what a debug callback is told.
class Messages {
public:
    DeviceOptions options() {
        return {.cache_folder = std::nullopt, .debug = [this](std::string_view message) {
                    const std::scoped_lock lock(mutex_);
                    text_.append(message).append("\n");
                }};
    }
    std::string take() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(text_, {});
    }

private:
    std::mutex mutex_;
    std::string text_;
};

/// A fixture for each back end, whose checks are on and must stay silent unless `start` is told otherwise.
class ApplicationTest : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        start(messages.options());
        if (!app) GTEST_SKIP() << "there is no " << GetParam() << " device";
    }
    void TearDown() override {
        app.reset();
        EXPECT_EQ(messages.take(), "");
    }
    void start(const DeviceOptions& options);
    /// For a test that counts allocations or takes times.
    void restart_unchecked() { start({.cache_folder = std::nullopt}); }

    Messages messages;
    std::unique_ptr<Application> app;
};

/// Numbers in [-1, 1) that follow from the seed.
Tensor noise(const Shape& shape, unsigned seed, float scale = 1);

/// `layers` 3 x 3 convolutions from "x" to "y", which both have three channels.
Graph convolutions(int layers, std::int64_t channels, const Extent& height, const Extent& width);

}  // namespace ferrule::test

#define IN_EVERY_APPLICATION(Suite)                                                         \
    INSTANTIATE_TEST_SUITE_P(Applications, Suite, testing::Values("cpu", "cuda", "vulkan"), \
                             [](const auto& kind) { return kind.param; })
