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

/// A file that may be gzipped: zlib passes one that is not through as it is.
class Unzipped {
public:
    explicit Unzipped(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
        if (!file_) throw FileError(std::generic_category().message(errno));
    }

    /// The next bytes, or fewer at the end. Memory grows with what is there, not with what is asked for.
    std::vector<std::byte> take(std::size_t wanted) {
        std::vector<std::byte> bytes;
        for (int count = 1; count > 0 && bytes.size() < wanted;) {
            const std::size_t size = bytes.size();
            const auto chunk = static_cast<unsigned>(std::min<std::size_t>(wanted - size, 1U << 20U));
            bytes.resize(size + chunk);
            count = gzread(file_.get(), &bytes[size], chunk);
            bytes.resize(size + std::max(count, 0));
        }
        int status = Z_OK;
        gzerror(file_.get(), &status);
        if (status == Z_ERRNO) throw FileError(std::generic_category().message(errno));
        require<FileError>(status == Z_OK, "it is {}", status == Z_BUF_ERROR ? "cut off" : "damaged");
        return bytes;
    }

private:
    std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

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

Shape read_shape(Unzipped& file, std::size_t rank) {
    const std::vector<std::byte> digits = file.take(4 * rank);
    require<FileError>(digits.size() == 4 * rank, "it is cut off");
    Shape shape(rank);
    for (std::size_t i = 0; i < digits.size(); ++i)
        shape[i / 4] = (shape[i / 4] * 256) + std::to_integer<int>(digits[i]);
    return shape;
}

Tensor decode(Unzipped file) {
    const std::vector<std::byte> start = file.take(4);
    require<FileError>(start.size() == 4 && start[0] == std::byte() && start[1] == std::byte(),
                       "it is not an IDX file");
    const DType dtype = type_of(start[2]);
    const Shape shape = read_shape(file, std::to_integer<std::size_t>(start[3]));
    const std::size_t width = size_of(dtype);
    const std::size_t needed = element_count(shape) * width;
    std::vector<std::byte> bytes = file.take(needed + 1);
    require<FileError>(bytes.size() == needed, "it is {} for {} {}, which takes {} bytes",
                       bytes.size() < needed ? "cut off: too short" : "too long", to_string(dtype), to_string(shape),
                       needed);
    for (std::size_t i = 0; width > 1 && i < needed; i += width)
        std::ranges::reverse(std::span(bytes).subspan(i, width));
    return Tensor::from_bytes(dtype, shape, bytes);
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
    return io::decode_file(path, [&] { return decode(Unzipped(path)); });
}

}  // namespace ferrule::nn
