#include <cmath>
#include <numeric>
#include <set>

#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/safetensors.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using namespace nn;
using testing::HasSubstr;
using testing::ThrowsMessage;

Block counting_block() {
    Block block(3, 2, 2);
    block.assign(Tensor::from(std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
    return block;
}

TEST(Block, HasDepthInnermostAndViewsThatShareIt) {
    const Block block = counting_block();
    EXPECT_EQ(block.get({.x = 2, .y = 1, .d = 0}), 10);
    block.view_4d().write<float>().at({0, 1, 0, 1}) = 70;
    block.column(Part::gradient).write<float>().at({3, 0}) = 5;
    block.add({.x = 1, .y = 0, .d = 1}, 2, Part::gradient);
    EXPECT_EQ(block.get(7), 70);
    EXPECT_EQ(block.view_3d(Part::gradient).read<float>().at({0, 1, 1}), 7);
    EXPECT_THAT([&] { block.get({.x = 3}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("outside a block of 3 x 2 x 2")));
    EXPECT_THROW(block.set(12, 0), InvalidArgument);
    EXPECT_THROW(block.assign(Tensor::zeros(f32, {11})), InvalidArgument);
    EXPECT_THROW(Block(1, 1, 1, i32), InvalidArgument);
}

TEST(Block, DoesArithmeticOnItsHalves) {
    const Block block(2, 1, 1, f64);
    block.fill(3);
    block.assign(Tensor::from(std::vector{1.0, 2.0}), Part::gradient);
    const Block copy = block.clone();
    block.accumulate(copy, -0.5);
    block.subtract_from_gradient(Tensor::from(std::vector{4.0f, 1.0f}));
    block.scale_gradient(2);
    block.set_label("sum");
    EXPECT_EQ(to_string(block), "sum: 2 x 1 x 1 of f64; values 1.5 to 1.5, mean 1.5; gradient -6 to 2, mean -2");
    EXPECT_THAT(copy.gradient().to_doubles(), are({1, 2}));
    EXPECT_THAT(block.zeroed_clone().values().to_doubles(), are({0, 0}));
    block.clear_gradient();
    EXPECT_THAT(block.gradient().to_doubles(), are({0, 0}));
    EXPECT_THROW(block.accumulate(Block(1, 2, 1)), InvalidArgument);
}

TEST(Block, FillsFromASeed) {
    const Block block(100, 100, 1);
    block.fill_normal(1, 2);
    const std::vector<double> first = block.values().to_doubles();
    double squares = 0;
    for (const double x : first) squares += x * x;
    EXPECT_NEAR(std::sqrt(squares / 1e4), 2, 0.05);
    block.fill_uniform(1, 3, 4);
    EXPECT_THAT(block.values().to_doubles(), testing::Each(testing::DoubleNear(3.5, 0.5)));
    block.fill_normal(1, 2);
    EXPECT_EQ(block.values().to_doubles(), first);
}

TEST(Block, LoadsPixelsOfAnyType) {
    const Block block(3, 1, 1);
    block.load_pixels(Tensor::from(std::vector<std::uint8_t>{0, 51, 255}), 255);
    EXPECT_THAT(block.values().to_doubles(), are({-0.5, -0.3, 0.5}, 1e-7));
    block.load_pixels(Tensor::from(std::vector{1.0, 0.5, 0.0}), 1);
    EXPECT_THAT([&] { block.load_pixels(Tensor::from(std::vector{0, 1024, 3}), 1023); },
                ThrowsMessage<InvalidArgument>(HasSubstr("pixel 1 is 1024")));
    EXPECT_THAT(block.values().to_doubles(), are({0.5, 0, -0.5}));
}

TEST(Block, IsSavedAndLoaded) {
    const TemporaryFolder folder;
    const Block block = counting_block();
    block.set(4, -1, Part::gradient);
    block.set_label("Ärmel \"2\"");
    save_block(folder.path() / "block.safetensors", block);
    for (const auto& path :
         {folder.path() / "block.safetensors", std::filesystem::path("tests/data/training/block.safetensors")}) {
        const Block loaded = load_block(path);
        EXPECT_EQ(to_string(loaded), to_string(block));
        EXPECT_EQ(loaded.values().to_doubles(), block.values().to_doubles());
    }
}

TEST(Block, OfANewerFormatIsRefusedAsSuch) {
    const TemporaryFolder folder;
    save_safetensors(folder.path() / "block", {.metadata = {{"ferrule.block", "2"}}});
    EXPECT_THAT([&] { load_block(folder.path() / "block"); }, ThrowsMessage<FileError>(HasSubstr("it has format 2")));
}

}  // namespace
}  // namespace ferrule::test
