#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ferrule/image.hpp"
#include "ferrule/nn/dataset.hpp"

namespace ferrule::nn {

/// Reads an IDX file, as MNIST and its relatives come, whether or not it is gzipped. Blocks.
/// Throws FileError for a missing, cut-off or malformed file.
FERRULE_API Tensor load_idx(const std::filesystem::path& path);

/// Reads pictures of any size as pictures of one. It is a shared handle, and any number of threads may use it at once.
class FERRULE_API PictureReader {
public:
    /// The format's type must be a float.
    PictureReader(std::int64_t height, std::int64_t width, const ImageFormat& format = {});

    /// `load_image`, stretched to the size by a linear filter that is widened where it shrinks. Blocks, and throws as
    /// `load_image` does.
    Tensor operator()(const std::filesystem::path& path) const;

private:
    class Resizer;
    std::shared_ptr<Resizer> resizer_;
};

struct ImageFolder {
    /// The pictures, and their classes as i64.
    Dataset data;
    /// The names of the folders, in the order of their bytes, which numbers the classes.
    std::vector<std::string> classes;
    /// The files that are neither hidden nor named as PNG or JPEG files are, and those that lie in no class's folder.
    std::vector<std::filesystem::path> skipped;
};

/// Reads a folder that holds a folder of PNG and JPEG files, at any depth, for each class. It reads every picture
/// before it returns, and keeps up to 2 GiB of them in memory. Blocks. Throws FileError, naming it, for a picture that
/// cannot be read or a class that has none.
FERRULE_API ImageFolder load_image_folder(const std::filesystem::path& path, const PictureReader& reader);

}  // namespace ferrule::nn
