#include "train_data.hpp"

#include <algorithm>
#include <cmath>

#include <ferrule/file_type.hpp>
#include <ferrule/ops.hpp>
#include <ferrule/tensor_file.hpp>

#include "pictures.hpp"
#include "ports.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

template <class Sizes>
Sizes of_one_sample(const Sizes& shape) {
    return {shape.begin() + 1, shape.end()};
}

/// An array with its floats in `real`. A file whose name says nothing else is an IDX file.
Tensor load_array(const std::string& path, DType real) {
    const Tensor stored = file_type(path) ? load_tensor(path) : nn::load_idx(path);
    if (stored.rank() == 0 || stored.shape()[0] == 0) fail("'{}' holds no samples", path);
    return is_float(stored.dtype()) && stored.dtype() != real && file_type(path) ? load_tensor(path, real) : stored;
}

void require_finite(const std::string& path, const Tensor& samples) {
    for (std::int64_t i = 0; is_float(samples.dtype()) && i < samples.shape()[0]; ++i) {
        const auto is_finite = [](double number) { return std::isfinite(number); };
        if (!std::ranges::all_of(samples.slice(0, i, i + 1).to_doubles(), is_finite))
            fail("sample {} of '{}' holds a number that is not finite", i, path);
    }
}

/// The shape in which an input takes these samples. Axes of extent 1 come and go, and a flat sample takes any shape,
/// but nothing else is reshaped: height x width x 3 would pass for 3 x height x width.
std::optional<Shape> fitted_shape(const Shape& shape, const Port& port) {
    if (fits(shape, port)) return shape;
    const auto long_axes = [](auto extents) {
        std::erase(extents, 1);
        return extents;
    };
    Shape given = long_axes(of_one_sample(shape));
    const Extents wanted = of_one_sample(port.shape);
    const std::optional<Shape> fixed = fixed_shape({.name = {}, .shape = wanted});
    Shape result{shape[0]};
    if (fixed && std::min(given.size(), long_axes(wanted).size()) <= 1) {
        result.insert(result.end(), fixed->begin(), fixed->end());
    } else if (given.size() == long_axes(wanted).size()) {
        auto next = given.begin();
        for (const Extent& extent : wanted) result.push_back(extent == 1 ? 1 : *next++);
    }
    return fits(result, port) && element_count(result) == element_count(shape) ? std::optional(result) : std::nullopt;
}

Tensor load_inputs(const std::string& path, const Port& port) {
    const Tensor samples = load_array(path, is_float(port.dtype) ? port.dtype : f32);
    const std::optional<Shape> shape = fitted_shape(samples.shape(), port);
    if (!shape || (is_float(samples.dtype()) && !is_float(port.dtype))) {
        fail("'{}' holds {} {}, but input '{}' takes {}", path, to_string(samples.dtype()), to_string(samples.shape()),
             port.name, describe(port));
    }
    require_finite(path, samples);
    return samples.reshape(*shape);
}

Tensor load_targets(const std::string& path, LossKind loss, DType real) {
    Tensor targets = load_array(path, real);
    if (loss != LossKind::cross_entropy || !is_float(targets.dtype()) || targets.size() != targets.shape()[0])
        return targets;
    // One number for each sample can only be a class, though it is stored as a float.
    std::vector<std::int64_t> classes;
    for (const double number : targets.to_doubles()) {
        if (number != std::round(number) || std::abs(number) > 1e15)
            fail("the target {} of sample {} in '{}' is not the number of a class", number, classes.size(), path);
        classes.push_back(static_cast<std::int64_t>(number));
    }
    return Tensor::from(std::move(classes));
}

nn::Dataset load_arrays(const DataFiles& files, const std::vector<Port>& ports, LossKind loss) {
    if (files.targets.empty()) fail("'{}' is no folder of pictures, so it needs a file of targets", files.inputs[0]);
    const Tensor targets = load_targets(files.targets, loss, ports[0].dtype == f64 ? f64 : f32);
    const auto paths = assign(files.inputs, ports, "input");
    std::vector<nn::Column> columns;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        const std::optional<std::string>& path = paths[i];
        if (!path) fail("input '{0}' ({1}) has no file; give one as {0}=FILE", ports[i].name, describe(ports[i]));
        columns.emplace_back(load_inputs(*path, ports[i]));
        if (columns.back().size() != targets.shape()[0]) {
            fail("'{}' has {} samples, but '{}' has {}", *path, columns.back().size(), files.targets,
                 targets.shape()[0]);
        }
    }
    columns.emplace_back(targets);
    return nn::Dataset(columns);
}

bool is_folder(const DataFiles& files) {
    std::error_code ignored;
    return files.inputs.size() == 1 && fs::is_directory(files.inputs[0], ignored);
}

ImageFormat picture_format(const Port& input, const PictureFlags& flags) {
    const std::optional<ImageFormat> format = format_of(input, flags);
    if (!format || input.shape.size() != 4)
        fail("input '{}' ({}) does not take a batch of pictures", input.name, describe(input));
    return *format;
}

/// Also settles the size of the pictures, in the input and in the flags.
nn::ImageFolder load_folder(const DataFiles& files, std::vector<Port>& inputs, PictureFlags& flags) {
    if (!files.targets.empty()) fail("the folders in '{}' are the classes, so it takes no targets", files.inputs[0]);
    if (inputs.size() > 1) fail("the model has {} inputs, but a folder of pictures is one", inputs.size());
    Port& input = inputs[0];
    const ImageFormat format = picture_format(input, flags);
    const auto rows = input.shape.begin() + (format.layout == ImageLayout::nchw ? 2 : 1);
    if (flags.size.empty()) {
        const std::optional<Shape> own = fixed_shape({.name = {}, .shape = {rows, rows + 2}});
        if (!own) fail("input '{}' ({}) takes any size; choose one with --resize", input.name, describe(input));
        flags.size = *own;
    }
    std::ranges::copy(flags.size, rows);
    nn::ImageFolder folder =
        nn::load_image_folder(files.inputs[0], nn::PictureReader(flags.size[0], flags.size[1], format));
    if (!folder.skipped.empty()) {
        complain(fmt::format("leaving out {} files that are not PNG or JPEG pictures of a class, such as '{}'",
                             folder.skipped.size(), folder.skipped[0].string()));
    }
    return folder;
}

TrainingData from_folders(const TrainArguments& train, std::vector<Port> inputs, ModelNotes notes) {
    if (!train.resize.empty()) notes.pictures.size = train.resize;
    const nn::ImageFolder folder = load_folder(train.data, inputs, notes.pictures);
    notes.classes = folder.classes;
    std::optional<nn::Dataset> validation;
    if (!train.validation_data.inputs.empty()) {
        if (!is_folder(train.validation_data)) fail("the validation inputs must be a folder too");
        const nn::ImageFolder other = load_folder(train.validation_data, inputs, notes.pictures);
        if (other.classes != folder.classes) {
            fail("'{}' has the classes {}, but '{}' has {}", train.data.inputs[0], comma_separated(folder.classes),
                 train.validation_data.inputs[0], comma_separated(other.classes));
        }
        validation = other.data;
    }
    return {folder.data, validation, std::move(inputs), std::move(notes)};
}

TrainingData from_arrays(const TrainArguments& train, const std::vector<Port>& inputs, ModelNotes notes) {
    if (!train.resize.empty()) fail("--resize is for a folder of pictures");
    TrainingData data{load_arrays(train.data, inputs, train.loss), {}, inputs, std::move(notes)};
    if (!train.validation_data.inputs.empty()) data.validation = load_arrays(train.validation_data, inputs, train.loss);
    const std::vector<Port> ports = data.training.ports();
    for (std::size_t i = 0; data.validation && i < ports.size(); ++i) {
        const Port other = data.validation->ports()[i];
        if (other.dtype != ports[i].dtype || other.shape != ports[i].shape)
            fail("a batch for training has {}, but one for validation has {}", describe(ports[i]), describe(other));
    }
    if (ports[0].dtype == u8 && is_float(inputs[0].dtype) && data.notes.pictures.range.empty())
        complain("taking the bytes of the inputs for pixels, from 0 to 1; --range 0,255 keeps their values");
    return data;
}

/// Bytes as the pixels of a picture file would be.
Value from_pixels(const Value& bytes, const Port& input, const PictureFlags& flags) {
    const ValueRange range = flags.range.empty() ? ValueRange{} : ValueRange{flags.range[0], flags.range[1]};
    const auto spread = [&](const std::vector<float>& numbers, float otherwise) {
        if (numbers.size() < 3 || std::ranges::count(numbers, numbers[0]) == 3)
            return full(bytes.graph(), f32, {}, numbers.empty() ? otherwise : numbers[0]);
        const bool is_planar = picture_format(input, flags).layout == ImageLayout::nchw;
        return bytes.graph().constant(Tensor::from(numbers, is_planar ? Shape{3, 1, 1} : Shape{3}));
    };
    const Value levels = (cast(bytes, f32) * ((range.high - range.low) / 255.0)) + range.low;
    return (levels - spread(flags.mean, 0)) / spread(flags.deviation, 1);
}

}  // namespace

nn::Module TrainingData::preparation(bool augments) const {
    const PictureFlags& flags = notes.pictures;
    std::optional<nn::Module> augment;
    if (augments) augment = nn::Augment({.layout = picture_format(inputs[0], flags).layout});
    return {{}, [ports = inputs, flags, augment](nn::Pass& pass, const std::vector<Value>& given) {
                std::vector<Value> batch = given;
                if (augment) batch[0] = (*augment)(pass, batch[0]);
                if (batch[0].dtype() == u8 && is_float(ports[0].dtype))
                    batch[0] = from_pixels(batch[0], ports[0], flags);
                for (std::size_t i = 0; i < batch.size(); ++i) batch[i] = cast(batch[i], ports[i].dtype);
                return batch;
            }};
}

std::int64_t TrainingData::output_count(LossKind loss) const {
    const nn::Column& targets = training.columns().back();
    if (loss != LossKind::cross_entropy || is_float(targets.dtype())) return element_count(targets.shape());
    double highest = 0;
    for (const nn::Dataset& part : {training, validation.value_or(training)})
        highest = std::max(highest, std::ranges::max(part.columns().back().gather(part.samples()).to_doubles()));
    return static_cast<std::int64_t>(highest) + 1;
}

TrainingData load_training_data(const Arguments& arguments, std::vector<Port> inputs) {
    const TrainArguments& train = arguments.train;
    if (inputs.empty()) fail("the model has no inputs");
    for (const Port& port : inputs) {
        if (port.shape.empty()) fail("input '{}' has no axis for the samples", port.name);
    }
    ModelNotes notes = read_notes(arguments.model);
    notes.pictures = with_defaults(arguments.input_pictures, notes.pictures);
    if (train.new_head) notes.classes.clear();
    TrainingData data = is_folder(train.data) ? from_folders(train, std::move(inputs), std::move(notes))
                                              : from_arrays(train, inputs, std::move(notes));
    if (train.held_back > 0)
        std::tie(data.training, data.validation) = data.training.split(train.held_back, train.seed);
    return data;
}

}  // namespace ferrule::cli
