#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ferrule::vulkan {

/// The optional parts of SPIR-V that a device takes. A number is the width of the type in bits.
struct ShaderFeatures {
    bool int64 = false;
    bool float16 = false;
    bool float64 = false;
    bool storage8 = false;
    bool storage16 = false;
    /// Whether a shader can ask that NaN, infinity and the sign of zero survive optimisation.
    bool keeps_nan16 = false;
    bool keeps_nan32 = false;
    bool keeps_nan64 = false;
    bool keeps_subnormal16 = false;
    bool rounds_to_even16 = false;
    /// Cooperative matrices may hold bf16.
    bool matrices_of_bf16 = false;
    /// A fault of lavapipe's: a load from an address that all lanes share happens even in a branch that none takes.
    bool ignores_branch_on_uniform_load = false;
};

using Spirv = std::vector<std::uint32_t>;

/// The version of glslang.
std::string compiler_version();
bool compiles_cooperative_matrices();
bool compiles_bf16();

/// Compiles a compute shader for Vulkan 1.2. Any thread may call it. Throws DeviceError with the compiler's log.
Spirv compile_glsl(const std::string& source);

/// Asks for the strictest floats that the device offers. Throws Unsupported, with the feature's name, if the code needs
/// one that the device lacks.
void fit_to_device(Spirv& code, const ShaderFeatures& features);

}  // namespace ferrule::vulkan
