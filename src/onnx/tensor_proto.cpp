#include "onnx/tensor_proto.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>

#include <protozero/pbf_writer.hpp>

#include "base/codes.hpp"
#include "onnx/wire.hpp"

namespace ferrule::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX's elements are used where they lie");

struct TypeCode {
    std::string_view name;
    std::optional<DType> dtype{};
};

/// In the order of TensorProto.DataType.
constexpr std::array<TypeCode, 27> type_codes{{
    {"undefined"},
    {"float", f32},
    {"uint8", u8},
    {"int8", i8},
    {"uint16", u16},
    {"int16", i16},
    {"int32", i32},
    {"int64", i64},
    {"string"},
    {"bool", boolean},
    {"float16", f16},
    {"double", f64},
    {"uint32", u32},
    {"uint64", u64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", bf16},
    {"float8e4m3fn", f8e4m3fn},
    {"float8e4m3fnuz", f8e4m3fnuz},
    {"float8e5m2", f8e5m2},
    {"float8e5m2fnuz", f8e5m2fnuz},
    {"uint4", u4},
    {"int4", i4},
    {"float4e2m1", f4e2m1},
    {"float8e8m0", f8e8m0},
    {"uint2", u2},
    {"int2", i2},
}};

enum TensorField : std::uint8_t {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    tensor_name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
};

struct TensorProto {
    Shape shape;
    std::int64_t type = 0;
    /// The elements are in one of these three: runs of bytes in the file, single floats, or variable-length integers.
    std::vector<std::span<const std::byte>> runs;
    std::vector<std::byte> floats;
    std::vector<std::int64_t> integers;
    bool is_external = false;
    std::map<std::string_view, std::string_view> external;
};

template <class T>
void append_bytes(std::vector<std::byte>& bytes, T value, std::size_t count = sizeof(T)) {
    const auto all = std::as_bytes(std::span(&value, 1));
    std::ranges::copy(all.first(count), std::back_inserter(bytes));
}

TensorProto parse_tensor(std::string_view message) {
    TensorProto tensor;
    for_each_field(message, [&](Field field) {
        if (!field.is_packed() && field.number() == float_data) return append_bytes(tensor.floats, field.real());
        if (!field.is_packed() && field.number() == double_data) return append_bytes(tensor.floats, field.real64());
        switch (field.number()) {
        case dims: field.append_to(tensor.shape); break;
        case data_type: tensor.type = field.integer(); break;
        case raw_data:
        case float_data:
        case double_data: tensor.runs.push_back(std::as_bytes(std::span<const char>(field.bytes()))); break;
        case int32_data:
        case int64_data:
        case uint64_data: field.append_to(tensor.integers); break;
        case external_data: tensor.external.insert(parse_entry(field.bytes())); break;
        case data_location: tensor.is_external = field.integer() == 1; break;
        default: field.skip();
        }
    });
    return tensor;
}

std::size_t byte_count(std::string_view text, std::size_t otherwise) {
    if (text.empty()) return otherwise;
    std::size_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    require<FileError>(error == std::errc() && end == text.end(), "'{}' is not a number of bytes", text);
    return count;
}

/// An array of elements as a file stores them, where those of less than a byte are packed.
HostArray stored_array(DType dtype, const Shape& shape, std::span<const std::byte> bytes,
                       std::shared_ptr<const void> owner) {
    if (bit_width(dtype) < 8) return {dtype, shape, unpack_codes(dtype, bytes, element_count(shape))};
    return {dtype, shape, bytes, std::move(owner)};
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

DType element_type(std::int64_t code) {
    require<FileError>(code > 0, "no element type is given");
    require<Unsupported>(code < std::ssize(type_codes), "the element type number {} is not supported", code);
    const auto& [name, dtype] = type_codes.at(code);
    if (!dtype) fail<Unsupported>("the element type {} is not supported", name);
    return *dtype;
}

TensorSource::TensorSource(const fs::path& path) : path_(path) {
    const auto file = std::make_shared<MappedFile>(path);
    owner_ = file;
    bytes_ = file->bytes();
}

TensorSource::TensorSource(std::span<const std::byte> messages) {
    const auto copy = std::make_shared<std::vector<std::byte>>(messages.begin(), messages.end());
    owner_ = copy;
    bytes_ = *copy;
}

std::shared_ptr<const MappedFile> TensorSource::external(std::string_view location) {
    require<FileError>(!location.empty() && location.find('\0') == std::string_view::npos,
                       "its external data has no usable file name");
    require<FileError>(!path_.empty(), "its data lies in '{}', which only a model in a file can refer to", location);
    std::error_code error;
    const fs::path folder = fs::canonical(path_.has_parent_path() ? path_.parent_path() : ".", error);
    const fs::path file = error ? fs::path() : fs::canonical(folder / location, error);
    require<FileError>(!error, "cannot read its external data '{}': {}", location, error.message());
    // A model from a stranger must not be able to read the user's other files as its weights.
    require<FileError>(is_within(file, folder), "its external data '{}' lies outside the model's folder", location);
    auto& mapped = external_[file];
    if (!mapped) mapped = std::make_shared<MappedFile>(file);
    return mapped;
}

HostArray TensorSource::decode(std::string_view message) {
    TensorProto tensor = parse_tensor(message);
    const DType dtype = element_type(tensor.type);
    if (tensor.is_external) {
        const auto file = external(tensor.external["location"]);
        const std::span<const std::byte> all = file->bytes();
        const std::size_t offset = byte_count(tensor.external["offset"], 0);
        const std::size_t length =
            byte_count(tensor.external["length"], packed_size(dtype, element_count(tensor.shape)));
        require<FileError>(offset <= all.size() && length <= all.size() - offset,
                           "'{}' is cut off: it has {} bytes, but {} are needed from byte {} on",
                           tensor.external["location"], all.size(), length, offset);
        return stored_array(dtype, tensor.shape, all.subspan(offset, length), file);
    }
    if (tensor.runs.size() == 1 && tensor.floats.empty() && tensor.integers.empty()) {
        return stored_array(dtype, tensor.shape, tensor.runs[0], owner_);
    }
    std::vector<std::byte> bytes = std::move(tensor.floats);
    for (const auto run : tensor.runs) std::ranges::copy(run, std::back_inserter(bytes));
    // Halves are stored as their bits, so the low bytes are the element for every type.
    for (const std::int64_t integer : tensor.integers) append_bytes(bytes, integer, size_of(dtype));
    const auto owner = std::make_shared<std::vector<std::byte>>(std::move(bytes));
    return stored_array(dtype, tensor.shape, *owner, owner);
}

HostArray read_tensor_proto(const fs::path& path) {
    TensorSource source(path);
    try {
        return source.decode(whole_message(source.bytes()));
    } catch (const Unsupported&) {
        rethrow_with_context(fmt::format("cannot read '{}'", path.string()));
    } catch (const Error& error) {
        fail<FileError>("cannot read '{}': {}", path.string(), error.what());
    }
}

std::int64_t type_code(DType dtype) {
    return std::ranges::find(type_codes, dtype, &TypeCode::dtype) - type_codes.begin();
}

std::vector<std::byte> encode_tensor_proto(const HostArray& array, std::string_view name) {
    require<Unsupported>(array.bytes().size() < (std::size_t{1} << 31U), "a .pb file cannot hold 2 GiB or more");
    std::string message;
    protozero::pbf_writer writer(message);
    for (const std::int64_t extent : array.shape()) writer.add_int64(dims, extent);
    writer.add_int64(data_type, type_code(array.dtype()));
    writer.add_string(tensor_name, name.data(), name.size());
    const bool packs = bit_width(array.dtype()) < 8;
    const std::vector<std::byte> packed = packs ? pack_codes(array.dtype(), array.bytes()) : std::vector<std::byte>();
    const std::span<const std::byte> elements = packs ? std::span(packed) : array.bytes();
    writer.add_bytes(raw_data, reinterpret_cast<const char*>(elements.data()), elements.size());
    const auto bytes = std::as_bytes(std::span(message));
    return {bytes.begin(), bytes.end()};
}

}  // namespace ferrule::onnx
