#include "ferrule/file_type.hpp"

#include <locale>
#include <string>

namespace ferrule {

std::optional<FileType> file_type(const std::filesystem::path& path) {
    std::string extension = path.extension().string();
    for (char& letter : extension) letter = std::tolower(letter, std::locale::classic());
    if (extension == ".npy") return FileType::npy;
    if (extension == ".pb") return FileType::onnx_tensor;
    if (extension == ".png") return FileType::png;
    if (extension == ".jpg" || extension == ".jpeg") return FileType::jpeg;
    return std::nullopt;
}

}  // namespace ferrule
