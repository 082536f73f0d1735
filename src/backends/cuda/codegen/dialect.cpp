#include "backends/cuda/codegen/dialect.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "base/text.hpp"
#include "embedded/look_back.cuh.hpp"
#include "embedded/prelude.cuh.hpp"

namespace ferrule::cuda {
namespace {

/// Hexadecimal, so that no digit is lost.
std::string float_literal(const Literal& value) {
    const bool single = value.type() == f32;
    if (std::isfinite(value.real())) return fmt::format("{:a}{}", value.real(), single ? "f" : "");
    if (single)
        return fmt::format("__uint_as_float({}U)", std::bit_cast<std::uint32_t>(static_cast<float>(value.real())));
    return fmt::format("__longlong_as_double({}ULL)", value.bits());
}

class CudaDialect final : public gpu::Dialect {
public:
    std::string literal(const Literal& value) const override {
        if (is_float(value.type())) return float_literal(value);
        const std::int64_t number = value.integer();
        switch (value.type()) {
        case boolean: return number != 0 ? "true" : "false";
        case u32: return fmt::format("{}U", number);
        case u64: return fmt::format("{}ULL", value.bits());
        case i64: return number < 0 ? fmt::format("({}LL - 1)", number + 1) : fmt::format("{}LL", number);
        default:
            return number == std::numeric_limits<std::int32_t>::min() ? "(-2147483647 - 1)" : std::to_string(number);
        }
    }

    std::string run_type(DType type, int width) const override {
        return fmt::format("Run<{}, {}>", stored_type_name(type), width);
    }

    std::string zero_run(DType type, int width) const override { return run_type(type, width) + "{}"; }

    std::string load_run(int slot, DType type, int width, const std::string& index) const override {
        return fmt::format("{}::load(b.b{} + ({}))", run_type(type, width), slot, index);
    }

    std::string element(const std::string& run, DType /*type*/, int /*width*/, int position) const override {
        return fmt::format("{}[{}]", run, position);
    }

    std::string store_run(int slot, DType type, const std::string& index,
                          std::span<const std::string> values) const override {
        return fmt::format("{}::of<{}>({{{}}}).store(b.b{} + ({}));", run_type(type, static_cast<int>(values.size())),
                           gpu::type_name(type), join(values, ", "), slot, index);
    }

    std::string extent(int entry) const override {
        return fmt::format("load_invariant(b.b{} + {})", kernel::extents_slot, entry);
    }

    std::string unroll(int count) const override { return fmt::format("#pragma unroll {}\n", count); }

    bool starts_groups_in_order() const override { return true; }

    std::string look_back(int slot, std::int64_t pieces, Op op, const std::string& total,
                          const std::string& nothing) const override {
        return fmt::format("look_back<{}>(group_index, b.b{}, {}, {}, [](auto x, auto y) {{ return op_{}(x, y); }})",
                           pieces, slot, total, nothing, to_string(op));
    }
};

}  // namespace

const gpu::Dialect& dialect() {
    static const CudaDialect instance;
    return instance;
}

std::string_view stored_type_name(DType type) {
    static constexpr std::array names{"Bool",   "signed char", "unsigned char", "short",    "unsigned short",
                                      "int",    "uint",        "int64_t",       "uint64_t", "Half",
                                      "BFloat", "float",       "double"};
    return names.at(static_cast<std::size_t>(type));
}

std::string print_preamble(std::span<const kernel::SlotUse> slots) {
    const std::string members = join(slots, "", [](const kernel::SlotUse& use) {
        return fmt::format("    {}{}* b{};\n", use.written ? "" : "const ", stored_type_name(use.type), use.slot);
    });
    return fmt::format("{}\n{}\nstruct Buffers {{\n{}}};\n\n", embedded::prelude_cuh, embedded::look_back_cuh, members);
}

std::vector<int> slot_numbers(std::span<const kernel::SlotUse> slots) {
    std::vector<int> numbers;
    for (const kernel::SlotUse& use : slots) numbers.push_back(use.slot);
    return numbers;
}

}  // namespace ferrule::cuda
