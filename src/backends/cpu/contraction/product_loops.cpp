#include <algorithm>

#include "backends/cpu/contraction/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/contraction/product_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/contraction/finish-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

constexpr int registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
constexpr int max_vectors = registers == 32 ? 4 : 3;

/// Beside the sums, registers hold one term's weights and one input. Each pixel also takes a general register.
constexpr int max_pixels(int vectors) {
    return std::min((registers - vectors - 1) / vectors, 8);
}

/// Walks through the next weights, so slowly that it reaches their end when this product does.
struct Lookahead {
    const char* address;
    std::int64_t step;
};

template <DType factor_type>
HWY_INLINE Floats add_term(Floats input, Floats weight, Floats sum) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (factor_type == bf16) {
        // Highway 1.0 has no target with this instruction, and an intrinsic would need one for every function here.
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weight.raw));
        return sum;
    }
#endif
    return hn::MulAdd(input, weight, sum);
}

template <DType factor_type, int pixels, int vectors>
HWY_INLINE void add_terms(Floats (&sums)[pixels * vectors], const Product& product, std::int64_t first,
                          Lookahead& ahead) {
    const float* inputs[pixels];
    FERRULE_UNROLLED
    for (int p = 0; p < pixels; ++p) inputs[p] = product.input + product.input_offsets[first + p];
    const float* weights = product.weights;
    const char* upcoming = ahead.address;
    for (const Segment& segment : product.segments) {
        const std::int64_t end = segment.offset + segment.length;
        std::int64_t term = segment.offset;
        do {
            __builtin_prefetch(upcoming, 0, 2);
            upcoming += ahead.step;
            Floats weight[vectors];
            FERRULE_UNROLLED
            for (int v = 0; v < vectors; ++v) weight[v] = load(weights + (v * lanes));
            weights += product.panel_width;
            FERRULE_UNROLLED
            for (int p = 0; p < pixels; ++p) {
                const Floats input = splat(inputs[p][term]);
                FERRULE_UNROLLED
                for (int v = 0; v < vectors; ++v) {
                    sums[(p * vectors) + v] = add_term<factor_type>(input, weight[v], sums[(p * vectors) + v]);
                }
            }
        } while (++term != end);
    }
    ahead.address = upcoming;
}

/// Does `count` pixels from `first` on, which are at most `pixels`.
template <DType factor_type, int pixels, int vectors>
HWY_INLINE void multiply_block(const Product& product, std::int64_t first, std::int64_t count, Lookahead& ahead) {
    if constexpr (pixels > 1) {
        if (count < pixels) return multiply_block<factor_type, pixels - 1, vectors>(product, first, count, ahead);
    }
    Floats sums[pixels * vectors];
    FERRULE_UNROLLED
    for (Floats& sum : sums) sum = splat(0);
    add_terms<factor_type, pixels, vectors>(sums, product, first, ahead);
    if (product.carried != nullptr) {
        FERRULE_UNROLLED
        for (int i = 0; i < pixels * vectors; ++i) {
            const float* pixel = product.carried + ((first + (i / vectors)) * product.panel_width);
            sums[i] = hn::Add(sums[i], load(pixel + (i % vectors * lanes)));
        }
    }
    finish<pixels, vectors>(sums, *product.destination, product.output_offsets + first, product.channel);
}

template <DType factor_type, int vectors>
void multiply(const Product& product) {
    constexpr int most = max_pixels(vectors);
    const auto blocks = static_cast<unsigned>((product.pixels + most - 1) / most);
    const auto term_bytes = static_cast<unsigned>(product.panel_width * sizeof(float));
    Lookahead ahead{reinterpret_cast<const char*>(product.upcoming), (term_bytes + blocks - 1) / blocks};
    for (std::int64_t first = 0; first < product.pixels;) {
        // The last two blocks share what is left, since one with few sums would wait on its own additions.
        const std::int64_t left = product.pixels - first;
        const std::int64_t count = left > most && left < 2 * most ? left / 2 : std::min<std::int64_t>(left, most);
        multiply_block<factor_type, most, vectors>(product, first, count, ahead);
        first += count;
    }
}

void multiply_lone_pixel(const Product& product) {
    Lookahead ahead{reinterpret_cast<const char*>(product.weights), 0};
    multiply_block<f32, 1, lone_pixel_panel>(product, 0, 1, ahead);
}

template <DType factor_type>
ProductLoop find_panel(int vectors) {
    switch (vectors) {
    case 1: return multiply<factor_type, 1>;
    case 2: return multiply<factor_type, 2>;
    case 3: return multiply<factor_type, 3>;
    default: return multiply<factor_type, max_vectors>;
    }
}

ProductLoop find_product(int vectors, DType factor_type) {
    if (factor_type == f32) return vectors == lone_pixel_panel ? multiply_lone_pixel : find_panel<f32>(vectors);
#if HWY_TARGET == HWY_AVX3
    if (__builtin_cpu_supports("avx512bf16")) return find_panel<bf16>(vectors);
#endif
    return nullptr;
}

int find_widest() {
    return max_vectors;
}

int find_pixels(int vectors) {
    return max_pixels(vectors);
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_product);
HWY_EXPORT(find_widest);
HWY_EXPORT(find_pixels);

int widest_panel() {
    return HWY_DYNAMIC_DISPATCH(find_widest)();
}

int pixels_at_once(int vectors) {
    return HWY_DYNAMIC_DISPATCH(find_pixels)(vectors);
}

ProductLoop product_loop(int vectors, DType factor_type) {
    return HWY_DYNAMIC_DISPATCH(find_product)(vectors, factor_type);
}

bool multiplies_bf16() {
    return product_loop(1, bf16) != nullptr;
}

}  // namespace ferrule::cpu
#endif
