#include "backends/cuda/codegen/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <nvrtc.h>

#include "base/error.hpp"

namespace ferrule::cuda {
namespace {

void check(nvrtcResult result) {
    require<DeviceError>(result == NVRTC_SUCCESS, "NVRTC failed: {}", nvrtcGetErrorString(result));
}

class Program {
public:
    explicit Program(const std::string& source) {
        check(nvrtcCreateProgram(&handle_, source.c_str(), "ferrule.cu", 0, nullptr, nullptr));
    }
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program() { nvrtcDestroyProgram(&handle_); }

    void compile(const std::string& target) const {
        const std::array options{target.c_str(), "--std=c++17", "--device-as-default-execution-space",
                                 "--disable-warnings"};
        const nvrtcResult result = nvrtcCompileProgram(handle_, options.size(), options.data());
        if (result == NVRTC_SUCCESS) return;
        fail<DeviceError>("NVRTC failed: {}\n{}", nvrtcGetErrorString(result),
                          read(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
    }

    template <class Measure, class Copy>
    std::string read(Measure measure, Copy copy) const {
        std::size_t size = 0;
        check(measure(handle_, &size));
        std::string bytes(size, '\0');
        check(copy(handle_, bytes.data()));
        return bytes;
    }

private:
    nvrtcProgram handle_ = nullptr;
};

}  // namespace

std::string compile_source(const std::string& source, int architecture, bool portable, const DiskCache& cache) {
    // Only the "a" form of Hopper's target has wgmma.
    const std::string target = fmt::format("--gpu-architecture={}_{}{}", portable ? "compute" : "sm", architecture,
                                           architecture == 90 && !portable ? "a" : "");
    const std::string key = fmt::format("{} {}\n{}", nvrtc_version(), target, source);
    if (std::optional<std::string> image = cache.find(key)) return std::move(*image);
    const Program program(source);
    program.compile(target);
    std::string image =
        portable ? program.read(nvrtcGetPTXSize, nvrtcGetPTX) : program.read(nvrtcGetCUBINSize, nvrtcGetCUBIN);
    cache.insert(key, image);
    return image;
}

bool knows_architecture(int architecture) {
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count));
    std::vector<int> known(count);
    check(nvrtcGetSupportedArchs(known.data()));
    return std::ranges::count(known, architecture) > 0;
}

std::string nvrtc_version() {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor));
    return fmt::format("NVRTC {}.{}", major, minor);
}

}  // namespace ferrule::cuda
