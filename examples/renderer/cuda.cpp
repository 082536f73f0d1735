// A renderer that draws at half size and enlarges each frame with a network, all in one CUDA stream, on pitched frames.
// Three frames are in flight, and the size changes with each.

#include <iostream>

#include <cuda_runtime_api.h>
#include <ferrule/cuda.hpp>
#include <nvrtc.h>

#include "scene.hpp"

namespace fr = ferrule;

namespace {

void check(cudaError_t result) {
    if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

/// The renderer's own kernel, in which Ferrule has no part: a turning spiral, with both hard edges and smooth shades.
class Painter {
public:
    Painter() {
        const char* const source = R"(
            extern "C" __global__ void draw(unsigned char* pixels, size_t pitch, unsigned width, float time) {
                const float y = (blockIdx.x + 0.5f) * 2 / gridDim.x - 1;
                for (unsigned column = threadIdx.x; column < width; column += blockDim.x) {
                    const float x = (column + 0.5f) * 2 / width - 1;
                    const float arm = sinf(5 * atan2f(y, x) + 12 * hypotf(x, y) - time);
                    reinterpret_cast<uchar4*>(pixels + blockIdx.x * pitch)[column] =
                        make_uchar4(arm < 0 ? 0 : 255, 127.5f * (1 + arm), 127.5f * (1 + x), 255);
                }
            })";
        nvrtcProgram program = nullptr;
        std::size_t size = 0;
        nvrtcCreateProgram(&program, source, "draw.cu", 0, nullptr, nullptr);
        if (nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS) throw std::runtime_error("NVRTC failed");
        nvrtcGetPTXSize(program, &size);
        std::string ptx(size, '\0');
        nvrtcGetPTX(program, ptx.data());
        nvrtcDestroyProgram(&program);
        cudaLibrary_t library = nullptr;
        check(cudaLibraryLoadData(&library, ptx.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        check(cudaLibraryGetKernel(&kernel_, library, "draw"));
    }

    void draw(cudaStream_t stream, void* pixels, std::size_t pitch, scene::Size size, float time) const {
        std::array<void*, 4> arguments{static_cast<void*>(&pixels), &pitch, &size.width, &time};
        check(cudaLaunchKernel(kernel_, size.height, 128, arguments.data(), 0, stream));
    }

private:
    cudaKernel_t kernel_ = nullptr;
};

/// A frame on the device, and a way for the host to see it in place of a window. It lasts until the program ends.
struct Target {
    explicit Target(scene::Size size) {
        check(cudaMallocPitch(&data, &pitch, std::size_t{4} * size.width, size.height));
        check(cudaMallocHost(reinterpret_cast<void**>(&pixels), pitch * size.height));
        memory = fr::cuda::range(data, pitch * size.height);
    }

    fr::Shape strides() const { return {static_cast<std::int64_t>(pitch), 4, 1}; }

    void show(cudaStream_t stream, scene::Size size) const {
        const std::size_t row = std::size_t{4} * size.width;
        check(cudaMemcpy2DAsync(pixels, row, data, pitch, row, size.height, cudaMemcpyDeviceToHost, stream));
    }

    void* data = nullptr;
    std::size_t pitch = 0;
    std::byte* pixels = nullptr;
    fr::Memory memory;
};

/// What one frame in flight has to itself.
struct Slot {
    explicit Slot(scene::Size largest) : small(largest), large(largest.doubled()) { check(cudaEventCreate(&done)); }

    Target small;
    Target large;
    cudaEvent_t done = nullptr;
};

fr::Memory allocate(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    return fr::cuda::range(data, bytes);
}

void render(const scene::Settings& settings) {
    cudaStream_t stream = nullptr;
    check(cudaSetDevice(0));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const Painter painter;
    std::vector<Slot> slots;
    while (slots.size() < scene::frames_in_flight) slots.emplace_back(settings.largest);

    const fr::Device device = fr::cuda::adopt({.stream = stream});
    const fr::Program program = settings.compile(device, fr::PixelFormat::rgba8);
    const fr::Plan plan =
        program.plan_up_to({{"small", {settings.largest.height, settings.largest.width, 4}}},
                           {{"small", slots[0].small.strides()}, {"large", slots[0].large.strides()}});
    const fr::Requirements needs = plan.requirements();
    fr::Bindings bindings = plan.bind({.inputs = {slots[0].small.memory},
                                       .outputs = {slots[0].large.memory},
                                       .persistent = allocate(needs.persistent.bytes),
                                       .temporary = allocate(needs.temporary.bytes)});
    fr::cuda::enqueue_initialize(stream, bindings);

    const auto names = scene::extent_names(program);
    for (int frame = 0; frame < settings.frames + scene::frames_in_flight; ++frame) {
        const Slot& slot = slots[frame % scene::frames_in_flight];
        check(cudaEventSynchronize(slot.done));
        if (const int done = frame - scene::frames_in_flight; done >= 0) {
            settings.save("small", done, slot.small.pixels, settings.size_of(done));
            settings.save("large", done, slot.large.pixels, settings.size_of(done).doubled());
        }
        if (frame >= settings.frames) continue;

        const scene::Size size = settings.size_of(frame);
        scene::resize(bindings, names, size);
        bindings.rebind({{"small", slot.small.memory}, {"large", slot.large.memory}});
        painter.draw(stream, slot.small.data, slot.small.pitch, size, 0.3F * static_cast<float>(frame));
        fr::cuda::enqueue(stream, bindings);
        slot.small.show(stream, size);
        slot.large.show(stream, size.doubled());
        check(cudaEventRecord(slot.done, stream));
    }
    std::cout << settings.frames << " frames on " << device.id() << ", with " << device.statistics().plans_compiled
              << " plan\n";
}

}  // namespace

int main(int argc, char** argv) try {
    render(scene::Settings({argv, argv + argc}));
} catch (const std::exception& error) {
    std::cerr << "renderer-cuda: " << error.what() << '\n';
    return 1;
}
