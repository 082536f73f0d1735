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

template <int pixels, int vectors>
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
                    sums[(p * vectors) + v] = hn::MulAdd(input, weight[v], sums[(p * vectors) + v]);
                }
            }
        } while (++term != end);
    }
    ahead.address = upcoming;
}

/// Does `count` pixels from `first` on, which are at most `pixels`.
template <int pixels, int vectors>
HWY_INLINE void multiply_block(const Product& product, std::int64_t first, std::int64_t count, Lookahead& ahead) {
    if constexpr (pixels > 1) {
        if (count < pixels) return multiply_block<pixels - 1, vectors>(product, first, count, ahead);
    }
    Floats sums[pixels * vectors];
    FERRULE_UNROLLED
    for (Floats& sum : sums) sum = splat(0);
    add_terms<pixels, vectors>(sums, product, first, ahead);
    if (product.carried != nullptr) {
        FERRULE_UNROLLED
        for (int i = 0; i < pixels * vectors; ++i) {
            const float* pixel = product.carried + ((first + (i / vectors)) * product.panel_width);
            sums[i] = hn::Add(sums[i], load(pixel + (i % vectors * lanes)));
        }
    }
    finish<pixels, vectors>(sums, *product.destination, product.output_offsets + first, product.channel);
}

template <int vectors>
void multiply(const Product& product) {
    constexpr int most = max_pixels(vectors);
    const auto blocks = static_cast<unsigned>((product.pixels + most - 1) / most);
    const auto term_bytes = static_cast<unsigned>(product.panel_width * sizeof(float));
    Lookahead ahead{reinterpret_cast<const char*>(product.upcoming), (term_bytes + blocks - 1) / blocks};
    for (std::int64_t first = 0; first < product.pixels;) {
        // The last two blocks share what is left, since one with few sums would wait on its own additions.
        const std::int64_t left = product.pixels - first;
        const std::int64_t count = left > most && left < 2 * most ? left / 2 : std::min<std::int64_t>(left, most);
        multiply_block<most, vectors>(product, first, count, ahead);
        first += count;
    }
}

void multiply_lone_pixel(const Product& product) {
    Lookahead ahead{reinterpret_cast<const char*>(product.weights), 0};
    multiply_block<1, lone_pixel_panel>(product, 0, 1, ahead);
}

ProductLoop find_product(int vectors) {
    switch (vectors) {
    case lone_pixel_panel: return multiply_lone_pixel;
    case 1: return multiply<1>;
    case 2: return multiply<2>;
    case 3: return multiply<3>;
    default: return multiply<max_vectors>;
    }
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

ProductLoop product_loop(int vectors) {
    return HWY_DYNAMIC_DISPATCH(find_product)(vectors);
}

}  // namespace ferrule::cpu
#endif
