#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"

namespace ferrule::test {
namespace {

class QuantizedPlans : public DeviceTest {};

TEST_P(QuantizedPlans, KeepNarrowWeightsAsSmallAsTheyAre) {
    constexpr std::int64_t rows = 256;
    constexpr std::int64_t columns = 512;
    const auto level = [](std::int64_t i) { return ((i * 7) + (i / columns)) % 4 - 2; };
    for (const DType type : {i2, i4, f8e4m3fn}) {
        std::vector<std::byte> codes;
        for (std::int64_t i = 0; i < rows * columns; ++i)
            codes.push_back(std::byte{detail::encode(type, static_cast<double>(level(i)))});
        Graph graph;
        const Value weights = graph.constant(Tensor::from_bytes(type, {rows, columns}, codes));
        const Value scales = graph.constant(Tensor::from(std::vector<float>{1, 2}, {2, 1}));
        graph.output("y",
                     matmul(graph.input("x", f32, {1, rows}), dequantize(weights, scales, full(graph, type, {}, 0))));
        const Program program = compile(graph, device(), {.reproducible = true});
        EXPECT_LT(program.plan().persistent_bytes(), (rows * columns * bit_width(type) / 8) + 4096);

        std::vector<float> x(rows);
        x[3] = 1;
        x[200] = 10;
        const std::vector<double> y = program(Tensor::from(x, {1, rows}))[0].to_doubles();
        for (std::int64_t i = 0; i < columns; ++i)
            ASSERT_EQ(y[i], level((3 * columns) + i) + (20 * level((200 * columns) + i)));
    }
}

TEST_P(QuantizedPlans, MultiplyIntegersExactlyAtEveryPrecision) {
    for (const Precision precision : {Precision::graph, Precision::f16}) {
        Graph graph;
        const Value a = graph.input("a", u8, {8, 601});
        const Value zero = full(graph, u8, {}, 0);
        graph.output("y", matmul_integer(a, zero, transpose(a), zero));
        const Program program = compile(graph, device(), {.precision = precision, .reproducible = true});
        const Tensor y = program(Tensor::from(std::vector<std::uint8_t>(8 * 601UL, 255), {8, 601}))[0];
        EXPECT_EQ(y.to_doubles(), std::vector<double>(64, 601 * 255 * 255));
    }
}

ON_EVERY_DEVICE(QuantizedPlans);

}  // namespace
}  // namespace ferrule::test
