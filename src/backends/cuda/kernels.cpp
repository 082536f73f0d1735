#include "backends/cuda/kernels.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "backends/cuda/codegen/nvrtc.hpp"

namespace ferrule::cuda {
namespace {

/// As many pointers as fit in the 32 KiB of a kernel's parameters, so that NVRTC refuses a kernel with more.
constexpr std::size_t max_buffers = 4096;

struct LoadedKernel {
    Owned<CUmodule, cuModuleUnload> module;
    CUfunction function = nullptr;
    /// Without its text.
    KernelSource shape;
};

LoadedKernel load(const Toolchain& toolchain, KernelSource source) {
    require<Unsupported>(source.blocks <= std::numeric_limits<std::int32_t>::max(),
                         "a kernel needs {} thread blocks, which is past CUDA's limit", source.blocks);
    const std::string image =
        compile_source(std::exchange(source.text, {}), toolchain.architecture, toolchain.portable, toolchain.cache);
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, image.data()), "load a kernel");
    LoadedKernel kernel{Owned<CUmodule, cuModuleUnload>(module), nullptr, std::move(source)};
    check(cuModuleGetFunction(&kernel.function, module, "ferrule_kernel"), "load a kernel");
    check(cuFuncSetAttribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(kernel.shape.shared_bytes)),
          "give a kernel its shared memory");
    return kernel;
}

/// What the kernels call `Parts`.
struct Parts {
    std::uint32_t first;
    std::uint32_t end;
};

void launch_kernel(const LoadedKernel& kernel, CUdeviceptr* buffers, Parts parts, CUstream stream, bool overlap) {
    const KernelSource& shape = kernel.shape;
    std::array<CUlaunchAttribute, 2> attributes{};
    unsigned count = 0;
    if (overlap) {
        attributes.at(count).id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attributes.at(count++).value.programmaticStreamSerializationAllowed = 1;
    }
    if (shape.cluster_blocks > 1) {
        attributes.at(count).id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes.at(count++).value.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
    }
    const std::int64_t blocks =
        shape.parts == 1 ? shape.blocks : std::min(shape.blocks, (parts.end - parts.first) * shape.blocks_for_part);
    CUlaunchConfig config{static_cast<unsigned>(blocks),
                          1,
                          1,
                          static_cast<unsigned>(shape.threads),
                          1,
                          1,
                          static_cast<unsigned>(shape.shared_bytes),
                          stream,
                          attributes.data(),
                          count};
    std::array<void*, 2> parameters{buffers, &parts};
    check(cuLaunchKernelEx(&config, kernel.function, parameters.data(), nullptr), "launch a kernel");
}

class Kernels final : public Executable {
public:
    Kernels(std::shared_ptr<Queue> queue, const Toolchain& toolchain, const Sources& sources)
        : queue_(std::move(queue)),
          first_scratch_slot_(sources.first_scratch_slot),
          scratch_offsets_(sources.scratch_offsets),
          workspace_bytes_(sources.workspace_bytes),
          can_overlap_(toolchain.architecture >= 90) {
        for (const KernelSource& source : sources.kernels) kernels_.push_back(load(toolchain, source));
    }
    Kernels(const Kernels&) = delete;
    Kernels& operator=(const Kernels&) = delete;
    ~Kernels() override {
        const Current current = queue_->enter();
        cuStreamSynchronize(queue_->stream());
        kernels_.clear();
    }

    std::size_t workspace_bytes() const override { return workspace_bytes_; }
    std::size_t kernel_count() const override { return kernels_.size(); }
    bool allows_overlap() const override { return can_overlap_; }

    std::int64_t parts() const override {
        std::int64_t count = 0;
        for (const LoadedKernel& kernel : kernels_) count += kernel.shape.parts;
        return count;
    }

    void enqueue(const Launch& launch) const override {
        bool overlap = launch.may_overlap;
        std::int64_t earlier = 0;
        for (const LoadedKernel& kernel : kernels_) {
            const auto own = [&](std::int64_t part) {
                return static_cast<std::uint32_t>(std::clamp<std::int64_t>(part - earlier, 0, kernel.shape.parts));
            };
            const Parts parts{own(launch.first_part), own(launch.end_part)};
            earlier += kernel.shape.parts;
            if (parts.first == parts.end) continue;
            std::array<CUdeviceptr, max_buffers> buffers;  // NOLINT(*-member-init): only what is set is read
            std::ranges::transform(kernel.shape.slots, buffers.begin(), [&](int slot) {
                return slot < first_scratch_slot_ ? launch.arguments[slot]
                                                  : launch.workspace + scratch_offsets_[slot - first_scratch_slot_];
            });
            launch_kernel(kernel, buffers.data(), parts, launch.stream, std::exchange(overlap, can_overlap_));
        }
    }

private:
    std::shared_ptr<Queue> queue_;
    std::vector<LoadedKernel> kernels_;
    int first_scratch_slot_;
    std::vector<std::size_t> scratch_offsets_;
    std::size_t workspace_bytes_;
    bool can_overlap_;
};

}  // namespace

std::shared_ptr<Executable> load_kernels(std::shared_ptr<Queue> queue, const Toolchain& toolchain,
                                         const Sources& sources) {
    const Current current = queue->enter();
    return std::make_shared<Kernels>(std::move(queue), toolchain, sources);
}

}  // namespace ferrule::cuda
