#include "ferrule/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/math.hpp"
#include "io/context.hpp"

// The file is the length of a JSON header in eight bytes, that header, and the elements of all tensors.

namespace ferrule {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "the format's numbers are copied as they are");

constexpr std::string_view metadata_key = "__metadata__";

struct TypeName {
    DType dtype;
    std::string_view name;
};

constexpr std::array<TypeName, 15> type_names{{
    {boolean, "BOOL"},
    {i8, "I8"},
    {u8, "U8"},
    {i16, "I16"},
    {u16, "U16"},
    {i32, "I32"},
    {u32, "U32"},
    {i64, "I64"},
    {u64, "U64"},
    {f16, "F16"},
    {bf16, "BF16"},
    {f32, "F32"},
    {f64, "F64"},
    {f8e4m3fn, "F8_E4M3"},
    {f8e5m2, "F8_E5M2"},
}};

/// The library would convert a fraction or a negative number without a word.
Shape counts_in(const json& list) {
    Shape counts;
    for (const json& item : list.get_ref<const json::array_t&>()) {
        require<FileError>(item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>()),
                           "its shape and offsets must be whole numbers from 0 up");
        counts.push_back(item.get<std::int64_t>());
    }
    return counts;
}

/// `unclaimed` counts the bytes that no tensor has taken, so that a small file cannot hold the same ones many times.
Tensor decode_tensor(const json& entry, std::span<const std::byte> data, std::int64_t& unclaimed) {
    const auto name = entry.at("dtype").get<std::string>();
    const auto* type = std::ranges::find(type_names, name, &TypeName::name);
    require<Unsupported>(type != type_names.end(), "the element type {} is not supported", name);
    const Shape ends = counts_in(entry.at("data_offsets"));
    require<FileError>(ends.size() == 2 && ends[0] <= ends[1], "its offsets are not a start and an end");
    require<FileError>(ends[1] <= std::ssize(data), "the file is cut off");
    const std::span<const std::byte> bytes = data.first(ends[1]).subspan(ends[0]);
    unclaimed -= std::ssize(bytes);
    require<FileError>(unclaimed >= 0, "it overlaps another");
    return Tensor::from_bytes(type->dtype, counts_in(entry.at("shape")), bytes);
}

TensorSet decode(std::span<const std::byte> file) {
    std::uint64_t length = 0;
    require<FileError>(file.size() >= sizeof length, "it is too short to be a safetensors file");
    std::memcpy(&length, file.data(), sizeof length);
    file = file.subspan(sizeof length);
    require<FileError>(length <= file.size(), "it is cut off, or is not a safetensors file");
    const std::span<const std::byte> data = file.subspan(length);
    std::int64_t unclaimed = std::ssize(data);
    TensorSet contents;
    try {
        const auto header = json::parse(std::string_view(reinterpret_cast<const char*>(file.data()), length));
        for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
            if (name == metadata_key) {
                if (!entry.is_null()) entry.get_to(contents.metadata);
                continue;
            }
            try {
                contents.tensors.emplace(name, decode_tensor(entry, data, unclaimed));
            } catch (const Error&) {
                rethrow_with_context(fmt::format("tensor '{}'", name));
            }
        }
    } catch (const json::exception& error) {
        fail<FileError>("its header is damaged: {}", error.what());
    }
    return contents;
}

std::vector<std::byte> encode(const TensorSet& contents) {
    // With the widest types first, every tensor is aligned although the format allows no gaps.
    std::vector<std::pair<std::string, Tensor>> tensors(contents.tensors.begin(), contents.tensors.end());
    std::ranges::stable_sort(tensors, std::greater(), [](const auto& entry) { return size_of(entry.second.dtype()); });
    json header = json::object();
    if (!contents.metadata.empty()) header[std::string(metadata_key)] = contents.metadata;
    std::size_t size = 0;
    for (const auto& [name, tensor] : tensors) {
        const auto* type = std::ranges::find(type_names, tensor.dtype(), &TypeName::dtype);
        require<Unsupported>(type != type_names.end(), "tensor '{}' is {}, which the format lacks", name,
                             to_string(tensor.dtype()));
        require(name != metadata_key, "the format keeps the name '{}' for itself", name);
        const std::size_t begin = std::exchange(size, size + (tensor.size() * size_of(tensor.dtype())));
        header[name] = {{"dtype", type->name}, {"shape", tensor.shape()}, {"data_offsets", {begin, size}}};
    }
    std::string text;
    try {
        text = header.dump();
    } catch (const json::type_error& error) {
        fail("a name or a text is not UTF-8: {}", error.what());
    }
    const std::uint64_t length = round_up(text.size(), sizeof(std::uint64_t));
    text.resize(length, ' ');

    std::vector<std::byte> file;
    file.reserve(sizeof length + length + size);
    const auto append = [&](std::span<const std::byte> bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); };
    append(std::as_bytes(std::span(&length, 1)));
    append(std::as_bytes(std::span(text)));
    for (const auto& entry : tensors) append(entry.second.to_bytes());
    return file;
}

}  // namespace

TensorSet load_safetensors(const std::filesystem::path& path) {
    const MappedFile file(path);
    return io::decode_file(path, [&] { return decode(file.bytes()); });
}

void save_safetensors(const std::filesystem::path& path, const TensorSet& contents) {
    replace_file(path, io::on_file("write", path, [&] { return encode(contents); }));
}

}  // namespace ferrule
