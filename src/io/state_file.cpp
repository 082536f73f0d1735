#include "io/state_file.hpp"

#include "io/context.hpp"

namespace ferrule {
namespace {

constexpr const char* version_key = "ferrule.state";
constexpr const char* version = "1";

}  // namespace

TensorSet io::restore(const State& state, TensorSet contents) {
    // A file without a version is plain weights from elsewhere.
    if (const auto stated = contents.metadata.extract(version_key)) {
        require<FileError>(stated.mapped() == version, "it has format {}, but this Ferrule reads format {}",
                           stated.mapped(), version);
    }
    const State trial = state.clone();
    for (const std::string& name : state.names()) {
        const auto entry = contents.tensors.find(name);
        require<FileError>(entry != contents.tensors.end(), "it has no value for '{}'", name);
        try {
            trial.set(name, entry->second);
        } catch (const InvalidArgument& error) {
            throw FileError(error.what());
        }
    }
    for (const std::string& name : state.names()) state.set(name, contents.tensors.extract(name).mapped());
    return contents;
}

void save_state(const std::filesystem::path& path, const State& state, TensorSet extra) {
    const State moment = state.clone();
    for (const std::string& name : moment.names()) {
        require(extra.tensors.emplace(name, moment.get(name)).second, "the state has a value named '{}' too", name);
    }
    extra.metadata[version_key] = version;
    save_safetensors(path, extra);
}

TensorSet load_state(const std::filesystem::path& path, const State& state) {
    TensorSet contents = load_safetensors(path);
    return io::on_file("use", path, [&] { return io::restore(state, std::move(contents)); });
}

}  // namespace ferrule
