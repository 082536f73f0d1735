#include "backends/vulkan/glsl.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include <fmt/core.h>

#include "base/dtype.hpp"
#include "base/text.hpp"
#include "embedded/casts.glsl.hpp"
#include "embedded/elementary.glsl.hpp"
#include "embedded/integers.glsl.hpp"
#include "embedded/memory.glsl.hpp"
#include "embedded/reals.glsl.hpp"
#include "kernel/index.hpp"

namespace ferrule::vulkan {
namespace {

int bytes_of(DType type, std::size_t width) {
    return static_cast<int>(size_of(type) * width);
}

std::string address_of(int slot, DType type, const std::string& index) {
    return fmt::format("advance(b{}, {}, {}u)", slot, index, size_of(type));
}

/// The bits of one value of `type`, which is not f16: a uvec2 for 8 bytes, else the low bits of a uint.
std::string bits_of(DType type, const std::string& value) {
    switch (type) {
    case f64: return fmt::format("unpackDouble2x32({})", value);
    case i64:
    case u64: return fmt::format("unpackUint2x32(uint64_t({}))", value);
    case f32: return fmt::format("floatBitsToUint({})", value);
    case bf16: return fmt::format("bf16_bits({})", value);
    case i32:
    case u32: return fmt::format("uint({})", value);
    default: return fmt::format("(uint({}) & {}u)", value, (1U << (8 * size_of(type))) - 1);
    }
}

/// The values that share a word, or the one value that fills one or two.
std::string pack(DType type, std::span<const std::string> values) {
    if (type == f16) return fmt::format("f16_bits(vec2({}, {}))", values[0], values.size() > 1 ? values[1] : "0");
    std::string word = bits_of(type, values[0]);
    for (std::size_t i = 1; i < values.size(); ++i) {
        word += fmt::format(" | {} << {}", bits_of(type, values[i]), 8 * bytes_of(type, i));
    }
    return word;
}

}  // namespace

std::string Glsl::literal(const Literal& value) const {
    switch (value.type()) {
    case boolean: return value.integer() != 0 ? "true" : "false";
    // A decimal literal cannot be the lowest integer, an infinity or NaN.
    case i32:
        return value.integer() >= 0 ? std::to_string(value.integer())
                                    : fmt::format("int({:#x}u)", static_cast<std::uint32_t>(value.bits()));
    case u32: return fmt::format("{}u", value.bits());
    case i64: return fmt::format("int64_t({:#x}ul)", value.bits());
    case u64: return fmt::format("{:#x}ul", value.bits());
    case f64: return fmt::format("packDouble2x32(uvec2({:#x}u, {:#x}u))", value.bits() & ~0U, value.bits() >> 32U);
    default:
        return fmt::format("uintBitsToFloat({:#x}u)", std::bit_cast<std::uint32_t>(static_cast<float>(value.real())));
    }
}

std::string Glsl::run_type(DType type, int width) const {
    const int words = bytes_of(type, width) / 4;
    return words > 1 ? fmt::format("uvec{}", words) : "uint";
}

std::string Glsl::zero_run(DType type, int width) const {
    return run_type(type, width) + "(0)";
}

std::string Glsl::load_run(int slot, DType type, int width, const std::string& index) const {
    return fmt::format("load{}({})", bytes_of(type, width), address_of(slot, type, index));
}

std::string Glsl::element(const std::string& run, DType type, int width, int position) const {
    const int bits = 8 * bytes_of(type, 1);
    const int shift = position * bits % 32;
    const std::string word = bytes_of(type, width) > 4 ? fmt::format("{}[{}]", run, position * bits / 32) : run;
    const std::string pair = run + (position == 0 ? ".xy" : ".zw");
    switch (type) {
    case f64: return fmt::format("packDouble2x32({})", pair);
    case i64:
    case u64: return fmt::format("{}(packUint2x32({}))", gpu::type_name(type), pair);
    case f32: return fmt::format("uintBitsToFloat({})", word);
    case i32:
    case u32: return fmt::format("{}({})", gpu::type_name(type), word);
    case f16: return fmt::format("f16_values({})[{}]", word, position % 2);
    case bf16: return fmt::format("uintBitsToFloat({} {})", word, shift == 0 ? "<< 16" : "& 0xffff0000u");
    case i8:
    case i16: return fmt::format("bitfieldExtract(int({}), {}, {})", word, shift, bits);
    default: return fmt::format("{}(bitfieldExtract({}, {}, {}))", gpu::type_name(type), word, shift, bits);
    }
}

std::string Glsl::make_run(DType type, std::span<const std::string> values) const {
    const std::size_t together = std::min(values.size(), std::max<std::size_t>(4 / size_of(type), 1));
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < values.size(); i += together) parts.push_back(pack(type, values.subspan(i, together)));
    return fmt::format("{}({})", run_type(type, static_cast<int>(values.size())), join(parts, ", "));
}

std::string Glsl::store_run(int slot, DType type, const std::string& index, std::span<const std::string> values) const {
    return fmt::format("store{}({}, {});", bytes_of(type, values.size()), address_of(slot, type, index),
                       make_run(type, values));
}

std::string Glsl::extent(int entry) const {
    return element(load_run(kernel::extents_slot, i32, 1, std::to_string(entry)), i32, 1, 0);
}

std::string Glsl::unroll(int count) const {
    return count > 1 ? fmt::format("[[partial_count({})]]\n", count) : "";
}

bool has_short_store(std::string_view code, int slot) {
    return std::ranges::any_of(std::array{1, 2, 4, 8}, [&](int bytes) {
        return code.find(fmt::format("store{}(advance(b{},", bytes, slot)) != std::string_view::npos;
    });
}

std::string print_prelude(const ShaderFeatures& features, bool cooperative) {
    std::string text = "#version 460\n";
    const auto extend = [&](std::initializer_list<std::string_view> names) {
        for (const std::string_view name : names) text += fmt::format("#extension GL_{} : require\n", name);
    };
    extend({"EXT_buffer_reference", "EXT_buffer_reference_uvec2", "EXT_control_flow_attributes",
            "EXT_samplerless_texture_functions", "EXT_shader_8bit_storage", "EXT_shader_16bit_storage",
            "EXT_shader_explicit_arithmetic_types_int64"});
    if (features.float16) extend({"EXT_shader_explicit_arithmetic_types_float16"});
    if (cooperative)
        extend({"KHR_cooperative_matrix", "KHR_memory_scope_semantics", "KHR_shader_subgroup_basic",
                "KHR_shader_subgroup_vote"});
    if (cooperative && features.matrices_of_bf16) extend({"EXT_bfloat16"});
    text += fmt::format("#define HAS_INT64 {:d}\n#define ROUNDS_HALVES {:d}\n", features.int64,
                        features.float16 && features.rounds_to_even16);
    text += fmt::format("#define HIDES_UNIFORM_LOADS {:d}\n", features.ignores_branch_on_uniform_load);
    text.append(embedded::memory_glsl).append(embedded::casts_glsl).append(embedded::integers_glsl);
    for (const DType type : {f32, f64}) {
        text += fmt::format("#define real {}\n#define REAL_BITS {}\n", gpu::type_name(type), 8 * size_of(type));
        text.append(embedded::reals_glsl).append(embedded::elementary_glsl).append("#undef real\n#undef REAL_BITS\n");
    }
    return text;
}

}  // namespace ferrule::vulkan
