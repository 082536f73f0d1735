#include "ferrule/onnx.hpp"
#include "onnx/model_writer.hpp"
#include "onnx/tensor_proto.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;

class BadModel : public ModelFiles {
protected:
    Graph load_nodes(const Message& nodes, std::int64_t opset = 18) const {
        return load(model(input("x", {"2", "3"}) + nodes + output("y"), opset));
    }
};

TEST_F(BadModel, IsNamedWithWhatItIsInstead) {
    EXPECT_ERROR(FileError, "absent.onnx': No such file", load_onnx(folder.path() / "absent.onnx"));
    EXPECT_ERROR(FileError, "not an ordinary file", load_onnx(folder.path()));
    EXPECT_ERROR(FileError, "model.onnx': it is empty", load(""));
    EXPECT_ERROR(FileError, "Git LFS pointer", load("version https://git-lfs.github.com/spec/v1\nsize 12\n"));
    EXPECT_ERROR(FileError, "not in ONNX's format", load("<!DOCTYPE html><html></html>"));
    EXPECT_ERROR(FileError, "not in ONNX's format", load("\x89PNG\r\n\x1a\n"));
    EXPECT_ERROR(FileError, "holds no graph", load(field(1, 9)));
}

const Message sound_model =
    model(input("x", {"n", "1", "4"}) + initializer("w", array_of({1, 2}, {1, 1, 2})) + integers("s", {0, -1}) +
          node("Conv", {"x", "w"}, {"a"}, attribute("pads", Shape{1, 0}) + attribute("group", 1)) +
          node("MaxPool", {"a"}, {"b"}, attribute("kernel_shape", Shape{2})) + node("Reshape", {"b", "s"}, {"y"}) +
          output("y"));

TEST_F(BadModel, IsRefusedIfItsStepsWouldOverflow) {
    constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
    const Message operands = input("x", {"1", "1", "4"}) + initializer("w", array_of({1, 2}, {1, 1, 2})) + output("y");
    const Message vast = attribute("strides", Shape{largest}) + attribute("kernel_shape", Shape{2});
    EXPECT_ERROR(Unsupported, "2^56", load(model(operands + node("Conv", {"x", "w"}, {"y"}, vast))));
    EXPECT_ERROR(Unsupported, "2^56", load(model(operands + node("MaxPool", {"x"}, {"y"}, vast))));
    const Message grams = attribute("pool_int64s", Shape{1, 2}) + attribute("ngram_counts", Shape{0, 0}) +
                          attribute("ngram_indexes", Shape{0}) + attribute("min_gram_length", 2) +
                          attribute("max_gram_length", 2) + attribute("max_skip_count", largest);
    EXPECT_THROW(load_nodes(node("TfIdfVectorizer", {"x"}, {"y"}, grams)), Unsupported);
}

TEST_F(BadModel, IsRefusedWhereverItIsCutOff) {
    ASSERT_EQ(load(sound_model).outputs().size(), 1);
    for (std::size_t size = 1; size < sound_model.size(); ++size)
        EXPECT_ERROR(FileError, "cut off", load(sound_model.substr(0, size)));
}

TEST_F(BadModel, LoadsOrIsRefusedByNameWhateverByteIsDamaged) {
    int refused = 0;
    for (std::size_t position = 0; position < sound_model.size(); ++position) {
        for (const char byte : {'\x00', '\x01', '\x7f', '\xff'}) {
            try {
                load(Message(sound_model).replace(position, 1, 1, byte));
            } catch (const Error& error) {
                EXPECT_THAT(error.what(), testing::HasSubstr("model.onnx"));
                ++refused;
            }
        }
    }
    EXPECT_GT(refused, sound_model.size());
}

TEST_F(BadModel, ListsAllUnsupportedOperatorsAtOnce) {
    const Message branch = node("StringSplit", {"x"}, {"z"}) + output("z");
    EXPECT_ERROR(Unsupported, "not supported: RegexFullMatch, StringSplit, com.example.Relu",
                 load_nodes(node("RegexFullMatch", {"x"}, {"a"}) + node("RegexFullMatch", {"x"}, {"b"}) +
                            node("Relu", {"x"}, {"c"}, field(7, "com.example")) +
                            node("If", {"x"}, {"y"}, graph_attribute("then_branch", branch))));
}

TEST_F(BadModel, IsRefusedRatherThanGuessedAt) {
    EXPECT_ERROR(Unsupported, "node 'y' (Add): its attribute 'broadcast'",
                 load_nodes(node("Add", {"x", "x"}, {"y"}, attribute("broadcast", 1)), 6));
    EXPECT_ERROR(Unsupported, "its input 'x' is not supported", load_nodes(node("Relu", {"x", "x"}, {"y"})));
    EXPECT_ERROR(Unsupported, "its output 'z'", load_nodes(node("Relu", {"x"}, {"y", "z"})));
    EXPECT_ERROR(Unsupported, "from opset 7 on", load_nodes(node("PRelu", {"x", "x"}, {"y"}), 6));
    EXPECT_ERROR(Unsupported, "opset 999", load_nodes(node("Relu", {"x"}, {"y"}), 999));
    EXPECT_ERROR(Unsupported, "element type string", load_nodes(node("Cast", {"x"}, {"y"}, attribute("to", 8))));
    EXPECT_ERROR(Unsupported,
                 "(Unsqueeze): input 's' is known only when the model runs; for that, the model must state",
                 load_nodes(node("Cast", {"x"}, {"s"}, attribute("to", 7)) + node("Unsqueeze", {"x", "s"}, {"y"})));
}

TEST_F(BadModel, NamesTheInvalidNode) {
    EXPECT_ERROR(FileError, "model.onnx': node 'fc' (MatMul): matmul of f32 [2, 3] and f32 [2, 3]",
                 load_nodes(node("MatMul", {"x", "x"}, {"y"}, field(3, "fc"))));
    EXPECT_ERROR(FileError, "(Add): no input, initialiser or node gives 'w'",
                 load_nodes(node("Add", {"x", "w"}, {"y"})));
    EXPECT_ERROR(FileError, "input number 2 is missing", load_nodes(node("Add", {"x"}, {"y"})));
    EXPECT_ERROR(FileError, "'axis' is missing", load_nodes(node("Concat", {"x"}, {"y"})));
    EXPECT_ERROR(FileError, "'axis' has the wrong type",
                 load_nodes(node("Concat", {"x"}, {"y"}, attribute("axis", Shape{0}))));
    EXPECT_ERROR(FileError, "cycle", load_nodes(node("Relu", {"y"}, {"a"}) + node("Relu", {"a"}, {"y"})));
    EXPECT_ERROR(FileError, "'y' is computed twice",
                 load_nodes(node("Relu", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"})));
    EXPECT_ERROR(FileError, "initialiser 'y': f32 [3] takes 12 bytes",
                 load_nodes(field(5, field(1, 3) + field(2, 1) + field(8, "y") + field(9, "abcd"))));
}

TEST_F(BadModel, MayNotRecurse) {
    const Message call = node("Again", {"x"}, {"y"});
    const Message function =
        field(1, "Again") + field(4, "x") + field(5, "y") + field(7, field(4, "Again") + field(1, "x") + field(2, "y"));
    EXPECT_ERROR(FileError, "functions call themselves",
                 load(model(input("x", {}) + call + output("y")) + field(25, function)));
}

class ExternalData : public ModelFiles {
protected:
    /// Three bytes, and then the floats 1 and -2.
    const std::string weights{"abc\0\0\x80\x3f\0\0\0\xc0", 11};

    Graph load_from(const std::string& location, const std::string& offset = "3") const {
        const auto entry = [](const std::string& key, const std::string& value) {
            return field(13, field(1, key) + field(2, value));
        };
        const Message tensor = field(1, 2) + field(2, 1) + field(8, "y") + field(14, 1) + entry("location", location) +
                               entry("offset", offset);
        return load(model(field(5, tensor) + output("y")));
    }
};

TEST_F(ExternalData, IsFoundBesideTheModelAtAnyOffset) {
    fs::create_symlink(write("models/data/w.bin", weights), folder.path() / "models/link.bin");
    for (const char* location : {"data/w.bin", "./data/../data/w.bin", "link.bin"}) {
        EXPECT_THAT(reference::to_lanes<double>(evaluate(load_from(location))[0]), are({1, -2}));
    }
}

TEST_F(ExternalData, StaysInsideTheFolder) {
    const fs::path outside = write("models-private/w.bin", weights);
    fs::create_directory(folder.path() / "models");
    fs::create_symlink(outside, folder.path() / "models/link.bin");
    fs::create_directory_symlink(outside.parent_path(), folder.path() / "models/linked");
    for (const std::string& location :
         Names{"../models-private/w.bin", outside.string(), "link.bin", "linked/w.bin", "absent/../link.bin"}) {
        EXPECT_ERROR(FileError, location, load_from(location));
    }
    EXPECT_ERROR(FileError, "outside the model's folder", load_from("link.bin"));
}

TEST_F(ExternalData, MustBeWhole) {
    write("models/w.bin", weights);
    EXPECT_ERROR(FileError, "absent.bin': No such file", load_from("absent.bin"));
    EXPECT_ERROR(FileError, "'w.bin' is cut off", load_from("w.bin", "4"));
    EXPECT_ERROR(FileError, "'w.bin' is cut off", load_from("w.bin", "18446744073709551615"));
    EXPECT_ERROR(FileError, "'-1' is not a number of bytes", load_from("w.bin", "-1"));
}

}  // namespace
}  // namespace ferrule::test
