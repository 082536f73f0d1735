// The library's side of pictures and tensor files. tests/cli checks the formats themselves against Pillow and NumPy.

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ferrule/error.hpp"
#include "ferrule/image.hpp"
#include "ferrule/tensor_file.hpp"
#include "io/exif.hpp"
#include "io/npy.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public testing::Test {
protected:
    std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

    /// The 8-bit levels that a tensor is saved as.
    std::vector<double> saved_levels(const Tensor& image, const ImageFormat& format = {}) const {
        save_image(path("levels.png"), image, format);
        return load_image(path("levels.png"), {.channels = ChannelOrder::grey, .dtype = u8}).to_doubles();
    }

private:
    test::TemporaryFolder folder_;
};

Tensor grey_row(std::vector<float> values) {
    return Tensor::from(std::move(values)).reshape({1, 1, 1, -1});
}

TEST_F(Files, APictureLoadsAsPlanesOfFloatsByDefault) {
    const Tensor pixels = Tensor::from(std::vector<std::uint8_t>{255, 0, 0, 0, 0, 255}, {1, 1, 2, 3});
    save_image(path("a.png"), pixels, {.layout = ImageLayout::nhwc});
    const Tensor image = load_image(path("a.png"));
    EXPECT_EQ(image.dtype(), f32);
    EXPECT_THAT(image.shape(), ElementsAre(1, 3, 1, 2));
    EXPECT_THAT(image.to_doubles(), ElementsAre(1, 0, 0, 0, 0, 1));
}

TEST_F(Files, SavingClampsAndRounds) {
    const float nan = std::numeric_limits<float>::quiet_NaN();
    const float infinity = std::numeric_limits<float>::infinity();
    EXPECT_THAT(saved_levels(grey_row({-3, 1.4f / 255, 1.6f / 255, 7, infinity, nan})),
                ElementsAre(0, 1, 2, 255, 255, 0));
}

TEST_F(Files, AViewIsSavedAsItLooks) {
    EXPECT_THAT(saved_levels(grey_row({0, 1, 1, 1, 0.2f}).slice(3, 0, 5, 2)), ElementsAre(0, 255, 51));
}

TEST_F(Files, LinearLightFollowsTheSrgbCurve) {
    const ImageFormat linear{.channels = ChannelOrder::grey, .transfer = TransferCurve::linear};
    EXPECT_THAT(saved_levels(grey_row({0.001f, 0.5f}), linear), ElementsAre(3, 188));
    EXPECT_THAT(load_image(path("levels.png"), linear).to_doubles(),
                ElementsAre(DoubleNear(0.00091058, 1e-7), DoubleNear(0.50288646, 1e-7)));
}

TEST_F(Files, AlphaTakesOnlyTheRange) {
    save_image(path("a.png"), grey_row({0}));
    const ImageFormat format{.alpha = true, .range = ValueRange{0, 8}, .mean = {1, 2, 3}, .deviation = {2, 2, 2}};
    EXPECT_THAT(load_image(path("a.png"), format).to_doubles(), ElementsAre(-0.5, -1, -1.5, 8));
}

TEST_F(Files, WhatIsNoPictureIsRefusedAndTheOldFileStays) {
    save_image(path("a.png"), grey_row({1}));
    for (const Shape& shape : {Shape{2, 3, 4, 4}, Shape{1, 5, 4, 4}, Shape{1, 3, 0, 4}, Shape{4, 4}}) {
        EXPECT_THAT([&] { save_image(path("a.png"), Tensor::zeros(f32, shape)); },
                    ThrowsMessage<InvalidArgument>(AllOf(HasSubstr("a.png"), HasSubstr(to_string(shape)))));
    }
    EXPECT_THROW(save_image(path("a.png"), grey_row({0}), {.deviation = {0, 1, 1}}), InvalidArgument);
    EXPECT_THROW(save_image(path("a.png"), grey_row({0}), {.range = ValueRange{1, 1}}), InvalidArgument);
    EXPECT_THROW(save_image(path("a.jpg"), Tensor::zeros(f32, {1, 1, 1, 65536})), InvalidArgument);
    EXPECT_THROW(save_image(path("a.gif"), grey_row({0})), FileError);
    EXPECT_THAT(load_image(path("a.png")).to_doubles(), ElementsAre(1, 1, 1));
}

TEST_F(Files, Bf16IsWidenedOnlyForNumpy) {
    const Tensor tensor = Tensor::from(std::vector{BFloat16(1.5f), BFloat16(-0x1p100f)});
    save_tensor(path("a.npy"), tensor);
    save_tensor(path("a.pb"), tensor);
    EXPECT_EQ(load_tensor(path("a.npy")).dtype(), f32);
    EXPECT_EQ(load_tensor(path("a.pb")).dtype(), bf16);
    EXPECT_EQ(load_tensor(path("a.npy"), bf16).to_bytes(), tensor.to_bytes());
}

TEST_F(Files, IntegersAreConvertedOnlyIfTheyFit) {
    save_tensor(path("a.npy"), Tensor::from(std::vector<std::int64_t>{-1, 200}));
    EXPECT_THAT(load_tensor(path("a.npy"), i16).to_doubles(), ElementsAre(-1, 200));
    for (const DType dtype : {i8, u8, u64, f32, boolean})
        EXPECT_THROW(load_tensor(path("a.npy"), dtype), InvalidArgument);
}

TEST(Npy, EveryCutIsAFileError) {
    const std::vector<std::byte> file = io::encode_npy(Tensor::zeros(f32, {2, 3}));
    EXPECT_THAT(io::decode_npy(file).shape(), ElementsAre(2, 3));
    for (std::size_t size = 0; size < file.size(); ++size) {
        EXPECT_THROW(io::decode_npy(std::span(file).first(size)), FileError) << size;
    }
}

TEST(Exif, DataThatIsCutOffMeansUpright) {
    using namespace std::string_view_literals;
    // The start of a JPEG, an EXIF segment, and a directory whose one entry is orientation 6.
    const std::string_view text = "\xff\xd8\xff\xe1\0\36Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\6"sv;
    const auto file = std::as_bytes(std::span(text));
    EXPECT_TRUE(io::exif_orientation(file).transpose);
    for (std::size_t size = 0; size < file.size(); ++size) {
        EXPECT_FALSE(io::exif_orientation(file.first(size)).transpose) << size;
    }
}

}  // namespace
}  // namespace ferrule
