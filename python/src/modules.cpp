#include "loan.hpp"

namespace ferrule::python {
namespace {

using nn::Module;
using nn::Parameter;

/// The Python class `Pass`. Python can keep it beyond the call that it was given to, and it then refers to nothing.
class ActivePass {
public:
    nn::Pass& get() const {
        const std::shared_ptr<nn::Pass> pass = pass_.lock();
        if (!pass) refuse("a pass can be used only inside the function that it was given to");
        return *pass;
    }

    static Values lend(nn::Pass& pass, const std::function<Values(ActivePass, Values)>& forward, const Values& inputs) {
        const std::shared_ptr<nn::Pass> scope(&pass, [](nn::Pass* /*pass*/) {});
        ActivePass active;
        active.pass_ = scope;
        return forward(active, inputs);
    }

private:
    std::weak_ptr<nn::Pass> pass_;
};

Module custom_module(const nb::dict& members, const nb::callable& forward) {
    std::vector<nn::Member> parts;
    for (const auto& [key, part] : members) {
        const auto name = nb::cast<std::string>(key);
        if (nb::isinstance<Parameter>(part)) {
            parts.push_back({name, nb::cast<Parameter>(part)});
        } else if (nb::isinstance<Module>(part)) {
            parts.push_back({name, nb::cast<Module>(part)});
        } else {
            refuse("the member '{}' is neither a parameter nor a module", name);
        }
    }
    const nb::object spread = nb::cpp_function([forward](const ActivePass& pass, const Values& inputs) {
        const nb::object result =
            forward(nb::cast(pass, nb::rv_policy::copy), *nb::tuple(nb::cast(inputs, nb::rv_policy::copy)));
        if (Values outputs; !nb::isinstance<Value>(result) && nb::try_cast(result, outputs)) return outputs;
        if (!nb::isinstance<Value>(result)) refuse("a module's function must return a value, or a sequence of them");
        return Values{nb::cast<Value>(result)};
    });
    // Unlike a Python object, this function can be called, copied and destroyed without the GIL.
    const auto function = nb::cast<std::function<Values(ActivePass, Values)>>(spread);
    return {parts, Module::ForwardMany([function](nn::Pass& pass, const Values& inputs) {
                return ActivePass::lend(pass, function, inputs);
            })};
}

void define_parameter(nb::module_& module) {
    nb::class_<Parameter>(module, "Parameter", "Floats that belong to a module, and that training changes.")
        .def(
            "__init__", [](Parameter* self, const Array& values) { new (self) Parameter(copy_of(values)); }, "values"_a,
            "With a copy of an array of f32 or f64.")
        .def_prop_ro(
            "values", [](const Parameter& self) { return PlacedTensor{self.values()}; },
            "The tensor itself, which `copy_from` changes.")
        .def_prop_rw(
            "frozen", [](const Parameter& self) { return self.is_frozen(); },
            [](const Parameter& self, bool frozen) { frozen ? self.freeze() : self.thaw(); },
            "Whether later trainers leave it as it is.");
}

void define_module(nb::module_& module) {
    nb::class_<ActivePass>(module, "Pass", "One application of a module in one graph.")
        .def(
            "__getitem__", [](const ActivePass& self, const Parameter& parameter) { return self.get()[parameter]; },
            "parameter"_a, "The parameter's value in the graph.")
        .def_prop_ro("is_training", [](const ActivePass& self) { return self.get().is_training(); })
        .def(
            "draw", [](const ActivePass& self) { return self.get().draw(); },
            "In training, a key for random numbers that no other draw has.");
    nb::class_<Module>(module, "Module",
                       "A layer or a whole model: parameters, and a function that adds its nodes to a graph.")
        .def(
            "__init__",
            [](Module* self, const nb::dict& members, const nb::callable& forward) {
                new (self) Module(custom_module(members, forward));
            },
            "members"_a, "forward"_a,
            nb::sig("def __init__(self, members: dict[str, Parameter | Module], forward: collections.abc.Callable[..., "
                    "ferrule._native.Value | collections.abc.Sequence[ferrule._native.Value]]) -> None"),
            "`forward` takes a `Pass` and the inputs. `members` are all parameters and modules that it uses.")
        .def("__call__", [](const Module& self, const ActivePass& pass, const Value& x) { return self(pass.get(), x); })
        .def("__call__",
             [](const Module& self, const ActivePass& pass, const Values& inputs) { return self(pass.get(), inputs); })
        .def(
            "parameters",
            [](const Module& self) {
                nb::typed<nb::dict, std::string, Parameter> all;
                for (const auto& [name, parameter] : self.parameters()) all[nb::cast(name)] = Parameter(parameter);
                return all;
            },
            "Its own and its members', with names such as 'body.0.weight'.")
        .def("initialize", &Module::initialize, "seed"_a, WithoutGil(), "Draws all parameters anew.")
        .def("freeze", &Module::freeze, "prefix"_a = "",
             "Keeps the parameters whose names start with `prefix` from later trainers, and gives their number.")
        .def("thaw", &Module::thaw, "prefix"_a = "", "Undoes `freeze`.")
        .def("graph", &Module::graph, "inputs"_a, "output_names"_a = nb::tuple(), WithoutGil(),
             "The module for inference, with its present values as parameters, for `compile` or `save_onnx`.");
}

void define_onnx_model(nb::module_& module) {
    using nn::OnnxModel;
    nb::class_<OnnxModel>(module, "OnnxModel", "An ONNX model to train, whose float initialisers are its parameters.")
        .def(
            "__init__", [](OnnxModel* self, const nb::bytes& model) { new (self) OnnxModel(bytes_of(model)); },
            "model"_a)
        .def(nb::init<const std::filesystem::path&>(), "model"_a, WithoutGil())
        .def_prop_ro("inputs", &OnnxModel::inputs, nb::rv_policy::copy)
        .def_prop_ro("outputs", &OnnxModel::outputs)
        .def("module", &OnnxModel::module, "values"_a = nb::tuple(),
             "The model as far as the values with these names, by default its outputs.")
        .def("before_final", &OnnxModel::before_final, "op_type"_a,
             "The name of the operand of a last node of that type, such as the logits of a 'Softmax'.")
        .def("features", &OnnxModel::features, "The name of the value that the last layer with weights reads.");
}

template <class Layer>
void define_conv_layer(nb::module_& module, const char* name, const char* summary) {
    nb::class_<Layer, Module>(module, name, summary)
        .def(
            "__init__",
            [](Layer* self, std::int64_t inputs, std::int64_t outputs, const Shape& window, const PerAxis& strides,
               const PerAxis& dilations, const Padding& padding, const PerAxis& extra, std::int64_t groups, bool bias) {
                new (self) Layer(inputs, outputs, window,
                                 {strides.numbers, dilations.numbers, padding, extra.numbers, groups, bias});
            },
            "inputs"_a, "outputs"_a, "window"_a, nb::kw_only(), "strides"_a = 1, "dilations"_a = 1, "padding"_a = 0,
            "output_padding"_a = 0, "groups"_a = 1, "bias"_a = true);
}

template <class Layer>
void define_pool_layer(nb::module_& module, const char* name) {
    nb::class_<Layer, Module>(module, name, "Pools the last len(window) axes. By default the strides are the window.")
        .def(
            "__init__",
            [](Layer* self, const Shape& window, const std::optional<PerAxis>& strides, const Padding& padding) {
                new (self)
                    Layer({.window = window, .strides = strides ? strides->numbers : Shape(), .padding = padding});
            },
            "window"_a, nb::kw_only(), "strides"_a = nb::none(), "padding"_a = 0);
}

void define_sequential(nb::module_& module) {
    nb::class_<nn::Sequential, Module>(module, "Sequential", "One module, or function of one value, after another.")
        .def(
            "__init__",
            [](nn::Sequential* self, const nb::args& layers) {
                std::vector<Module> modules;
                for (const nb::handle layer : layers) {
                    if (!nb::isinstance<nb::callable>(layer))
                        refuse("layer {} is neither a module nor a function", modules.size());
                    modules.push_back(nb::isinstance<Module>(layer)
                                          ? nb::cast<Module>(layer)
                                          : Module(nb::cast<std::function<Value(Value)>>(layer)));
                }
                new (self) nn::Sequential(modules);
            },
            nb::sig("def __init__(self, *layers: Module | collections.abc.Callable[[ferrule._native.Value], "
                    "ferrule._native.Value]) -> None"));
}

void define_layers(nb::module_& module) {
    using Count = std::int64_t;
    define_conv_layer<nn::Conv>(module, "Conv", "A convolution, with one extent of the window for each spatial axis.");
    define_conv_layer<nn::ConvTranspose>(module, "ConvTranspose", "A transposed convolution.");
    define_pool_layer<nn::MaxPool>(module, "MaxPool");
    define_pool_layer<nn::AveragePool>(module, "AveragePool");
    nb::class_<nn::Linear, Module>(module, "Linear", "A fully connected layer.")
        .def(
            "__init__",
            [](nn::Linear* self, Count inputs, Count outputs, bool bias) {
                new (self) nn::Linear(inputs, outputs, {bias});
            },
            "inputs"_a, "outputs"_a, nb::kw_only(), "bias"_a = true);
    nb::class_<nn::BatchNorm, Module>(module, "BatchNorm",
                                      "By the batch's statistics in training, else by their averages.")
        .def(
            "__init__",
            [](nn::BatchNorm* self, Count channels, double epsilon, double momentum) {
                new (self) nn::BatchNorm(channels, {epsilon, momentum});
            },
            "channels"_a, nb::kw_only(), "epsilon"_a = 1e-5, "momentum"_a = 0.1);
    nb::class_<nn::LayerNorm, Module>(module, "LayerNorm", "Over the last axes, whose extents are `shape`.")
        .def(
            "__init__",
            [](nn::LayerNorm* self, const Shape& shape, double epsilon) { new (self) nn::LayerNorm(shape, {epsilon}); },
            "shape"_a, nb::kw_only(), "epsilon"_a = 1e-5);
    nb::class_<nn::GroupNorm, Module>(module, "GroupNorm")
        .def(
            "__init__",
            [](nn::GroupNorm* self, Count groups, Count channels, double epsilon) {
                new (self) nn::GroupNorm(groups, channels, {epsilon});
            },
            "groups"_a, "channels"_a, nb::kw_only(), "epsilon"_a = 1e-5);
    nb::class_<nn::GlobalAveragePool, Module>(module, "GlobalAveragePool", "Gives [batch, channels].")
        .def(nb::init<>());
    nb::class_<nn::Flatten, Module>(module, "Flatten", "Merges all axes but the first.").def(nb::init<>());
    nb::class_<nn::PixelShuffle, Module>(module, "PixelShuffle").def(nb::init<Count>(), "factor"_a);
    nb::class_<nn::PRelu, Module>(module, "PRelu").def(nb::init<Count>(), "channels"_a);
    nb::class_<nn::Dropout, Module>(module, "Dropout").def(nb::init<double>(), "probability"_a);
    nb::class_<nn::Embedding, Module>(module, "Embedding").def(nb::init<Count, Count>(), "count"_a, "width"_a);
    nb::class_<nn::Lstm, Module>(module, "Lstm", "From [batch, steps, inputs] to [batch, steps, hidden].")
        .def(
            "__init__",
            [](nn::Lstm* self, Count inputs, Count hidden, bool reverse) {
                new (self) nn::Lstm(inputs, hidden, {reverse});
            },
            "inputs"_a, "hidden"_a, nb::kw_only(), "reverse"_a = false);
}

}  // namespace

void define_modules(nb::module_& module) {
    define_parameter(module);
    define_module(module);
    define_onnx_model(module);
    define_sequential(module);
    define_layers(module);
}

}  // namespace ferrule::python
