#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/state.hpp"

// A plan on the application's own memory. <ferrule/vulkan.hpp>, <ferrule/cuda.hpp> and <ferrule/cpu.hpp> each open a
// device for this, describe its memory, and put the work into its command buffer, stream or thread.

namespace ferrule {

namespace interop {
class BoundPlan;
}

/// Memory of the application's, which it does not own. `vulkan::range`, `vulkan::image`, `cuda::range` and `cpu::range`
/// make one. By default it is nothing.
struct Memory {
    enum class Kind : std::uint8_t { none, host, cuda, vulkan_buffer, vulkan_image };
    /// The part of an image that is meant, with the `VkFormat` of its view and its `VkImageLayout`.
    struct Area {
        std::int64_t x = 0;
        std::int64_t y = 0;
        std::int64_t width = 0;
        std::int64_t height = 0;
        int format = 0;
        int layout = 0;
    };

    Kind kind = Kind::none;
    /// A `VkBuffer` or `VkImageView`.
    void* handle = nullptr;
    /// An address, or an offset in the `VkBuffer`.
    std::uint64_t start = 0;
    std::size_t bytes = 0;
    Area area{};
};

/// What a range of memory must be like.
struct RangeRequirements {
    /// Its least length, which may be 0. It includes any bytes past the last element that kernels read and ignore.
    std::size_t bytes = 0;
    /// Its start is a multiple of this.
    std::size_t alignment = 1;
};

/// Where the elements of one input, output or state lie in its range.
struct TensorRequirements : RangeRequirements {
    std::string name;
    DType dtype = f32;
    /// For a plan with dynamic extents, the largest.
    Shape shape;
    /// Elements between neighbours along each axis. They do not change with dynamic extents.
    Shape strides;
    /// Bytes from the start of the range to the first element. It is 0 except for state.
    std::size_t offset = 0;
};

/// The memory that a plan needs.
struct Requirements {
    /// In the order of `Program::inputs` and `Program::outputs`.
    std::vector<TensorRequirements> inputs;
    std::vector<TensorRequirements> outputs;
    /// The weights. Runs only read it, so any number of bindings of one plan can share it.
    RangeRequirements persistent;
    /// What a run needs between its steps. Plans can share it if their runs, with all their slices, follow one another.
    RangeRequirements temporary;
    /// State and parameters, which runs read and update in place.
    RangeRequirements state;
    /// The contents of `state`, in the order of `Program::states`.
    std::vector<TensorRequirements> states;
};

/// The memory that the application gives a plan. Ferrule supplies any of the three ranges that is left out, already
/// initialised.
struct Resources {
    std::vector<Memory> inputs{};
    std::vector<Memory> outputs{};
    Memory persistent{};
    Memory temporary{};
    Memory state{};
    /// What state starts as, and is reset to. By default, what the graph declares.
    std::optional<State> initial_state{};
};

/// A part of a plan's work, from `Plan::slices`. By default, all of it.
struct Slice {
    /// Counted in steps, and in fractions of a step.
    double begin = 0;
    double end = std::numeric_limits<double>::infinity();
    /// Its share of the time that the plan's steps took when it was cut.
    double milliseconds = 0;
};

/// A plan with its memory, from `Plan::bind`. One thread at a time may use it, for one queue or stream at a time.
/// It keeps the device and the kernels alive, and must itself live until the device has finished what it recorded.
///
/// Unless it says otherwise or throws, no call allocates, blocks or compiles. None affects what has been recorded
/// already, so frames may be in flight. A call that throws changes nothing.
class FERRULE_API Bindings {
public:
    struct NamedMemory {
        std::string_view name;
        Memory memory;
    };
    struct NamedExtent {
        std::string_view name;
        std::int64_t extent = 0;
    };

    Bindings(Bindings&& other) noexcept;
    Bindings& operator=(Bindings&& other) noexcept;
    ~Bindings();

    /// Gives inputs and outputs other memory, all at once. An image replaces an image, and a range a range.
    /// Throws InvalidArgument as `Plan::bind` does.
    void rebind(std::span<const NamedMemory> changes);
    void rebind(std::initializer_list<NamedMemory> changes) { rebind(std::span(changes)); }
    /// The same for the temporary range.
    void rebind_temporary(const Memory& memory);

    /// For a plan from `Program::plan_up_to`: sets extents, by the names that the graph's inputs give them. They start
    /// at their largest. Throws InvalidArgument if there is no such name, or the plan cannot run at that size.
    void resize(std::span<const NamedExtent> extents);
    void resize(std::initializer_list<NamedExtent> extents) { resize(std::span(extents)); }
    /// The shape that an output has at the present extents. Throws InvalidArgument if there is no such output.
    const Shape& output_shape(std::string_view name) const;

    /// States that the application's persistent and state ranges are filled: the device has finished initialising them,
    /// for these bindings or for others of the same plan. The bindings then let go of the sources, and unless the
    /// `Plan` or its `Program` is still held, the application has the device's only copy of the weights. Frees, and may
    /// block.
    void finish_initialization();

private:
    friend class interop::BoundPlan;
    explicit Bindings(std::unique_ptr<interop::BoundPlan> plan);

    std::unique_ptr<interop::BoundPlan> plan_;
};

/// A tensor over row-major elements in the application's memory, on which ordinary calls work in place. Unlike with
/// `Tensor::wrap`, the memory is the device's copy: a `cuda::range` that goes on to a multiple of 16 bytes, or a
/// `cpu::range` with `cpu::spare_bytes` after the last element. It must stay alive, and the application must leave it
/// alone, until the last handle is gone and the calls that took it have ended. A call cannot tell that two such
/// tensors overlap. Does not block.
/// Throws InvalidArgument if the range is short, misaligned or for another kind of device, and Unsupported on Vulkan.
FERRULE_API Tensor borrow(const Device& device, const Memory& memory, DType dtype, Shape shape);

namespace detail {

// What the headers of the three back ends call, so that the library itself needs no driver's header.

enum class Api : std::uint8_t { cpu, cuda, vulkan };
enum class Task : std::uint8_t { initialize, reset, run };

FERRULE_API Device adopt(Api api, const void* description, bool with_vendors, const DeviceOptions& options);
FERRULE_API void record(Api api, void* stream, Bindings& bindings, Task task, const Slice& slice = {});
/// Fills in a structure of the back end's header.
FERRULE_API void inquire(Api api, void* question);

}  // namespace detail
}  // namespace ferrule
