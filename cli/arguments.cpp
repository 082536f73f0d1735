#include "arguments.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include <CLI/CLI.hpp>
#include <ferrule/file_type.hpp>
#include <ferrule/version.h>

#include "commands.hpp"
#include "examples.hpp"

namespace ferrule::cli {
namespace {

/// An option whose value is one of a few words.
template <class Choice, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::map<std::string, Choice>& choices, const std::string& help) {
    std::vector<std::string> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
    return app.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(words))->type_name("WORD");
}

/// Unlike `CLI::Range` for floats, it refuses NaN, and says what it wants in words.
CLI::Validator number_that(bool (*is_valid)(double), const std::string& expected) {
    const auto complaint = [=](const std::string& text) {
        double number = 0;
        const bool is_right = CLI::detail::lexical_cast(text, number) && is_valid(number);
        return is_right ? std::string() : "expected " + expected + ", not " + text;
    };
    return {complaint, ""};
}

CLI::Validator amount() {
    return number_that([](double number) { return number >= 0 && std::isfinite(number); }, "a number from 0 up");
}

std::string unless_file_name(const std::string& path) {
    return path.empty() || path == "-" ? "expected the name of a file" : "";
}

std::string unless_svg_name(const std::string& path) {
    return file_type(path) ? "it is drawn as SVG, so it cannot be named '" + path + "'" : unless_file_name(path);
}

using Numbers = std::vector<float>;

bool is_range(const Numbers& numbers) {
    return numbers.size() == 2 && std::isnormal(numbers[1] - numbers[0]);
}

bool is_mean(const Numbers& numbers) {
    return (numbers.size() == 1 || numbers.size() == 3) &&
           std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
}

bool is_deviation(const Numbers& numbers) {
    return is_mean(numbers) && std::ranges::count(numbers, 0.0f) == 0;
}

void add_picture_flags(CLI::App& app, const std::string& prefix, PictureFlags& flags) {
    const auto add_numbers = [&](const std::string& word, Numbers& target, bool (*is_valid)(const Numbers&),
                                 const std::string& expected, const std::string& help) {
        const std::string name = prefix + word;
        const auto store = [=, &target](const Numbers& numbers) {
            if (!is_valid(numbers)) throw CLI::ValidationError(name, "expected " + expected);
            target = numbers;
        };
        app.add_option_function<Numbers>(name, store, help)->delimiter(',')->allow_extra_args(false)->type_name("N,N");
    };
    add_numbers("range", flags.range, is_range, "two different numbers, such as 0,255",
                "The values of black and white; by default 0,1, or 0,255 for integers");
    add_numbers("mean", flags.mean, is_mean, "one number or three", "Subtracted from each channel");
    add_numbers("deviation", flags.deviation, is_deviation, "one number or three, none of them 0",
                "Then divides each channel");
    add_choice<ChannelOrder>(app, prefix + "channel-order", flags.order,
                             {{"rgb", ChannelOrder::rgb}, {"bgr", ChannelOrder::bgr}}, "By default rgb");
    add_choice<ImageLayout>(app, prefix + "layout", flags.layout,
                            {{"nchw", ImageLayout::nchw}, {"nhwc", ImageLayout::nhwc}}, "By default, the model's");
    add_choice<TransferCurve>(app, prefix + "transfer", flags.transfer,
                              {{"srgb", TransferCurve::srgb}, {"linear", TransferCurve::linear}}, "By default srgb");
}

void add_file_flags(CLI::App& app, Arguments& arguments) {
    app.add_option("-i,--input", arguments.inputs, "A .npy, .pb, .png or .jpg file for each input")
        ->type_name("[NAME=]FILE");
    app.add_option("-o,--output", arguments.outputs, "Where to write outputs")->type_name("[NAME=]FILE");
    add_picture_flags(*app.add_option_group("Pictures", "How pixels map to the model's values"), "--",
                      arguments.input_pictures);
    add_picture_flags(*app.add_option_group("Output pictures", "Only where they differ from the above"), "--output-",
                      arguments.output_pictures);
}

void add_run_flags(CLI::App& app, Arguments& arguments) {
    add_file_flags(app, arguments);
    app.get_option("--input")->description(
        "A .npy, .pb, .png or .jpg file for each input; a folder of pictures or - for one");
    add_choice<std::string>(app, "--output-type", arguments.output_type,
                            {{"png", "png"}, {"jpg", "jpg"}, {"npy", "npy"}, {"pb", "pb"}},
                            "Of the files that are written into a folder; by default png");
    app.add_flag_callback(
        "--verify", [&arguments] { arguments.verify = arguments.verify.value_or(1e-2); },
        "Compare with the CPU in f32, and name the first node that departs from it");
    app.add_option("--tolerance", arguments.verify, "The relative error that --verify allows; by default 0.01")
        ->check(number_that([](double number) { return number > 0; }, "a number above 0"))
        ->needs("--verify");
    CLI::App& group = *app.add_option_group("Raw frames", "With -i - and -o -, as ffmpeg's rawvideo has them");
    const auto set_size = [&size = arguments.frames.size](const std::string& text) {
        size = parse_shape(text).value_or(Shape());
        if (size.size() != 2 || std::ranges::count(size, 0) > 0)
            throw CLI::ValidationError("--frame-size", "expected a width and a height such as 1920x1080");
    };
    group.add_option_function<std::string>("--frame-size", set_size, "Of the input; by default, the model's")
        ->type_name("WxH");
    const std::map<std::string, PixelFormat> formats{{"gray", PixelFormat::grey8},
                                                     {"rgb24", PixelFormat::rgb8},
                                                     {"bgr24", PixelFormat::bgr8},
                                                     {"rgba", PixelFormat::rgba8},
                                                     {"bgra", PixelFormat::bgra8}};
    add_choice(group, "--pixel-format", arguments.frames.input, formats, "By default rgb24");
    add_choice(group, "--output-pixel-format", arguments.frames.output, formats, "By default, the input's");
}

void add_timing_flags(CLI::App& app, Arguments& arguments) {
    const auto complaint = [](const std::string& text) {
        const bool valid = parse_shape(text.substr(text.rfind('=') + 1)).has_value();
        return valid ? std::string() : "'" + text + "' is not a shape such as x=1x3x8x8";
    };
    app.add_option("--shape", arguments.shapes, "The shape of an input whose extents the model leaves open")
        ->type_name("[NAME=]1x3x8x8")
        ->check(complaint);
    app.add_option("--runs", arguments.runs, "Timed runs")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->capture_default_str();
}

/// CLI11 alone would take -1 for the largest size.
CLI::Validator size_in_bytes() {
    const auto parse = [](std::string& text) {
        return text.find('-') != std::string::npos ? "a size cannot be negative" : CLI::AsSizeValue(false)(text);
    };
    return {parse, ""};
}

void add_device_flags(CLI::App& app, Arguments& arguments) {
    CompileOptions& options = arguments.compile_options;
    auto& cache = arguments.device_options.cache_folder;
    // In the help they then follow the command's own flags.
    const std::string own_group = app.option_defaults()->get_group();
    app.option_defaults()->group("Device");
    app.add_option("--device", arguments.device, "auto, cpu, cuda[:N] or vulkan[:N]")->capture_default_str();
    add_choice<Precision>(
        app, "--precision", options.precision,
        {{"f32", Precision::f32}, {"tf32", Precision::tf32}, {"f16", Precision::f16}, {"bf16", Precision::bf16}},
        "The least precision of products; by default, the model's own");
    app.add_option("--f32-node", options.f32_nodes, "Keep this node in f32, whatever the precision")
        ->allow_extra_args(false)
        ->type_name("NAME");
    app.add_option("--threads", arguments.device_options.threads, "CPU threads; by default, one for each core")
        ->check(CLI::Range(1, 4096).description(""));
    app.add_option("--memory-budget", options.memory_budget, "The most temporary memory, such as 256M; by default, any")
        ->transform(size_in_bytes())
        ->type_name("BYTES");
    app.add_flag("--reproducible", options.reproducible, "Choose kernels without timing them");
    app.add_option("--prefer", options.preferred_providers, "Use these providers wherever they can do the work")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("PROVIDER,");
    app.add_option("--disable", options.disabled_providers, "Neither load nor use these providers")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("PROVIDER,");
    const auto set_cache = [&cache](const std::string& folder) { cache = folder; };
    app.add_option_function<std::string>("--cache", set_cache, "Where compiled kernels and tuning results are kept")
        ->type_name("DIR");
    app.add_flag_callback("--no-cache", [&cache] { cache.reset(); }, "Keep none")->excludes("--cache");
    app.option_defaults()->group(own_group);
}

void add_data_flags(CLI::App& app, TrainArguments& train) {
    app.add_option("-i,--inputs", train.data.inputs,
                   "A .npy or IDX file for each input, or a folder with a folder of pictures for each class")
        ->required()
        ->type_name("[NAME=]FILE");
    app.add_option("--targets", train.data.targets, "A .npy or IDX file")->type_name("FILE");
    CLI::Option* others =
        app.add_option("--validation-inputs", train.validation_data.inputs, "Samples to evaluate after each epoch")
            ->type_name("[NAME=]FILE");
    app.add_option("--validation-targets", train.validation_data.targets, "Their targets")
        ->type_name("FILE")
        ->needs(others);
    app.add_option("--validation", train.held_back, "Or a share of the samples to hold back for that, such as 0.1")
        ->check(number_that([](double share) { return share >= 0 && share < 1; }, "a share below 1, such as 0.1"))
        ->excludes(others);
    const auto set_size = [&train](const std::string& text) {
        train.resize = parse_shape(text).value_or(Shape());
        if (train.resize.size() == 1) train.resize.push_back(train.resize[0]);
        if (train.resize.size() != 2 || std::ranges::count(train.resize, 0) > 0)
            throw CLI::ValidationError("--resize", "expected a size such as 224 or 240x320");
    };
    app.add_option_function<std::string>("--resize", set_size, "The size that pictures get; by default, the model's")
        ->type_name("HxW");
    app.add_flag("--augment", train.augment, "Mirror and move pictures at random");
    app.add_flag("--no-shuffle", train.keep_order, "Keep the order of the samples");
}

void add_learning_flags(CLI::App& app, TrainArguments& train) {
    const CLI::Validator positive = CLI::Range(std::int64_t{1}, std::int64_t{1} << 31U).description("");
    add_choice<LossKind>(app, "--loss", train.loss,
                         {{"cross-entropy", LossKind::cross_entropy},
                          {"binary-cross-entropy", LossKind::binary_cross_entropy},
                          {"l1", LossKind::l1},
                          {"l2", LossKind::l2},
                          {"mse", LossKind::l2},
                          {"huber", LossKind::huber}},
                         "By default cross-entropy");
    add_choice<OptimizerKind>(app, "--optimizer", train.optimizer,
                              {{"sgd", OptimizerKind::sgd},
                               {"adam", OptimizerKind::adam},
                               {"adamw", OptimizerKind::adamw},
                               {"rmsprop", OptimizerKind::rms_prop}},
                              "By default adam");
    app.add_option("--lr", train.learning_rate, "The learning rate")->check(amount())->capture_default_str();
    app.add_option("--momentum", train.momentum, "For sgd and rmsprop; by default 0")->check(amount());
    app.add_option_function<double>(
           "--weight-decay", [&train](double decay) { train.weight_decay = decay; }, "By default 0, or 0.01 for adamw")
        ->check(amount());
    add_choice<ScheduleKind>(
        app, "--schedule", train.schedule,
        {{"constant", ScheduleKind::constant}, {"cosine", ScheduleKind::cosine}, {"linear", ScheduleKind::linear}},
        "How the learning rate falls; by default constant");
    app.add_option("--warm-up", train.warm_up, "Steps in which it first rises")->check(amount());
    app.add_option("--clip-norm", train.clip_norm, "The greatest length of the gradient")->check(amount());
    app.add_option("--batch", train.batch, "Samples in one step")->check(positive)->capture_default_str();
    app.add_option("--epochs", train.epochs, "Passes over the samples")->check(positive)->capture_default_str();
    app.add_option("--seed", train.seed, "Of all that is random")->capture_default_str();
}

void add_train_flags(CLI::App& app, Arguments& arguments) {
    TrainArguments& train = arguments.train;
    add_data_flags(app, train);
    add_learning_flags(app, train);
    app.add_option_function<std::int64_t>(
           "--new-head", [&train](std::int64_t count) { train.new_head = count; },
           "Replace the last layer, by default with as many outputs as the targets need")
        ->expected(0, 1)
        ->default_str("0")
        ->check(CLI::Range(0, 1 << 24).description(""))
        ->type_name("[N]");
    app.add_option("--cut", train.cut, "End the model at this value; a new head reads it")->type_name("NAME");
    app.add_option_function<std::vector<std::string>>(
           "--freeze", [&train](const auto& prefixes) { train.frozen = prefixes; },
           "Keep the model's weights whose names start like this, or all of them")
        ->expected(0, CLI::detail::expected_max_vector_size)
        ->type_name("[PREFIX...]");
    app.add_option("-o,--output", train.output, "The trained ONNX model")
        ->required()
        ->check(unless_file_name)
        ->type_name("FILE");
    app.add_option("--curves", train.curves, "Draw the loss and accuracy as SVG")
        ->check(unless_svg_name)
        ->type_name("FILE");
    app.add_option("--checkpoint", train.checkpoint, "By default NAME.checkpoint.safetensors, for -o NAME.onnx")
        ->check(unless_file_name)
        ->type_name("FILE");
    app.add_option("--checkpoint-seconds", train.checkpoint_seconds, "The time between checkpoints within an epoch")
        ->check(amount())
        ->capture_default_str();
    app.add_flag("--resume", train.resume, "Go on from the checkpoint");
    add_picture_flags(*app.add_option_group("Pictures", "How pixels map to the model's values"), "--",
                      arguments.input_pictures);
}

void add_fit_flags(CLI::App& app, FitArguments& flags) {
    const auto complaint = [](const std::string& name) {
        return name.empty() ? "a column's name cannot be empty" : "";
    };
    app.add_option("TABLE", flags.table, "Rows with commas, semicolons or tabs")->required()->type_name("FILE");
    app.add_option("--y", flags.reading.y, "The outcome")->required()->check(complaint)->type_name("COLUMN");
    app.add_option("--x", flags.reading.x, "The predictors; by default, every other column")->type_name("COLUMN");
    app.add_option("--degree", flags.model.degree, "The highest power of each predictor")
        ->check(CLI::Range(1, 32).description(""))
        ->capture_default_str();
    app.add_flag_callback("--no-intercept", [&flags] { flags.model.intercept = false; }, "Fit no constant term");
    app.add_flag("--logistic", flags.model.logistic, "The outcome is yes or no; fit its log-odds");
    CLI::Option* predict = app.add_option("--predict", flags.predict, "A table of new rows")->type_name("FILE");
    app.add_option("-o,--output", flags.output, "Write their predictions as CSV")
        ->needs(predict)
        ->check(unless_file_name)
        ->type_name("FILE");
    app.add_option("--plot", flags.plot, "Draw the rows and the fit as SVG")->check(unless_svg_name)->type_name("FILE");
    add_choice<DecimalMark>(app, "--decimal", flags.reading.decimal_mark,
                            {{"point", DecimalMark::point}, {"comma", DecimalMark::comma}},
                            "The decimal mark, where the numbers leave it open");
    app.add_flag("--keep-totals", flags.reading.keep_totals, "Take rows that look like totals as data");
}

void add_commands(CLI::App& app, Arguments& arguments) {
    const auto add = [&](const std::string& name, auto command, const std::string& help) -> CLI::App& {
        CLI::App& added =
            *app.add_subcommand(name, help)->callback([&arguments, command] { arguments.command = command; });
        added.footer(examples_of(name));
        added.add_flag("--json", arguments.json, "Print the results as JSON");
        return added;
    };
    const auto add_on_model = [&](const std::string& name, auto command, const std::string& help) -> CLI::App& {
        CLI::App& added = add(name, command, help);
        added.add_option("MODEL", arguments.model, "An ONNX model")->required()->type_name("FILE");
        add_device_flags(added, arguments);
        return added;
    };

    add("devices", devices, "List what is usable here, and why a device or vendor library is not");

    add_run_flags(add_on_model("run", run, "Run a model on files, a folder of pictures or a video"), arguments);

    CLI::App& timer = add_on_model("bench", bench, "Time a model, by default on random inputs");
    add_timing_flags(timer, arguments);
    add_file_flags(timer, arguments);
    timer.get_option("--shape")->excludes("--input");

    CLI::App& inspector = add_on_model("inspect", inspect, "Show a model's inputs, outputs and plan");
    add_timing_flags(inspector, arguments);
    inspector.add_flag("--dot", arguments.dot, "Print the plan as a Graphviz graph")->excludes("--json");
    inspector.add_flag("--trace", arguments.trace, "Print the steps' times for Perfetto")->excludes("--json", "--dot");

    add_train_flags(add_on_model("train", train, "Train or fine-tune a model"), arguments);

    CLI::App& fitter = add("fit", fit, "Fit a line, a polynomial or a logistic model to a table");
    add_fit_flags(fitter, arguments.fit);
    add_device_flags(fitter, arguments);
    fitter.get_option("--device")->description("cpu, cuda[:N] or vulkan[:N]; here auto is the CPU");

    CLI::App& checker = add("check", check, "Run test cases in ONNX's layout");
    checker.add_option("DIR", arguments.folders, "A case, or a folder with cases below it")->required()->type_name("");
    add_device_flags(checker, arguments);
}

}  // namespace

std::optional<ExitStatus> parse(int argc, char** argv, Arguments& arguments) {
    CLI::App app("Runs and trains neural networks on a GPU or the CPU.", "ferrule");
    app.set_version_flag("--version", "ferrule " FERRULE_VERSION);
    app.require_subcommand(0, 1);
    add_commands(app, arguments);
    app.footer(first_examples());
    try {
        app.parse(argc, argv);
        // Required only now, so that a mistyped command is named in the complaint.
        if (arguments.command == nullptr) throw CLI::RequiredError("A command");
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? done : wrong_usage;
    }
}

std::optional<Shape> parse_shape(std::string_view text) {
    Shape shape;
    while (true) {
        std::int64_t extent = -1;
        text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), extent).ptr - text.data());
        if (extent < 0) return std::nullopt;
        shape.push_back(extent);
        if (text.empty()) return shape;
        if (!text.starts_with('x')) return std::nullopt;
        text.remove_prefix(1);
    }
}

}  // namespace ferrule::cli
