#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"

namespace ferrule::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";

using TypeCode = std::pair<DType, std::string_view>;
constexpr auto type_codes = std::to_array<TypeCode>({{boolean, "b1"},
                                                     {i8, "i1"},
                                                     {u8, "u1"},
                                                     {i16, "i2"},
                                                     {u16, "u2"},
                                                     {i32, "i4"},
                                                     {u32, "u4"},
                                                     {i64, "i8"},
                                                     {u64, "u8"},
                                                     {f16, "f2"},
                                                     {f32, "f4"},
                                                     {f64, "f8"}});

/// Removes the first `count` characters and gives them.
std::string_view take(std::string_view& text, std::size_t count) {
    require<FileError>(count <= text.size(), "the array is cut off");
    const std::string_view first = text.substr(0, count);
    text.remove_prefix(count);
    return first;
}

/// Removes the header, which is a Python dictionary, and what leads it.
std::string_view take_header(std::string_view& file) {
    require<FileError>(file.starts_with(magic), "it is not a NumPy array");
    file.remove_prefix(magic.size());
    const int version = static_cast<unsigned char>(take(file, 2)[0]);
    require<Unsupported>(version >= 1 && version <= 3, "version {} of NumPy's format is not supported", version);
    std::array<char, 4> length{};
    std::ranges::copy(take(file, version == 1 ? 2 : 4), length.begin());
    return take(file, std::bit_cast<std::uint32_t>(length));
}

/// The header from the start of one key's value.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    require<FileError>(start != std::string_view::npos, "its header has no '{}'", key);
    return header.substr(start);
}

/// The type that a description such as '<f4' names.
DType parse_type(std::string_view description) {
    require<Unsupported>(!description.starts_with('['), "arrays of records are not supported");
    const std::string_view text = description.substr(1, description.find_first_of("'\"", 1) - 1);
    for (const auto& [dtype, code] : type_codes) {
        if (text.size() == 3 && text.ends_with(code)) return dtype;
    }
    fail<Unsupported>("NumPy's element type '{}' is not supported", text);
}

Shape parse_shape(std::string_view tuple) {
    require<FileError>(tuple.starts_with('('), "its header's shape is malformed");
    tuple.remove_prefix(1);
    Shape shape;
    while (true) {
        // Python 2 wrote an L after each number.
        tuple.remove_prefix(std::min(tuple.find_first_not_of(", L"), tuple.size()));
        if (tuple.starts_with(')')) return shape;
        std::int64_t extent = -1;
        const char* end = std::from_chars(tuple.data(), tuple.data() + tuple.size(), extent).ptr;
        require<FileError>(extent >= 0, "its header's shape is malformed");
        tuple.remove_prefix(end - tuple.data());
        shape.push_back(extent);
    }
}

std::vector<std::byte> swap_byte_order(std::span<const std::byte> bytes, std::size_t element_size) {
    std::vector<std::byte> swapped(bytes.size());
    for (std::size_t i = 0; i < bytes.size(); ++i) swapped[i] = bytes[i ^ (element_size - 1)];
    return swapped;
}

}  // namespace

Tensor decode_npy(std::span<const std::byte> file) {
    std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
    const std::string_view header = take_header(rest);
    const std::string_view description = value_of(header, "descr");
    const DType dtype = parse_type(description);
    const bool column_major = value_of(header, "fortran_order").starts_with("True");
    Shape shape = parse_shape(value_of(header, "shape"));

    const auto count = static_cast<std::size_t>(element_count(shape));
    require<FileError>(count <= rest.size() / size_of(dtype), "the array is cut off: it has {} of its {} elements",
                       rest.size() / size_of(dtype), count);
    const auto bytes = file.last(rest.size()).first(count * size_of(dtype));
    if (column_major) std::ranges::reverse(shape);
    Tensor tensor = description[1] == '>' ? Tensor::from_bytes(dtype, shape, swap_byte_order(bytes, size_of(dtype)))
                                          : Tensor::from_bytes(dtype, shape, bytes);
    if (!column_major) return tensor;
    Axes order = all_axes(shape.size());
    std::ranges::reverse(order);
    return tensor.permute(order).clone();
}

std::vector<std::byte> encode_npy(const Tensor& tensor) {
    const auto* type = std::ranges::find(type_codes, tensor.dtype(), &TypeCode::first);
    require(type != type_codes.end(), "NumPy has no {}", to_string(tensor.dtype()));
    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     size_of(tensor.dtype()) == 1 ? '|' : '<', type->second, join(tensor.shape(), ", "),
                                     tensor.rank() == 1 ? "," : "");
    constexpr std::size_t lead = magic.size() + 4;
    constexpr std::size_t alignment = 64;
    header.append(alignment - 1 - (lead + header.size()) % alignment, ' ').push_back('\n');

    std::string start(magic);
    start += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
    start += header;
    std::vector<std::byte> file = tensor.to_bytes();
    const auto bytes = std::as_bytes(std::span(start));
    file.insert(file.begin(), bytes.begin(), bytes.end());
    return file;
}

}  // namespace ferrule::io
