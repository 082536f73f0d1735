#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "ferrule/file_type.hpp"
#include "ferrule/nn/data_files.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/resize.hpp"
#include "ferrule/program.hpp"

namespace ferrule::nn {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_kept_bytes = std::size_t{1} << 31U;

/// The entries that are not hidden, in the order of their names.
std::vector<fs::path> entries_of(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> entries;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        // Archives from macOS bring a folder of resource forks along.
        if (!name.starts_with('.') && name != "__MACOSX") entries.push_back(entry->path());
    }
    require<FileError>(!error, "cannot read the folder '{}': {}", folder.string(), error.message());
    std::ranges::sort(entries);
    return entries;
}

bool is_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

/// True if a folder is, by way of a link, one that its own path passes through.
bool is_own_ancestor(const fs::path& folder) {
    std::error_code ignored;
    for (fs::path above = folder.parent_path(); above.has_relative_path(); above = above.parent_path()) {
        if (fs::equivalent(above, folder, ignored) && fs::is_symlink(folder, ignored)) return true;
    }
    return false;
}

void find_pictures(const fs::path& folder, std::vector<fs::path>& pictures, std::vector<fs::path>& skipped) {
    require<FileError>(!is_own_ancestor(folder), "the link '{}' leads back to a folder above it", folder.string());
    for (const fs::path& entry : entries_of(folder)) {
        const std::optional<FileType> type = file_type(entry);
        if (is_folder(entry)) {
            find_pictures(entry, pictures, skipped);
        } else {
            (type == FileType::png || type == FileType::jpeg ? pictures : skipped).push_back(entry);
        }
    }
}

Program make_resizer(std::int64_t height, std::int64_t width, const ImageFormat& format) {
    require(height > 0 && width > 0, "a picture of {} x {} pixels is empty", width, height);
    require(is_float(format.dtype), "pictures are resized as floats, not as {}", to_string(format.dtype));
    const bool planar = format.layout == ImageLayout::nchw;
    Graph graph;
    const Value x =
        graph.input("picture", format.dtype, planar ? Extents{1, "c", "h", "w"} : Extents{1, "h", "w", "c"});
    const Value y = resize(planar ? x : permute(x, {0, 3, 1, 2}), {height, width},
                           {.interpolation = Interpolation::linear, .antialias = true, .exclude_outside = true});
    graph.output("resized", planar ? y : permute(y, {0, 2, 3, 1}));
    return compile(graph, Device::open("cpu", {.threads = 1, .cache_folder = std::nullopt}), {.reproducible = true});
}

}  // namespace

class PictureReader::Resizer {
public:
    Resizer(std::int64_t height, std::int64_t width, const ImageFormat& format)
        : size_{height, width}, format_(format), program_(make_resizer(height, width, format)) {}

    Tensor read(const fs::path& path) const {
        Tensor picture = load_image(path, format_);
        const auto rows = picture.shape().begin() + (format_.layout == ImageLayout::nchw ? 2 : 1);
        if (Shape(rows, rows + 2) == size_) return picture;
        // A copy on the host does not keep the device open.
        const Tensor resized = program_(picture)[0];
        return Tensor::from_bytes(resized.dtype(), resized.shape(), resized.to_bytes());
    }

private:
    Shape size_;
    ImageFormat format_;
    Program program_;
};

PictureReader::PictureReader(std::int64_t height, std::int64_t width, const ImageFormat& format)
    : resizer_(std::make_shared<Resizer>(height, width, format)) {}

Tensor PictureReader::operator()(const fs::path& path) const {
    return resizer_->read(path);
}

ImageFolder load_image_folder(const fs::path& path, const PictureReader& reader) {
    std::vector<std::string> classes;
    std::vector<fs::path> pictures;
    std::vector<fs::path> skipped;
    std::vector<std::int64_t> labels;
    for (const fs::path& entry : entries_of(path)) {
        if (!is_folder(entry)) {
            skipped.push_back(entry);
            continue;
        }
        find_pictures(entry, pictures, skipped);
        require<FileError>(pictures.size() > labels.size(), "the folder '{}' holds no PNG or JPEG file",
                           entry.string());
        labels.resize(pictures.size(), std::ssize(classes));
        classes.push_back(entry.filename().string());
    }
    require<FileError>(!classes.empty(), "'{}' must hold a folder of pictures for each class", path.string());

    const auto read = [reader](const fs::path& picture) {
        const Tensor batch = reader(picture);
        return batch.reshape({batch.shape().begin() + 1, batch.shape().end()});
    };
    const Tensor first = read(pictures[0]);
    const std::size_t kept_count = max_kept_bytes / (first.size() * size_of(first.dtype()));
    std::vector<std::optional<Tensor>> kept(pictures.size());
    ThreadPool(usable_cores()).run(pictures.size(), [&](std::size_t i) {
        const Tensor picture = read(pictures[i]);
        if (i < kept_count) kept[i] = picture;
    });
    const auto files =
        std::make_shared<const std::pair<decltype(kept), decltype(pictures)>>(std::move(kept), std::move(pictures));
    const Column inputs(std::ssize(labels), first.dtype(), first.shape(), [files, read](std::int64_t i) {
        const std::optional<Tensor>& picture = files->first[i];
        return picture ? *picture : read(files->second[i]);
    });
    return {Dataset(inputs, Tensor::from(std::move(labels))), std::move(classes), std::move(skipped)};
}

}  // namespace ferrule::nn
