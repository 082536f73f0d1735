#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ferrule/graph.hpp>

#include "arguments.hpp"

namespace ferrule::cli {

/// The file that writing to `path` would replace or make. Throws if that would fail.
std::filesystem::path writable_target(const std::string& path);

/// Reads the files of a model's inputs. Any number of threads may use it at once.
class InputReader {
public:
    InputReader(const Arguments& arguments, std::vector<Port> ports);

    /// How pictures become an input.
    const PictureFlags& flags(std::size_t input) const { return input == 0 ? trained_flags_ : flags_; }
    /// Throws, naming the file and the input, if there is no file or it does not fit.
    Tensor read(std::size_t input, const std::optional<std::string>& path) const;
    /// The files of `-i` for all inputs but one.
    std::vector<Tensor> read_others(std::optional<std::size_t> left_out) const;

private:
    std::vector<Port> ports_;
    std::vector<std::optional<std::string>> paths_;
    PictureFlags flags_;
    PictureFlags trained_flags_;
};

/// A tensor for each input, from the files of `-i`. Throws, naming the file and the input, if one does not fit.
std::vector<Tensor> load_inputs(const Arguments& arguments, const std::vector<Port>& ports);

/// The files of `-o`. Whatever can be known to fail is refused before the first of them is touched.
class OutputFiles {
public:
    /// Throws if a file is of an unknown kind, is named twice or cannot be written.
    OutputFiles(const Arguments& arguments, const std::vector<Port>& ports);
    /// The same for other paths than those of `-o`, one or none for each port.
    OutputFiles(const Arguments& arguments, std::vector<Port> ports, std::vector<std::optional<std::string>> paths);

    /// Where an output goes, if anywhere.
    const std::optional<std::string>& path(std::size_t output) const { return paths_[output]; }
    void write(const std::vector<Tensor>& results) const;

private:
    std::vector<Port> ports_;
    std::vector<std::optional<std::string>> paths_;
    PictureFlags flags_;
};

}  // namespace ferrule::cli
