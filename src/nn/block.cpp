#include "ferrule/nn/block.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ferrule/safetensors.hpp"
#include "io/context.hpp"

namespace ferrule::nn {
namespace {

constexpr const char* version_key = "ferrule.block";
constexpr const char* version = "1";

std::string summary_of(const Tensor& tensor) {
    const std::vector<double> numbers = tensor.to_doubles();
    if (numbers.empty()) return "none";
    if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return "with NaN";
    const auto [low, high] = std::ranges::minmax(numbers);
    const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
    return fmt::format("{:.4g} to {:.4g}, mean {:.4g}", low, high, mean);
}

Block from_contents(TensorSet contents) {
    const auto stated = contents.metadata.find(version_key);
    require<FileError>(stated != contents.metadata.end(), "it holds no block");
    require<FileError>(stated->second == version, "it has format {}, but this Ferrule reads format {}", stated->second,
                       version);
    require<FileError>(contents.tensors.contains("values") && contents.tensors.contains("gradient"),
                       "the values or the gradient are missing");
    try {
        Block block(contents.tensors.at("values"));
        block.assign(contents.tensors.at("gradient"), Part::gradient);
        block.set_label(contents.metadata["label"]);
        return block;
    } catch (const InvalidArgument& error) {
        throw FileError(error.what());
    }
}

}  // namespace

Block::Block(std::int64_t width, std::int64_t height, std::int64_t depth, DType dtype)
    : GradientPair(Tensor::zeros(dtype, {height, width, depth})) {}

Block::Block(const Tensor& values) : GradientPair(values) {
    require(values.rank() == 3, "a block is [height, width, depth], not {}", ferrule::to_string(values.shape()));
}

std::int64_t Block::index(Position at) const {
    require(at.x >= 0 && at.x < width() && at.y >= 0 && at.y < height() && at.d >= 0 && at.d < depth(),
            "({}, {}, {}) is outside a block of {} x {} x {}", at.x, at.y, at.d, width(), height(), depth());
    return (((width() * at.y) + at.x) * depth()) + at.d;
}

void Block::load_pixels(const Tensor& pixels, double maximum) const {
    require(maximum > 0 && std::isfinite(maximum), "the maximum of the pixels is {}, but must be positive", maximum);
    std::vector<double> numbers = pixels.to_doubles();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        require(numbers[i] >= 0 && numbers[i] <= maximum, "pixel {} is {}, which is not in [0, {}]", i, numbers[i],
                maximum);
        numbers[i] = (numbers[i] / maximum) - 0.5;
    }
    assign(Tensor::from(std::move(numbers)));
}

Block Block::clone() const {
    Block copy(values());
    copy.gradient().copy_from(gradient());
    copy.set_label(label());
    return copy;
}

Block Block::zeroed_clone() const {
    Block copy(width(), height(), depth(), dtype());
    copy.set_label(label());
    return copy;
}

void save_block(const std::filesystem::path& path, const Block& block) {
    save_safetensors(path, {{{"values", block.values()}, {"gradient", block.gradient()}},
                            {{version_key, version}, {"label", block.label()}}});
}

Block load_block(const std::filesystem::path& path) {
    TensorSet contents = load_safetensors(path);
    return io::on_file("use", path, [&] { return from_contents(std::move(contents)); });
}

// Or this overload would hide the others from the code that follows it.
using ferrule::to_string;

std::string to_string(const Block& block) {
    return fmt::format("{}{}{} x {} x {} of {}; values {}; gradient {}", block.label(),
                       block.label().empty() ? "" : ": ", block.width(), block.height(), block.depth(),
                       ferrule::to_string(block.dtype()), summary_of(block.values()), summary_of(block.gradient()));
}

}  // namespace ferrule::nn
