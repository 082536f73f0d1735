#include <fstream>

#include "ferrule/ferrule.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

class TrainingFiles : public testing::Test {
protected:
    std::filesystem::path file_of(const std::string& contents) const {
        std::ofstream(path, std::ios::binary) << contents;
        return path;
    }
    std::filesystem::path safetensors_of(const std::string& header, const std::string& data) const {
        return file_of(static_cast<char>(header.size()) + std::string(7, '\0') + header + data);
    }
    static State counters() {
        Graph graph;
        graph.output("sum", graph.parameter("a", Tensor::from(std::vector{1, 2})) +
                                graph.parameter("b", Tensor::zeros(i32, {2})));
        return State(compile(graph, open_uncached("cpu")));
    }

    TemporaryFolder folder;
    std::filesystem::path path = folder.path() / "file";
};

TEST_F(TrainingFiles, SafetensorsKeepTensorsAndText) {
    const Tensor view = Tensor::from(std::vector{1.0, 2.0, 3.0, 4.0}, {2, 2}).permute({1, 0});
    save_safetensors(path, {{{"é\"\n", view}, {"byte", Tensor::zeros(u8, {})}, {"empty", Tensor::zeros(bf16, {0, 3})}},
                            {{"k", "v\\"}}});
    const TensorSet loaded = load_safetensors(path);
    EXPECT_THAT(loaded.tensors.at("é\"\n").to_doubles(), are({1, 3, 2, 4}));
    EXPECT_EQ(loaded.tensors.at("byte").shape(), Shape());
    EXPECT_EQ(loaded.tensors.at("empty").dtype(), bf16);
    EXPECT_EQ(loaded.metadata.at("k"), "v\\");
}

TEST_F(TrainingFiles, DamagedSafetensorsAreRefused) {
    const std::string header = R"({"x":{"dtype":"I16","shape":[2],"data_offsets":[0,4]}})";
    EXPECT_THAT(load_safetensors(safetensors_of(header, "\1\0\2\1"s)).tensors.at("x").to_doubles(), are({1, 258}));
    const auto refused = [](const char* words) { return ThrowsMessage<FileError>(HasSubstr(words)); };
    EXPECT_THAT([&] { load_safetensors(safetensors_of(header, "abc")); }, refused("tensor 'x': the file is cut off"));
    EXPECT_THAT([&] { load_safetensors(safetensors_of("[1]", "")); }, refused("header is damaged"));
    EXPECT_THAT(
        [&] { load_safetensors(safetensors_of(R"({"x":{"dtype":"U8","shape":[-9],"data_offsets":[0,1]}})", "a")); },
        refused("tensor 'x'"));
    EXPECT_THAT([&] { load_safetensors(file_of("not a file of tensors")); }, refused("is not a safetensors file"));
    EXPECT_THAT([&] { load_safetensors(file_of("")); }, refused("too short"));
}

TEST_F(TrainingFiles, AStateIsLoadedWhollyOrNotAtAll) {
    const State saved = counters();
    saved.set("b", Tensor::from(std::vector{5, 6}));
    save_state(path, saved, {.metadata = {{"note", "kept"}}});
    const State state = counters();
    EXPECT_EQ(load_state(path, state).metadata.at("note"), "kept");
    EXPECT_THAT(state.get("b").to_doubles(), are({5, 6}));

    save_safetensors(path, {{{"a", Tensor::zeros(i32, {2})}, {"b", Tensor::zeros(i32, {3})}}});
    EXPECT_THAT([&] { load_state(path, state); }, ThrowsMessage<FileError>(HasSubstr("'b'")));
    EXPECT_THAT(state.get("a").to_doubles(), are({1, 2}));
    save_safetensors(path, {.metadata = {{"ferrule.state", "2"}}});
    EXPECT_THAT([&] { load_state(path, state); }, ThrowsMessage<FileError>(HasSubstr("it has format 2")));
}

TEST_F(TrainingFiles, AStoredStateStillLoads) {
    const State state = counters();
    load_state("tests/data/training/state.safetensors", state);
    EXPECT_THAT(state.get("a").to_doubles(), are({3, 4}));
    EXPECT_THAT(state.get("b").to_doubles(), are({5, -6}));
}

TEST_F(TrainingFiles, CurvesReplaceAFileRatherThanWriteIntoIt) {
    const auto text_of = [](const std::filesystem::path& file) {
        std::string line;
        std::getline(std::ifstream(file), line);
        return line;
    };
    std::filesystem::create_hard_link(file_of("earlier"), folder.path() / "link");
    nn::save_curves(path, {{.training = {.loss = 2}}, {.training = {.loss = 1}}});
    EXPECT_THAT(text_of(path), HasSubstr(R"(<polyline points="56.0,56.0 384.0,264.0 ")"));
    EXPECT_EQ(text_of(folder.path() / "link"), "earlier");
    EXPECT_THAT([&] { nn::save_curves(path, {}); }, ThrowsMessage<InvalidArgument>(HasSubstr("no epoch")));
}

TEST_F(TrainingFiles, IdxIsBigEndianAndMustBeWhole) {
    const std::string whole = "\0\0\x0B\2\0\0\0\1\0\0\0\2\1\2\xFF\xFE"s;
    const Tensor loaded = nn::load_idx(file_of(whole));
    EXPECT_EQ(loaded.shape(), Shape({1, 2}));
    EXPECT_THAT(loaded.to_doubles(), are({258, -2}));
    for (std::size_t length = 0; length < whole.size(); ++length)
        EXPECT_THROW(nn::load_idx(file_of(whole.substr(0, length))), FileError);
    EXPECT_THAT([&] { nn::load_idx(file_of(whole + "x")); }, ThrowsMessage<FileError>(HasSubstr("too long")));
    EXPECT_THAT([&] { nn::load_idx(folder.path() / "absent"); }, ThrowsMessage<FileError>(HasSubstr("absent")));
}

}  // namespace
}  // namespace ferrule::test
