#include "files.hpp"

#include <set>
#include <system_error>

#include <ferrule/file_type.hpp>
#include <ferrule/tensor_file.hpp>

#include "base/process/process.hpp"
#include "model_notes.hpp"
#include "pictures.hpp"
#include "ports.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

/// Tells pictures from tensor files, and throws for anything else.
bool is_picture(const std::string& path) {
    const std::optional<FileType> type = file_type(path);
    if (!type) fail("cannot tell what kind of file '{}' is: its name must end in .npy, .pb, .png or .jpg", path);
    return type == FileType::png || type == FileType::jpeg;
}

Tensor load_array(const std::string& path, const Port& port) {
    try {
        Tensor tensor = load_tensor(path, port.dtype);
        if (!fits(tensor.shape(), port)) fail("'{}' has the shape {}", path, to_string(tensor.shape()));
        return tensor;
    } catch (const Error& error) {
        fail("input '{}' ({}): {}", port.name, describe(port), error.what());
    }
}

}  // namespace

fs::path writable_target(const std::string& path) {
    std::error_code error;
    fs::path target = fs::weakly_canonical(fs::absolute(path), error);
    if (!error) error = process::write_obstacle(target.parent_path() / ".");
    if (!error && fs::exists(target)) error = process::write_obstacle(target);
    if (!error && fs::is_directory(target)) error = std::make_error_code(std::errc::is_a_directory);
    if (error) fail("cannot write '{}': {}", path, error.message());
    return target;
}

InputReader::InputReader(const Arguments& arguments, std::vector<Port> ports)
    : ports_(std::move(ports)),
      paths_(assign(arguments.inputs, ports_, "input")),
      flags_(arguments.input_pictures),
      trained_flags_(with_defaults(flags_, read_notes(arguments.model).pictures)) {}

Tensor InputReader::read(std::size_t input, const std::optional<std::string>& path) const {
    const Port& port = ports_[input];
    if (!path) fail("input '{0}' ({1}) has no file; give one with -i {0}=FILE", port.name, describe(port));
    return is_picture(*path) ? load_picture(*path, port, flags(input)) : load_array(*path, port);
}

std::vector<Tensor> InputReader::read_others(std::optional<std::size_t> left_out) const {
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < ports_.size(); ++i) {
        if (i != left_out) tensors.push_back(read(i, paths_[i]));
    }
    return tensors;
}

std::vector<Tensor> load_inputs(const Arguments& arguments, const std::vector<Port>& ports) {
    return InputReader(arguments, ports).read_others(std::nullopt);
}

OutputFiles::OutputFiles(const Arguments& arguments, const std::vector<Port>& ports)
    : OutputFiles(arguments, ports, assign(arguments.outputs, ports, "output")) {}

OutputFiles::OutputFiles(const Arguments& arguments, std::vector<Port> ports,
                         std::vector<std::optional<std::string>> paths)
    : ports_(std::move(ports)),
      paths_(std::move(paths)),
      flags_(with_defaults(arguments.output_pictures, arguments.input_pictures)) {
    std::set<fs::path> targets;
    for (const auto& path : paths_) {
        if (!path) continue;
        is_picture(*path);
        if (!targets.insert(writable_target(*path)).second) fail("'{}' is named for two outputs", *path);
    }
}

void OutputFiles::write(const std::vector<Tensor>& results) const {
    std::map<std::size_t, Picture> pictures;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const std::optional<std::string>& path = paths_[i];
        if (path && is_picture(*path)) pictures.emplace(i, to_picture(*path, ports_[i], results[i], flags_));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        const std::optional<std::string>& path = paths_[i];
        if (!path) continue;
        if (const auto picture = pictures.find(i); picture != pictures.end()) {
            save_image(*path, picture->second.image, picture->second.format);
        } else {
            save_tensor(*path, results[i], ports_[i].name);
        }
    }
}

}  // namespace ferrule::cli
