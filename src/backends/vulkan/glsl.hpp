#pragma once

#include "backends/gpu/dialect.hpp"
#include "backends/vulkan/spirv.hpp"

namespace ferrule::vulkan {

/// The address of slot `n` is the uniform `bn`. A run is held as the 32-bit words that it is stored in.
class Glsl final : public gpu::Dialect {
public:
    std::string literal(const Literal& value) const override;
    std::string run_type(DType type, int width) const override;
    std::string zero_run(DType type, int width) const override;
    std::string load_run(int slot, DType type, int width, const std::string& index) const override;
    std::string element(const std::string& run, DType type, int width, int position) const override;
    std::string store_run(int slot, DType type, const std::string& index,
                          std::span<const std::string> values) const override;
    std::string extent(int entry) const override;
    std::string unroll(int count) const override;

    /// An expression that narrows values to `type` and makes one run of them.
    std::string make_run(DType type, std::span<const std::string> values) const;
};

/// True if code that `Glsl` has printed stores a run of less than 16 bytes to the slot.
bool has_short_store(std::string_view code, int slot);

/// What every shader starts with. A function that a shader does not call costs it no feature.
std::string print_prelude(const ShaderFeatures& features, bool cooperative);

}  // namespace ferrule::vulkan
