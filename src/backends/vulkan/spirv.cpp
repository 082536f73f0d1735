#include "backends/vulkan/spirv.hpp"

#include <set>

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include "base/error.hpp"

namespace ferrule::vulkan {
namespace {

// Numbers from the SPIR-V specification.
constexpr std::size_t header_words = 5;
constexpr std::uint32_t op_execution_mode = 16;
constexpr std::uint32_t op_capability = 17;
constexpr std::uint32_t capability_float16 = 9;
constexpr std::uint32_t capability_float64 = 10;
constexpr std::uint32_t capability_int64 = 11;
constexpr std::uint32_t capability_storage16 = 4433;
constexpr std::uint32_t capability_storage8 = 4448;

struct FloatControl {
    std::uint32_t mode;
    std::uint32_t capability;
};
constexpr FloatControl denorm_preserve{4459, 4464};
constexpr FloatControl signed_zero_inf_nan_preserve{4461, 4466};
constexpr FloatControl rounding_mode_rte{4462, 4467};

constexpr std::uint32_t first_word(std::uint32_t opcode, std::uint32_t length) {
    return length << 16U | opcode;
}

}  // namespace

std::string compiler_version() {
    return fmt::format("glslang {}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR, GLSLANG_VERSION_PATCH);
}

bool compiles_cooperative_matrices() {
    return GLSLANG_VERSION_MAJOR >= 13;
}

bool compiles_bf16() {
    return GLSLANG_VERSION_MAJOR >= 16;
}

Spirv compile_glsl(const std::string& source) {
    static const bool ready = glslang::InitializeProcess();
    require<DeviceError>(ready, "glslang could not start");
    const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
    const char* const text = source.c_str();
    glslang::TShader shader(EShLangCompute);
    shader.setStrings(&text, 1);
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
    shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
    shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
    if (!shader.parse(GetDefaultResources(), 460, false, rules)) {
        fail<DeviceError>("a generated shader does not compile: {}", shader.getInfoLog());
    }
    glslang::TProgram program;
    program.addShader(&shader);
    if (!program.link(rules)) fail<DeviceError>("a generated shader does not link: {}", program.getInfoLog());
    Spirv code;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
    return code;
}

void fit_to_device(Spirv& code, const ShaderFeatures& features) {
    // Capabilities come first, and every compute shader has an execution mode: its size.
    std::set<std::uint32_t> needs;
    std::size_t at = header_words;
    for (; (code.at(at) & 0xFFFFU) != op_execution_mode; at += code[at] >> 16U) {
        if ((code[at] & 0xFFFFU) == op_capability) needs.insert(code[at + 1]);
    }
    const auto demand = [&](std::uint32_t capability, bool present, std::string_view what, std::string_view feature) {
        require<Unsupported>(present || !needs.contains(capability),
                             "the graph needs {}, but this device lacks the Vulkan feature {}", what, feature);
    };
    demand(capability_int64, features.int64, "64-bit integers", "shaderInt64");
    demand(capability_float64, features.float64, "f64", "shaderFloat64");
    demand(capability_storage8, features.storage8, "8-bit elements", "storageBuffer8BitAccess");
    demand(capability_storage16, features.storage16, "16-bit elements", "storageBuffer16BitAccess");

    Spirv modes;
    Spirv capabilities;
    const auto ask = [&](bool wanted, FloatControl control, std::uint32_t width) {
        if (!wanted) return;
        modes.insert(modes.end(), {first_word(op_execution_mode, 4), code[at + 1], control.mode, width});
        if (!needs.insert(control.capability).second) return;
        capabilities.insert(capabilities.end(), {first_word(op_capability, 2), control.capability});
    };
    const bool has_halves = needs.contains(capability_float16);
    ask(features.keeps_nan16 && has_halves, signed_zero_inf_nan_preserve, 16);
    ask(features.keeps_nan32, signed_zero_inf_nan_preserve, 32);
    ask(features.keeps_nan64 && needs.contains(capability_float64), signed_zero_inf_nan_preserve, 64);
    ask(features.keeps_subnormal16 && has_halves, denorm_preserve, 16);
    ask(features.rounds_to_even16 && has_halves, rounding_mode_rte, 16);
    code.insert(code.begin() + static_cast<std::ptrdiff_t>(at), modes.begin(), modes.end());
    code.insert(code.begin() + header_words, capabilities.begin(), capabilities.end());
}

}  // namespace ferrule::vulkan
