#include "backends/cuda/embedder.hpp"

#include <array>

#include "backends/cuda/interface.hpp"
#include "device/embedder.hpp"

namespace ferrule::cuda {
namespace {

/// Passes words as a kernel's parameter, which a launch copies: host memory would have to last until the stream got to
/// it. It lets no later kernel start early.
constexpr const char* writer_ptx = R"(
.version 7.0
.target sm_80
.address_size 64
.visible .entry write_words(.param .u64 target, .param .align 4 .b8 words[1024]) {
    .reg .u32 thread, word;
    .reg .u64 offset, from, to;
    mov.u32 thread, %tid.x;
    mul.wide.u32 offset, thread, 4;
    mov.u64 from, words;
    add.u64 from, from, offset;
    ld.param.u32 word, [from];
    ld.param.u64 to, [target];
    add.u64 to, to, offset;
    st.u32 [to], word;
    ret;
})";
constexpr std::size_t words_in_launch = 256;

class Recorder final : public device::Recorder {
public:
    /// The context is current.
    Recorder(std::shared_ptr<Queue> queue, std::vector<device::Step> steps, device::Debug debug)
        : queue_(std::move(queue)), steps_(std::move(steps)), debug_(std::move(debug)) {
        for (const device::Step& step : steps_) arguments_.resize(std::max(arguments_.size(), step.arguments.size()));
        CUmodule module = nullptr;
        check(cuModuleLoadData(&module, writer_ptx), "load a kernel");
        module_.reset(module);
        check(cuModuleGetFunction(&writer_, module, "write_words"), "load a kernel");
    }
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    ~Recorder() override {
        const Current current = queue_->enter();
        module_.reset();
    }

    void record(void* handle, const device::Batch& batch) override {
        auto* const stream = static_cast<CUstream>(handle);
        const Current current = queue_->enter();
        write_words(stream, batch);
        launch_steps(stream, batch);
        for (const auto& [from, to, bytes] : batch.copies) {
            check(cuMemcpyDtoDAsync(to.address, from.address, bytes, stream), "copy a tensor");
        }
    }

private:
    void write_words(CUstream stream, const device::Batch& batch) const {
        for (std::size_t done = 0; done < batch.words.size(); done += words_in_launch) {
            const auto part = batch.words.subspan(done, std::min(words_in_launch, batch.words.size() - done));
            std::array<std::int32_t, words_in_launch> words{};
            std::ranges::copy(part, words.begin());
            CUdeviceptr target = batch.words_place.address + (done * sizeof words[0]);
            std::array<void*, 2> parameters{&target, words.data()};
            check(cuLaunchKernel(writer_, 1, 1, 1, part.size(), 1, 1, 0, stream, parameters.data(), nullptr),
                  "write a call's extents");
        }
    }

    void launch_steps(CUstream stream, const device::Batch& batch) {
        const auto locate = [&](const device::Range& range) -> CUdeviceptr {
            return range.bytes == 0 ? 0 : batch.sites[range.binding].place.address + range.offset;
        };
        bool may_overlap = false;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            const auto& executable = static_cast<const Executable&>(*steps_[i].executable);
            const device::Parts parts = device::parts_in(batch.slice, i, executable.parts());
            if (parts.empty()) continue;
            std::ranges::transform(steps_[i].arguments, arguments_.begin(), locate);
            executable.enqueue({stream, arguments_, locate(steps_[i].workspace), may_overlap, parts.first, parts.end});
            may_overlap = executable.allows_overlap();
            if (debug_) report_failure(stream, i);
        }
    }

    /// Waits for the step, so that a fault is laid at its door.
    void report_failure(CUstream stream, std::size_t step) const {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        if (cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE) return;
        try {
            check(cuStreamSynchronize(stream), fmt::format("run step {}", step));
        } catch (const DeviceError& error) {
            debug_(error.what());
            throw;
        }
    }

    std::shared_ptr<Queue> queue_;
    std::vector<device::Step> steps_;
    device::Debug debug_;
    std::vector<CUdeviceptr> arguments_;
    Owned<CUmodule, cuModuleUnload> module_;
    CUfunction writer_ = nullptr;
};

class Embedder final : public device::Embedder, public device::Streams {
public:
    Embedder(std::shared_ptr<Queue> queue, device::Debug debug) : queue_(std::move(queue)), debug_(std::move(debug)) {}

    // NVIDIA's compiler widens an aligned load to up to 16 bytes.
    device::RangeRules rules() const override { return {detail::Api::cuda, 16}; }

    std::int64_t count_parts(const device::Executable& executable) const override {
        return static_cast<const Executable&>(executable).parts();
    }

    device::Site locate(const Memory& memory, bool /*written*/) const override {
        if (debug_) check_allocation(memory);
        return {{memory.start}};
    }

    std::unique_ptr<device::Recorder> make_recorder(std::vector<device::Step> steps,
                                                    std::span<const device::ImageBinding> /*images*/) override {
        const Current current = queue_->enter();
        return std::make_unique<Recorder>(queue_, std::move(steps), debug_);
    }

    void trim() override { queue_->trim(); }

    Streams* streams() override { return this; }
    void* own() const override { return queue_->stream(); }
    std::shared_ptr<device::Buffer> borrow(std::uint64_t address) override { return borrowed_buffer(address); }

    void order(void* earlier, void* later) override {
        if (earlier == later) return;
        const Current current = queue_->enter();
        // The driver keeps what the waiting stream needs of it.
        const OwnedEvent event = make_event(CU_EVENT_DISABLE_TIMING);
        check(cuEventRecord(event.get(), static_cast<CUstream>(earlier)), "record an event");
        check(cuStreamWaitEvent(static_cast<CUstream>(later), event.get(), 0), "make a stream wait");
    }

    void synchronize_all() override {
        const Current current = queue_->enter();
        check(cuCtxSynchronize(), "finish its work");
    }

private:
    /// Only a warning, because memory that is mapped in pieces, or shared with the host, looks the same.
    void check_allocation(const Memory& memory) const {
        const Current current = queue_->enter();
        CUdeviceptr start = 0;
        std::size_t bytes = 0;
        if (cuMemGetAddressRange(&start, &bytes, memory.start) != CUDA_SUCCESS ||
            memory.start + memory.bytes > start + bytes) {
            debug_(fmt::format("the {} bytes at {:#x} do not lie in one allocation of CUDA's", memory.bytes,
                               memory.start));
        }
    }

    std::shared_ptr<Queue> queue_;
    device::Debug debug_;
};

}  // namespace

std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<Queue> queue, device::Debug debug) {
    return std::make_shared<Embedder>(std::move(queue), std::move(debug));
}

}  // namespace ferrule::cuda
