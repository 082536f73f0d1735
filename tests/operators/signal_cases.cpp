#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {

void add_signal_cases(Table& table) {
    using enum Kind;
    for (const std::int64_t length : {10, 100, 257}) {
        table.add("dft_of_" + std::to_string(length), {f32}, rounded,
                  [length](Sample& s) { s.output(dft(s.input({2, length, 2}))); });
    }
    table.add("real_dft", {f32, f64}, rounded, [](Sample& s) {
        const Value spectrum = dft(s.input({15, 3, 1}), 0, {.onesided = true});
        s.outputs({spectrum, dft(spectrum, 0, {.length = 15, .inverse = true, .onesided = true})});
    });
    table.add("stft", {f32}, rounded, [](Sample& s) {
        const Value window = cosine_window(s.graph(), WindowKind::hann, 16);
        s.output(stft(s.open_input({"batch", "samples", 1}, {2, 61, 1}), 16, 6, {.window = window}));
        s.output(mel_filters(s.graph(), {.bands = 4, .dft_length = 16, .sample_rate = 8000, .highest = 4000}));
    });
}

}  // namespace ferrule::test
