#include "element_types.hpp"

namespace ferrule::python {
namespace {

using TypeCode = nb::dlpack::dtype_code;

struct ElementType {
    DType dtype;
    std::string_view numpy_name;
    /// DLPack packs the types of less than a byte, and a tensor does not.
    std::optional<TypeCode> code{};
};

constexpr std::array<ElementType, 23> element_types{{
    {boolean, "bool", TypeCode::Bool},
    {i8, "int8", TypeCode::Int},
    {u8, "uint8", TypeCode::UInt},
    {i16, "int16", TypeCode::Int},
    {u16, "uint16", TypeCode::UInt},
    {i32, "int32", TypeCode::Int},
    {u32, "uint32", TypeCode::UInt},
    {i64, "int64", TypeCode::Int},
    {u64, "uint64", TypeCode::UInt},
    {f16, "float16", TypeCode::Float},
    {bf16, "bfloat16", TypeCode::Bfloat},
    {f32, "float32", TypeCode::Float},
    {f64, "float64", TypeCode::Float},
    {f8e4m3fn, "float8_e4m3fn", TypeCode::Float8_E4M3FN},
    {f8e4m3fnuz, "float8_e4m3fnuz", TypeCode::Float8_E4M3FNUZ},
    {f8e5m2, "float8_e5m2", TypeCode::Float8_E5M2},
    {f8e5m2fnuz, "float8_e5m2fnuz", TypeCode::Float8_E5M2FNUZ},
    {f8e8m0, "float8_e8m0fnu", TypeCode::Float8_E8M0FNU},
    {f4e2m1, "float4_e2m1fn"},
    {i4, "int4"},
    {u4, "uint4"},
    {i2, "int2"},
    {u2, "uint2"},
}};

const ElementType& entry_of(DType dtype) {
    return *std::ranges::find(element_types, dtype, &ElementType::dtype);
}

}  // namespace

DType from_numpy_type(nb::handle dtype) {
    const auto name = nb::cast<std::string>(dtype.attr("name"));
    const auto* const found = std::ranges::find(element_types, name, &ElementType::numpy_name);
    if (found == element_types.end()) refuse("a tensor cannot hold NumPy's {}", name);
    return found->dtype;
}

nb::object numpy_type(DType dtype) {
    if (dtype == bf16 || is_storage_type(dtype)) nb::module_::import_("ml_dtypes");
    return nb::module_::import_("numpy").attr("dtype")(entry_of(dtype).numpy_name);
}

DType from_dlpack_type(nb::dlpack::dtype dtype) {
    for (const ElementType& entry : element_types) {
        if (entry.code && dlpack_type(entry.dtype) == dtype) return entry.dtype;
    }
    refuse("a tensor cannot hold DLPack's type {} of {} bits and {} lanes", dtype.code, dtype.bits, dtype.lanes);
}

nb::dlpack::dtype dlpack_type(DType dtype) {
    const std::optional<TypeCode> code = entry_of(dtype).code;
    if (!code) refuse("{} has no DLPack type; take the tensor's `numpy()`", to_string(dtype));
    return {static_cast<std::uint8_t>(*code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

}  // namespace ferrule::python
