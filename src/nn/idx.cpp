#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include <zlib.h>

#include "ferrule/nn/data_files.hpp"
#include "io/context.hpp"

// Two zero bytes, a code for the type, the rank, the extents in four bytes each, and the elements. All are big-endian.

namespace ferrule::nn {
namespace {

/// zlib passes a file that is not gzipped through as it is.
std::vector<std::byte> read_unzipped(const std::filesystem::path& path) {
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw FileError(std::generic_category().message(errno));
    constexpr unsigned chunk = 1U << 20U;
    std::vector<std::byte> bytes;
    for (int count = chunk; count > 0;) {
        const std::size_t size = bytes.size();
        bytes.resize(size + chunk);
        count = gzread(file.get(), &bytes[size], chunk);
        bytes.resize(size + std::max(count, 0));
    }
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status == Z_ERRNO) throw FileError(std::generic_category().message(errno));
    require<FileError>(status == Z_OK, "it is {}", status == Z_BUF_ERROR ? "cut off" : "damaged");
    return bytes;
}

DType type_of(std::byte code) {
    switch (std::to_integer<int>(code)) {
    case 0x08: return u8;
    case 0x09: return i8;
    case 0x0B: return i16;
    case 0x0C: return i32;
    case 0x0D: return f32;
    case 0x0E: return f64;
    default: throw FileError("it is not an IDX file");
    }
}

Tensor decode(std::span<std::byte> bytes) {
    require<FileError>(bytes.size() >= 4 && bytes[0] == std::byte() && bytes[1] == std::byte(),
                       "it is not an IDX file");
    const DType dtype = type_of(bytes[2]);
    Shape shape(std::to_integer<std::size_t>(bytes[3]));
    require<FileError>(bytes.size() >= 4 * (shape.size() + 1), "it is cut off");
    auto needed = static_cast<double>(size_of(dtype));
    for (std::int64_t& extent : shape) {
        bytes = bytes.subspan(4);
        for (const std::byte digit : bytes.first(4)) extent = (extent * 256) + std::to_integer<int>(digit);
        needed *= static_cast<double>(extent);
    }
    bytes = bytes.subspan(4);
    require<FileError>(needed == static_cast<double>(bytes.size()), "it is {}: {} {} takes {} bytes, but it has {}",
                       needed > static_cast<double>(bytes.size()) ? "cut off" : "too long", to_string(dtype),
                       to_string(shape), needed, bytes.size());
    const std::size_t width = size_of(dtype);
    for (std::size_t i = 0; width > 1 && i < bytes.size(); i += width) std::ranges::reverse(bytes.subspan(i, width));
    return Tensor::from_bytes(dtype, shape, bytes);
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
    return io::on_file("read", path, [&] {
        std::vector<std::byte> bytes = read_unzipped(path);
        return decode(bytes);
    });
}

}  // namespace ferrule::nn
