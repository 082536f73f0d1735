#include <cmath>
#include <numeric>

#include "ferrule/ops.hpp"
#include "ferrule/tensor_file.hpp"
#include "operators/cases.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The value of each code, by the host's conversion.
std::vector<double> values_of(DType type) {
    std::vector<double> values;
    for (int code = 0; code < 1 << bit_width(type); ++code) values.push_back(detail::decode(type, code));
    return values;
}

class StorageTypes : public Evaluation {
protected:
    std::vector<double> through(DType type, const std::vector<double>& values, const CastOptions& options = {}) {
        graph = Graph();
        return elements(cast(cast(row(values), type, options), f64));
    }
};

TEST_F(StorageTypes, HaveTheirPublishedValues) {
    EXPECT_THAT(values_of(f4e2m1), are({0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6}));
    EXPECT_THAT(values_of(i2), are({0, 1, -2, -1}));
    const auto landmarks = [](DType type) {
        const std::vector<double> all = values_of(type);
        return std::vector{all[1], all[0x7B], all[0x7C], all[0x7E], all[0x7F], all[0x80]};
    };
    EXPECT_THAT(landmarks(f8e4m3fn), are({0x1p-9, 352, 384, 448, not_a_number, 0}));
    EXPECT_THAT(landmarks(f8e4m3fnuz), are({0x1p-10, 176, 192, 224, 240, not_a_number}));
    EXPECT_THAT(landmarks(f8e5m2), are({0x1p-16, 57344, HUGE_VAL, not_a_number, not_a_number, 0}));
    EXPECT_THAT(landmarks(f8e5m2fnuz), are({0x1p-17, 28672, 32768, 49152, 57344, not_a_number}));
    EXPECT_THAT(landmarks(f8e8m0), are({0x1p-126, 0x1p-4, 0x1p-3, 0.5, 1, 2}));
}

TEST_F(StorageTypes, GraphAndHostAgreeOnEveryCodeAndEveryTie) {
    for (const DType type : storage_types) {
        std::vector<double> codes(1 << bit_width(type));
        std::iota(codes.begin(), codes.end(), 0);
        const std::vector<double> values = values_of(type);
        EXPECT_THAT(elements(cast(row(codes, type), f32)), are(values)) << to_string(type);

        std::vector<double> probes{0, 1e-44, 3e38, HUGE_VAL, -HUGE_VAL};
        for (std::size_t i = 1; i < values.size(); ++i) {
            const auto tie = static_cast<float>((values[i - 1] + values[i]) / 2);
            probes.insert(probes.end(), {values[i], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, tie * 2)});
        }
        std::vector<double> wanted;
        for (const double probe : probes) wanted.push_back(Literal::of(type, probe).real());
        EXPECT_THAT(through(type, probes), are(wanted)) << to_string(type);
    }
}

TEST_F(StorageTypes, RoundAndOverflowAsAsked) {
    const std::vector<double> x{17, 19, 464, 465, -1e9, not_a_number};
    EXPECT_THAT(through(f8e4m3fn, x), are({16, 20, 448, 448, -448, not_a_number}));
    EXPECT_THAT(through(f8e4m3fn, x, {.saturate = false}),
                are({16, 20, 448, not_a_number, not_a_number, not_a_number}));
    EXPECT_THAT(through(f8e5m2, {61439, -61440}, {.saturate = false}), are({57344, -HUGE_VAL}));
    EXPECT_THAT(through(f8e8m0, {0, 2, 2.9, 3}), are({0x1p-127, 2, 4, 4}));
    EXPECT_THAT(through(f8e8m0, {0, 2.9, 3}, {false, PowerRounding::nearest}), are({not_a_number, 2, 4}));
    EXPECT_THAT(through(f8e8m0, {3.9}, {.rounding = PowerRounding::down}), are({2}));
    EXPECT_THAT(through(i4, {-8, 7.9, 8}), are({-8, 7, -8}));
    EXPECT_THAT(elements(cast(quantize(row({-99, 2.5, 99}), row({1}), full(graph, i4, {}, 1)), i32)), are({-8, 3, 7}));
}

TEST_F(StorageTypes, BitsArePackedLowestFirst) {
    EXPECT_THAT(elements(cast(unpack(row({0x2F, 0x81}, u8), i4), i32)), are({-1, 2, 1, -8}));
    EXPECT_THAT(elements(pack(cast(row({1, 2, 3, 0, 3}), u2))), are({0x39, 0x03}));
    EXPECT_THAT(elements(bit_cast(row({1, -2, 0x1p-24}, f16), u16)), are({0x3C00, 0xC000, 1}));
    EXPECT_THAT(elements(bit_cast(row({0x3F80, 0xFF80}, u16), bf16)), are({1, -HUGE_VAL}));
    EXPECT_THAT(elements(popcount(row({0, -1, 0x55}, i16))), are({0, 16, 4}));
}

TEST_F(StorageTypes, HaveNoArithmetic) {
    const Value x = graph.input("x", f8e4m3fn, {2, 2});
    EXPECT_ERROR(InvalidArgument, "cast it first", x + x);
    EXPECT_ERROR(InvalidArgument, "cast it first", matmul(x, x));
    EXPECT_ERROR(InvalidArgument, "cast it first", sigmoid(x));
    EXPECT_ERROR(InvalidArgument, "has 8 bits", bit_cast(x, i4));
    EXPECT_ERROR(InvalidArgument, "not a value of u2", full(graph, u2, {}, 4));
}

TEST_F(StorageTypes, SurviveFiles) {
    const TemporaryFolder folder;
    const Tensor tensor = Tensor::from(std::vector{Code<i4>(-8), Code<i4>(7), Code<i4>(-1)});
    for (const char* name : {"x.pb", "x.npy"}) {
        save_tensor(folder.path() / name, tensor);
        EXPECT_EQ(load_tensor(folder.path() / name, i4).to_bytes(), tensor.to_bytes());
        EXPECT_THAT(load_tensor(folder.path() / name).to_doubles(), are({-8, 7, -1}));
        EXPECT_ERROR(InvalidArgument, "does not fit in i2", load_tensor(folder.path() / name, i2));
    }
    save_tensor(folder.path() / "large.npy", Tensor::from(std::vector<float>{500}));
    EXPECT_ERROR(InvalidArgument, "does not fit in f8e4m3fn", load_tensor(folder.path() / "large.npy", f8e4m3fn));
}

}  // namespace
}  // namespace ferrule::test
