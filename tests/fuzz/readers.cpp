#include "fuzz/readers.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/disk_cache.hpp"
#include "ferrule/ferrule.hpp"
#include "ferrule/nn/data_files.hpp"
#include "fuzz/model_use.hpp"
#include "io/exif.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Samples = std::vector<std::string>;

std::string contents_of(const fs::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(contents).str();
}

fs::path scratch_file(std::string_view extension) {
    static const TemporaryFolder folder;
    return (folder.path() / "file").concat(extension);
}

Samples kept_samples(std::string_view extension) {
    Samples samples;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator("tests/data")) {
        if (entry.path().extension() == extension) samples.push_back(contents_of(entry));
    }
    std::erase_if(samples, [](const std::string& sample) { return sample.size() > 8192; });
    std::ranges::sort(samples);
    return samples;
}

Samples saved_tensors(std::string_view extension) {
    Samples samples;
    for (const DType dtype : {boolean, i8, u16, i64, f16, f32, f64, i4, f8e5m2}) {
        for (const Shape& shape : {Shape{}, Shape{2, 0}, Shape{2, 1, 3}}) {
            save_tensor(scratch_file(extension), Tensor::zeros(dtype, shape));
            samples.push_back(contents_of(scratch_file(extension)));
        }
    }
    return samples;
}

Samples arrays() {
    Samples samples = saved_tensors(".npy");
    const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L), }\n";
    samples.push_back("\x93NUMPY\2\0"s + static_cast<char>(header.size()) + "\0\0\0"s + header + "abcdefghijkl");
    return samples;
}

void read_tensor(const fs::path& path) {
    const Tensor tensor = load_tensor(path);
    tensor.to_doubles();
    if (tensor.dtype() == f32) load_tensor(path, f8e5m2);
    if (tensor.dtype() == i64) load_tensor(path, u8);
}

void read_safetensors(const fs::path& path) {
    for (const auto& entry : load_safetensors(path).tensors) entry.second.to_doubles();
}

Samples idx_files() {
    return {"\0\0\x08\2\0\0\0\2\0\0\0\3abcdef"s, "\0\0\x0d\1\0\0\0\2abcdefgh"s,
            // The bytes 1, 2 and 3, gzipped.
            "\37\213\10\0\0\0\0\0\2\3\143\140\340\140\144\140\140\140\146\144\142\6\0\213\345\275\244\13\0\0\0"s};
}

Samples tables() {
    return {"x,y\n1,2\n3,4.5\n-1e3,7\n", "\xef\xbb\xbfSales\r\n\r\n\"a;b\";Y\r\n1,5;2\r\n;3\r\n1.234,5;\"4\"\r\n",
            "x\tz\ty\n1\t2\t1\n\n3\t\t0\n5\t6\t1", "sep=;\nx;y\n1;2\n3;5\n"};
}

void read_table(const fs::path& path) {
    // The file's length stands in for the options, so that mutations reach them all.
    const auto choice = fs::file_size(path) % 3;
    TableOptions options{.y = "y", .threads = 1};
    if (choice == 0) options.x.push_back(std::exchange(options.y, ""));
    TableReader reader(path, options);
    while (reader.next()) {
    }
    reader.notes();
    if (choice != 2) return;
    try {
        TableReader outcomes(path, {.y = "y", .yes_or_no = true, .decimal_mark = DecimalMark::comma, .threads = 2});
        while (outcomes.next()) {
        }
        outcomes.rewind();
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): few tables suit these options too.
    }
}

Samples market_files() {
    return {"%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 1 1.5\n2 3 -2\n",
            "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n",
            "%%MatrixMarket matrix array integer skew-symmetric\n2 2\n5\n"};
}

Samples exif_headers() {
    return {
        "\xff\xd8\xff\xe1\0\x22"
        "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s};
}

void read_exif(const fs::path& path) {
    const std::string contents = contents_of(path);
    io::exif_orientation(std::as_bytes(std::span(contents)));
}

/// A cache with one entry, whose file can be replaced.
struct SmallCache {
    SmallCache() { cache.insert("key", "value"); }
    fs::path entry() const { return *fs::directory_iterator(folder.path()); }

    TemporaryFolder folder;
    DiskCache cache{folder.path()};
};

void read_cache_entry(const fs::path& path) {
    static const SmallCache small;
    fs::copy_file(path, small.entry(), fs::copy_options::overwrite_existing);
    if (!small.cache.find("key")) throw FileError("a miss");
}

}  // namespace

bool Reader::accepts(std::string_view contents) const {
    const fs::path path = scratch_file(extension);
    fs::remove(path);
    std::ofstream(path, std::ios::binary) << contents;
    try {
        read(path);
        return true;
    } catch (const Error&) {
        return false;
    } catch (const std::bad_alloc&) {
        return false;
    }
}

const std::vector<Reader>& readers() {
    static const std::vector<Reader> all{
        {"onnx", ".onnx", true, [](const fs::path& path) { use_model(load_onnx(path)); },
         [] { return kept_samples(".onnx"); }},
        {"npy", ".npy", false, read_tensor, arrays},
        {"pb", ".pb", true, read_tensor, [] { return saved_tensors(".pb"); }},
        {"safetensors", ".safetensors", false, read_safetensors, [] { return kept_samples(".safetensors"); }},
        {"idx", ".idx", false, [](const fs::path& path) { nn::load_idx(path).to_doubles(); }, idx_files},
        {"table", ".csv", false, read_table, tables},
        {"cache", "", false, read_cache_entry, [] { return Samples{contents_of(SmallCache().entry())}; }},
        {"mtx", ".mtx", false, [](const fs::path& path) { load_matrix_market(path); }, market_files},
        {"exif", ".jpg", false, read_exif, exif_headers},
    };
    return all;
}

}  // namespace ferrule::test
