#pragma once

#include <filesystem>
#include <string>

#include "ferrule/nn/gradient_pair.hpp"

namespace ferrule::nn {

/// An element of a block.
struct Position {
    std::int64_t x = 0;
    std::int64_t y = 0;
    std::int64_t d = 0;
};

/// A gradient pair with a width, a height and a depth: one picture, feature map or vector, with its gradient.
/// Its shape is [height, width, depth], so element (x, y, d) is at `(width * y + x) * depth + d`.
class FERRULE_API Block : public GradientPair {
public:
    /// Zeros.
    Block(std::int64_t width, std::int64_t height, std::int64_t depth, DType dtype = f32);
    /// A copy of [height, width, depth] values.
    explicit Block(const Tensor& values);

    std::int64_t width() const { return shape()[1]; }
    std::int64_t height() const { return shape()[0]; }
    std::int64_t depth() const { return shape()[2]; }

    /// For people. Copies of the handle share it.
    const std::string& label() const { return *label_; }
    void set_label(std::string label) const { *label_ = std::move(label); }

    /// Views that copy nothing: [height, width, depth], [1, height, width, depth] and [size, 1].
    /// @{
    Tensor view_3d(Part part = Part::values) const { return tensor(part); }
    Tensor view_4d(Part part = Part::values) const { return tensor(part).reshape({1, height(), width(), depth()}); }
    Tensor column(Part part = Part::values) const { return tensor(part).reshape({size(), 1}); }
    /// @}

    /// Throws InvalidArgument if a coordinate is out of range.
    std::int64_t index(Position at) const;

    using GradientPair::add;
    using GradientPair::get;
    using GradientPair::set;
    double get(Position at, Part part = Part::values) const { return get(index(at), part); }
    void set(Position at, double number, Part part = Part::values) const { set(index(at), number, part); }
    void add(Position at, double number, Part part = Part::values) const { add(index(at), number, part); }

    /// Sets the values to `pixel / maximum - 0.5`, from as many pixels of any type, in the block's order.
    /// Throws InvalidArgument, and changes nothing, if a pixel is not in [0, maximum].
    void load_pixels(const Tensor& pixels, double maximum) const;

    /// A block of its own with the same label, values and gradient.
    Block clone() const;
    /// A block of its own with the same label, and zeros.
    Block zeroed_clone() const;

private:
    std::shared_ptr<std::string> label_ = std::make_shared<std::string>();
};

/// Writes both parts and the label as a safetensors file. Blocks. Throws FileError if it cannot.
FERRULE_API void save_block(const std::filesystem::path& path, const Block& block);
/// Blocks. Throws FileError unless the file holds a block, in a format that this version knows.
FERRULE_API Block load_block(const std::filesystem::path& path);

/// The label, extents and type, and the range and mean of each part, in one line. Blocks.
FERRULE_API std::string to_string(const Block& block);

}  // namespace ferrule::nn
