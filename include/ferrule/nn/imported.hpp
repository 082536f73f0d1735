#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferrule/nn/module.hpp"

namespace ferrule::nn {

/// An ONNX model to train. It is a shared handle.
///
/// Its parameters are the float initialisers, with at least one axis, that the outputs depend on through floats. They
/// keep their names, and halves become f32. In training, its batch norms use and update statistics, and its dropouts
/// drop.
class FERRULE_API OnnxModel {
public:
    /// Reads the file, which must not change while this, or anything made from it, lives. Throws as `load_onnx` does.
    explicit OnnxModel(const std::filesystem::path& path);
    /// The same from the contents of such a file, of which it keeps a copy.
    explicit OnnxModel(std::span<const std::byte> model);

    /// The first axis of each is taken to count the samples, and is named "batch" even if the file fixes it.
    const std::vector<Port>& inputs() const;
    const std::vector<std::string>& outputs() const;

    /// The model as far as the values with the given names, or by default its outputs. All modules of one model share
    /// its parameters. Throws InvalidArgument if a name is unknown.
    Module module(const std::vector<std::string>& values = {}) const;

    /// The name of the operand of the node of a type, such as "Softmax", that the first output ends with, if it does.
    std::optional<std::string> before_final(std::string_view op_type) const;
    /// The name of the value that the last layer with weights before the first output reads, if there is one.
    std::optional<std::string> features() const;

private:
    class File;
    std::shared_ptr<File> file_;
};

}  // namespace ferrule::nn
