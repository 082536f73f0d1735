#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

std::int64_t number(Call& c, std::size_t index) {
    return c.scalar(index).to(i64).integer();
}

void import_dft(Call& c) {
    int axis = c.opset() < 20 ? c.axis("axis", 1) : -2;
    if (c.opset() >= 20 && c.has(2)) axis = to_axis(number(c, 2));
    c.give(dft(c[0], axis,
               {.length = c.has(1) ? std::optional(number(c, 1)) : std::nullopt,
                .inverse = c.flag("inverse"),
                .onesided = c.flag("onesided")}));
}

void import_stft(Call& c) {
    // Some exporters leave out the axis of the parts.
    const Value signal = c[0].rank() == 2 ? expand_dims(c[0], {2}) : c[0];
    const std::optional<Value> window = c.optional(2);
    const std::int64_t length =
        c.has(3) ? number(c, 3) : ops::fixed(window ? window->extent(0) : signal.extent(1), "the length of a frame");
    c.give(stft(signal, length, number(c, 1), {.window = window, .onesided = c.flag("onesided", true)}));
}

template <WindowKind Kind>
void import_window(Call& c) {
    c.give(cosine_window(c.graph(), Kind, c.extent(0),
                         {.periodic = c.flag("periodic", true), .dtype = c.dtype("output_datatype", f32)}));
}

/// From opset 29 on, the coefficients are attributes, and their defaults are rounder.
void import_hamming_window(Call& c) {
    if (c.opset() < 29) return import_window<WindowKind::hamming>(c);
    const DType dtype = c.dtype("output_datatype", f32);
    const Value hann = cosine_window(c.graph(), WindowKind::hann, c.extent(0),
                                     {.periodic = c.flag("periodic", true), .dtype = dtype == f64 ? f64 : f32});
    const double alpha = c.real("alpha", 0.54F);
    const double beta = c.real("beta", 0.46F);
    c.give(cast((hann * (2 * beta)) + (alpha - beta), dtype));
}

void import_mel_weight_matrix(Call& c) {
    c.give(mel_filters(c.graph(), {.bands = number(c, 0),
                                   .dft_length = number(c, 1),
                                   .sample_rate = c.scalar(2).real(),
                                   .lowest = c.scalar(3).real(),
                                   .highest = c.scalar(4).real(),
                                   .dtype = c.dtype("output_datatype", f32)}));
}

}  // namespace

Rows spectral_rows() {
    return {
        {"BlackmanWindow", import_window<WindowKind::blackman>},
        {"DFT", import_dft},
        {"HammingWindow", import_hamming_window},
        {"HannWindow", import_window<WindowKind::hann>},
        {"MelWeightMatrix", import_mel_weight_matrix},
        {"STFT", import_stft},
    };
}

}  // namespace ferrule::onnx
