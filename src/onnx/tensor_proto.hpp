#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "base/host_array.hpp"

namespace ferrule::onnx {

/// Reads a file that holds one TensorProto, as the .pb files of ONNX's tests do.
/// Throws FileError, or Unsupported for an element type that Ferrule lacks.
HostArray read_tensor_proto(const std::filesystem::path& path);

/// The contents of such a file.
std::vector<std::byte> encode_tensor_proto(const HostArray& array, std::string_view name);

/// The type that a TensorProto.DataType stands for. Throws Unsupported, naming it, if Ferrule has none.
DType element_type(std::int64_t code);
/// The inverse.
std::int64_t type_code(DType dtype);

/// A mapped file of messages and the external data files beside it, or a copy of messages in memory.
class TensorSource {
public:
    explicit TensorSource(const std::filesystem::path& path);
    explicit TensorSource(std::span<const std::byte> messages);

    std::span<const std::byte> bytes() const { return bytes_; }
    /// The source's name in an error.
    std::string name() const { return path_.empty() ? "the model in memory" : "'" + path_.string() + "'"; }
    /// Decodes a TensorProto that lies in this file. Elements that are stored plainly are not copied.
    HostArray decode(std::string_view message);

private:
    std::shared_ptr<const MappedFile> external(std::string_view location);

    std::shared_ptr<const void> owner_;
    std::span<const std::byte> bytes_;
    std::filesystem::path path_;
    std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> external_;
};

}  // namespace ferrule::onnx
