// Small files that ask for much memory.

#include <fstream>

#include <fmt/core.h>

#include "ferrule/nn/data_files.hpp"
#include "ferrule/safetensors.hpp"
#include "ferrule/table.hpp"
#include "ferrule/tensor_file.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using namespace std::string_literals;

class SmallFile : public testing::Test {
protected:
    std::filesystem::path write(const std::string& contents, const char* name = "file") const {
        std::ofstream(folder_.path() / name, std::ios::binary) << contents;
        return folder_.path() / name;
    }
    std::filesystem::path safetensors(const std::string& header) const {
        return write(static_cast<char>(header.size()) + std::string(7, '\0') + header + "abcd");
    }

private:
    TemporaryFolder folder_;
};

TEST_F(SmallFile, CannotHoldTheSameBytesInManyTensors) {
    const std::string entry = R"({"dtype":"U8","shape":[4],"data_offsets":[0,4]})";
    EXPECT_ERROR(FileError, "tensor 'b': it overlaps",
                 load_safetensors(safetensors(fmt::format(R"({{"a":{0},"b":{0}}})", entry))));
}

TEST_F(SmallFile, WithAnImpossibleShapeIsMalformed) {
    EXPECT_ERROR(FileError, "whole numbers",
                 load_safetensors(safetensors(R"({"a":{"dtype":"U8","shape":[4.5],"data_offsets":[0,4]}})")));
    EXPECT_ERROR(FileError, "too many elements", nn::load_idx(write("\0\0\x08\3"s + std::string(12, '\xff'))));
    EXPECT_ERROR(FileError, "cut off", nn::load_idx(write("\0\0\x08\2\0\xff\xff\xff\0\xff\xff\xff"s)));
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (0, 9223372036854775807)}";
    EXPECT_ERROR(FileError, "too many elements",
                 load_tensor(write("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header, "a.npy")));
}

TEST_F(SmallFile, WithTooManyColumnsIsRefused) {
    std::string header = "y";
    for (int column = 0; column < 100'000; ++column) header += fmt::format(",x{}", column);
    EXPECT_ERROR(Unsupported, "past the limit of 4096", TableReader(write(header), {.y = "y"}));
}

}  // namespace
}  // namespace ferrule::test
