#include "examples.hpp"

#include <array>

namespace ferrule::cli {
namespace {

struct Example {
    std::string_view command;
    std::string_view line;
};

constexpr std::array example_lines{
    Example{"devices", "ferrule devices"},
    Example{"run", "ferrule run x2.onnx -i photo.jpg -o large.png"},
    Example{"run", "ferrule run model.onnx -i a=a.npy b=b.npy -o sum=sum.npy"},
    Example{"run", "ferrule run x2.onnx -i photos -o large --output-type jpg"},
    Example{"run",
            "ffmpeg -v error -i in.mp4 -f rawvideo -pix_fmt rgb24 - |\n"
            "    ferrule run x2.onnx -i - -o - --frame-size 640x360 |\n"
            "    ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 1280x720 -r 30 -i - -pix_fmt yuv420p out.mp4"},
    Example{"bench", "ferrule bench x2.onnx --shape 1x3x360x640 --precision f16"},
    Example{"inspect", "ferrule inspect x2.onnx --shape 1x3x360x640"},
    Example{"inspect", "ferrule inspect model.onnx --dot | dot -Tsvg > plan.svg"},
    Example{"train", "ferrule train classifier.onnx --inputs x.npy --targets y.npy --epochs 5 -o trained.onnx"},
    Example{"train", "ferrule train resnet.onnx --inputs pets --new-head --freeze --validation 0.1 -o pets.onnx"},
    Example{"check", "ferrule check cases --device cpu"},
    Example{"fit", "ferrule fit houses.csv --y price --x area rooms"},
    Example{"fit", "ferrule fit readings.csv --y voltage --x temperature --degree 3"},
};

}  // namespace

std::string examples_of(std::string_view command) {
    std::string text = "Examples:";
    for (const Example& example : example_lines) {
        if (example.command == command) text.append("\n  ").append(example.line);
    }
    return text;
}

std::string first_examples() {
    std::string text = "Examples (`ferrule COMMAND --help` has more):";
    std::string_view previous;
    for (const Example& example : example_lines) {
        if (example.command != previous) text.append("\n  ").append(example.line);
        previous = example.command;
    }
    return text;
}

}  // namespace ferrule::cli
