#include "backends/cuda/kernels.hpp"

#include <limits>
#include <utility>

#include "backends/cuda/codegen/nvrtc.hpp"

namespace ferrule::cuda {
namespace {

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

void launch_kernel(const LoadedKernel& kernel, std::vector<CUdeviceptr> buffers, CUstream stream, bool overlap) {
    std::vector<CUlaunchAttribute> attributes;
    if (overlap) {
        attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attributes.back().value.programmaticStreamSerializationAllowed = 1;
    }
    if (kernel.shape.cluster_blocks > 1) {
        attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes.back().value.clusterDim = {static_cast<unsigned>(kernel.shape.cluster_blocks), 1, 1};
    }
    const CUlaunchConfig config{static_cast<unsigned>(kernel.shape.blocks),       1,      1,
                                static_cast<unsigned>(kernel.shape.threads),      1,      1,
                                static_cast<unsigned>(kernel.shape.shared_bytes), stream, attributes.data(),
                                static_cast<unsigned>(attributes.size())};
    void* parameter = buffers.data();
    check(cuLaunchKernelEx(&config, kernel.function, &parameter, nullptr), "launch a kernel");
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

    void enqueue(const Launch& launch) const override {
        bool overlap = launch.may_overlap;
        for (const LoadedKernel& kernel : kernels_) {
            std::vector<CUdeviceptr> buffers;
            buffers.reserve(kernel.shape.slots.size());
            for (const int slot : kernel.shape.slots) {
                buffers.push_back(slot < first_scratch_slot_
                                      ? launch.arguments[slot]
                                      : launch.workspace + scratch_offsets_[slot - first_scratch_slot_]);
            }
            launch_kernel(kernel, std::move(buffers), launch.stream, std::exchange(overlap, can_overlap_));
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
