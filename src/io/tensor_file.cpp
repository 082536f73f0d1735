#include "ferrule/tensor_file.hpp"

#include <cmath>

#include "base/dtype.hpp"
#include "base/file.hpp"
#include "base/host_array.hpp"
#include "ferrule/file_type.hpp"
#include "io/context.hpp"
#include "io/npy.hpp"
#include "onnx/tensor_proto.hpp"

namespace ferrule {
namespace {

/// Tells the two kinds of tensor file apart.
bool is_npy(std::string_view verb, const std::filesystem::path& path) {
    const std::optional<FileType> type = file_type(path);
    require<FileError>(type == FileType::npy || type == FileType::onnx_tensor,
                       "cannot {} '{}': a tensor's name must end in .npy or .pb", verb, path.string());
    return type == FileType::npy;
}

bool has_fractions(DType type) {
    return is_float(type) || (is_storage_type(type) && !is_sub_byte_integer(type));
}

/// The nearest type that NumPy has and that holds every value of `type`.
DType numpy_type(DType type) {
    if (is_sub_byte_integer(type)) return type == i4 || type == i2 ? i8 : u8;
    return type == bf16 || is_storage_type(type) ? f32 : type;
}

/// True if a conversion did no more than round.
bool survives(const Literal& value, const Literal& converted) {
    if (is_storage_type(converted.type()) && has_fractions(converted.type())) {
        // These saturate, so the check is that the value is no further out than the largest of the type.
        const double largest = Literal::of(converted.type(), HUGE_VAL).real();
        return std::isnan(value.real()) ? std::isnan(converted.real()) : std::abs(value.real()) <= largest;
    }
    if (has_fractions(value.type())) return std::isinf(value.real()) == std::isinf(converted.real());
    return value.real() == converted.real();
}

Tensor convert(const Tensor& tensor, DType dtype) {
    const DType stored = tensor.dtype();
    if (stored == dtype) return tensor;
    require(has_fractions(stored) == has_fractions(dtype) && stored != boolean && dtype != boolean,
            "it holds {}, not {}", to_string(stored), to_string(dtype));
    const HostArray array(stored, tensor.shape(), tensor.to_bytes());
    const std::int64_t count = array.size();
    std::vector<std::byte> bytes(count * size_of(dtype));
    for (std::int64_t i = 0; i < count; ++i) {
        const Literal value = array.at(i);
        const Literal converted = value.to(dtype);
        if (!survives(value, converted)) fail("its value {} does not fit in {}", to_string(value), to_string(dtype));
        converted.store(&bytes[i * size_of(dtype)]);
    }
    return Tensor::from_bytes(dtype, tensor.shape(), bytes);
}

}  // namespace

Tensor load_tensor(const std::filesystem::path& path) {
    if (is_npy("read", path)) {
        const MappedFile file(path);
        return io::decode_file(path, [&] { return io::decode_npy(file.bytes()); });
    }
    const HostArray array = onnx::read_tensor_proto(path);
    return Tensor::from_bytes(array.dtype(), array.shape(), array.bytes());
}

Tensor load_tensor(const std::filesystem::path& path, DType dtype) {
    const Tensor stored = load_tensor(path);
    return io::on_file("use", path, [&] { return convert(stored, dtype); });
}

void save_tensor(const std::filesystem::path& path, const Tensor& tensor, std::string_view name) {
    if (is_npy("write", path)) {
        replace_file(path, io::encode_npy(convert(tensor, numpy_type(tensor.dtype()))));
    } else {
        replace_file(path, onnx::encode_tensor_proto({tensor.dtype(), tensor.shape(), tensor.to_bytes()}, name));
    }
}

}  // namespace ferrule
