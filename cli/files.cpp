#include "files.hpp"

#include <cerrno>
#include <set>
#include <system_error>

#include <ferrule/file_type.hpp>
#include <ferrule/tensor_file.hpp>
#include <unistd.h>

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
    const auto require_access = [&](const fs::path& place) {
        if (!error && ::access(place.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
    };
    require_access(target.parent_path() / ".");
    if (!error && fs::exists(target)) require_access(target);
    if (!error && fs::is_directory(target)) error = std::make_error_code(std::errc::is_a_directory);
    if (error) fail("cannot write '{}': {}", path, error.message());
    return target;
}

std::vector<Tensor> load_inputs(const Arguments& arguments, const std::vector<Port>& ports) {
    const auto paths = assign(arguments.inputs, ports, "input");
    const PictureFlags trained = with_defaults(arguments.input_pictures, read_notes(arguments.model).pictures);
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        const Port& port = ports[i];
        const std::optional<std::string>& path = paths[i];
        if (!path) fail("input '{0}' ({1}) has no file; give one with -i {0}=FILE", port.name, describe(port));
        tensors.push_back(is_picture(*path) ? load_picture(*path, port, i == 0 ? trained : arguments.input_pictures)
                                            : load_array(*path, port));
    }
    return tensors;
}

OutputFiles::OutputFiles(const Arguments& arguments, std::vector<Port> ports)
    : ports_(std::move(ports)),
      paths_(assign(arguments.outputs, ports_, "output")),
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
