#include "loan.hpp"

namespace ferrule::python {
namespace {

using Binary = Value (*)(const Operand&, const Operand&);

void define_extent(nb::module_& module) {
    nb::class_<OpenExtent> extent(module, "Extent",
                                  "An extent that is known only at the call: a name, or arithmetic on names.");
    extent.def(
              "__init__", [](OpenExtent* self, const std::string& name) { new (self) OpenExtent{name}; }, "name"_a)
        .def(
            "__eq__",
            [](const OpenExtent& self, nb::handle other) {
                Extent value;
                return nb::try_cast(other, value) && self.value == value;
            },
            "other"_a.none(), "True for the same expression.")
        .def("__hash__", [](const OpenExtent& self) { return nb::hash(nb::cast(to_string(self.value))); })
        .def("__repr__", [](const OpenExtent& self) { return to_string(self.value); });
    using Arithmetic = Extent (*)(const Extent&, const Extent&);
    for (const auto& [name, apply] : std::initializer_list<std::pair<const char*, Arithmetic>>{
             {"add", [](const Extent& a, const Extent& b) { return a + b; }},
             {"sub", [](const Extent& a, const Extent& b) { return a - b; }},
             {"mul", [](const Extent& a, const Extent& b) { return a * b; }},
             {"floordiv", [](const Extent& a, const Extent& b) { return a / b; }}}) {
        for (const bool is_reflected : {false, true}) {
            extent.def(
                fmt::format("__{}{}__", is_reflected ? "r" : "", name).c_str(),
                [is_reflected, function = apply](const OpenExtent& self, const Extent& other) {
                    return is_reflected ? function(other, self.value) : function(self.value, other);
                },
                nb::is_operator());
        }
    }
}

Value index_axis(const Value& x, int axis, nb::handle key) {
    if (nb::isinstance<nb::slice>(key)) {
        const auto bound = [&](const char* name) { return nb::cast<std::optional<Extent>>(key.attr(name)); };
        return slice(x, axis, {bound("start"), bound("stop"), bound("step").value_or(1).evaluate({})});
    }
    if (nb::isinstance<Value>(key)) return take(x, nb::cast<Value>(key), axis);
    Extent index;
    if (nb::isinstance<nb::bool_>(key) || !nb::try_cast(key, index)) {
        throw nb::type_error("an index is an integer, a slice, a value of integers, None or ...");
    }
    if (index.number().value_or(0) < 0) index = index + x.extent(axis);
    if (index.number().value_or(0) < 0 || (x.extent(axis) - index).number().value_or(1) <= 0) {
        throw nb::index_error(
            fmt::format("an index is outside an axis of extent {}", to_string(x.extent(axis))).c_str());
    }
    return squeeze(slice(x, axis, {index, index + 1}), {axis});
}

/// NumPy's basic indexing, in which one index may also be a value.
Value subscript(Value x, nb::handle key) {
    const nb::tuple keys = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::tuple(nb::make_tuple(key));
    int unnamed = x.rank();
    int ellipses = 0;
    int values = 0;
    for (const nb::handle part : keys) {
        ellipses += part.is(nb::ellipsis()) ? 1 : 0;
        values += nb::isinstance<Value>(part) ? 1 : 0;
        unnamed -= part.is_none() || part.is(nb::ellipsis()) ? 0 : 1;
    }
    if (unnamed < 0) throw nb::index_error("there are more indices than axes");
    if (ellipses > 1 || values > 1) throw nb::index_error("only one index may be ..., and only one a value");
    int axis = 0;
    for (const nb::handle part : keys) {
        if (part.is(nb::ellipsis())) {
            axis += unnamed;
        } else if (part.is_none()) {
            x = expand_dims(x, {axis++});
        } else {
            const int rank = x.rank();
            x = index_axis(x, axis, part);
            axis += 1 + x.rank() - rank;
        }
    }
    return x;
}

void define_value_operators(nb::class_<Value>& value) {
    const auto define = [&](const std::string& name, Binary apply, bool is_reflected) {
        value.def(
            name.c_str(),
            [=](const Value& self, const Operand& other) {
                return is_reflected ? apply(other, self) : apply(self, other);
            },
            nb::is_operator());
    };
    using Table = std::initializer_list<std::pair<const char*, Binary>>;
    for (const auto& [name, apply] : Table{{"add", ferrule::operator+}, {"sub", ferrule::operator-},
                                           {"mul", ferrule::operator*}, {"truediv", ferrule::operator/}, {"mod", mod},
                                           {"pow", pow}, {"and", ferrule::operator&}, {"or", ferrule::operator|},
                                           {"xor", ferrule::operator^}, {"lshift", shift_left}, {"rshift", shift_right}}) {
        define(fmt::format("__{}__", name), apply, false);
        define(fmt::format("__r{}__", name), apply, true);
    }
    for (const auto& [name, apply] : Table{{"eq", ferrule::operator==}, {"ne", ferrule::operator!=}, {"lt", ferrule::operator<},
                                           {"le", ferrule::operator<=}, {"gt", ferrule::operator> }, {"ge", ferrule::operator>=}}) {
        define(fmt::format("__{}__", name), apply, false);
    }
    value.def("__neg__", [](const Value& self) { return -self; })
        .def("__invert__", [](const Value& self) { return ~self; })
        .def("__abs__", [](const Value& self) { return abs(self); })
        .def(
            "__matmul__", [](const Value& a, const Value& b) { return matmul(a, b); }, nb::is_operator())
        .def("__getitem__", subscript, "key"_a.none())
        .def(
            "__bool__",
            [](const Value&) -> bool { throw nb::type_error("a value has no elements yet; use `where` or `if_else`"); })
        .def("__iter__",
             [](const Value&) { throw nb::type_error("a value cannot be iterated; use `split` or `loop`"); });
    // Makes NumPy's scalars leave an operator to the value.
    value.attr("__array_ufunc__") = nb::none();
}

void define_graph(nb::class_<Graph>& graph) {
    graph.def(nb::init<>())
        .def("input", &Graph::input, "name"_a, "dtype"_a, "shape"_a,
             "Adds an input. Each extent is a number or a name.")
        .def(
            "constant",
            [](Graph& self, const Array& array) {
                Loan loan;
                const Tensor contents = loan.read(array);
                return self.constant(contents);
            },
            "array"_a, "Adds a copy of an array, in its own element type.")
        .def("output", &Graph::output, "name"_a, "value"_a)
        .def(
            "state",
            [](Graph& self, const std::string& name, const Array& initial) {
                return self.state(name, copy_of(initial));
            },
            "name"_a, "initial"_a, "Adds a value that a `State` keeps on the device from call to call.")
        .def("update", &Graph::update, "state"_a, "next"_a, "Makes `next` the value that `state` has in the next call.")
        .def(
            "parameter",
            [](Graph& self, const std::string& name, const Array& initial) {
                return self.parameter(name, copy_of(initial));
            },
            "name"_a, "initial"_a, "Adds state that no call updates, and that changes without a compile.")
        .def(
            "carry",
            [](Graph& self, const std::string& input, const std::string& output, const std::optional<Array>& initial) {
                initial ? self.carry(input, output, copy_of(*initial)) : self.carry(input, output);
            },
            "input"_a, "output"_a, "initial"_a = nb::none(),
            "Turns an input and an output into state, by default zeros.")
        .def_prop_ro("inputs", &Graph::inputs)
        .def_prop_ro("outputs", &Graph::outputs)
        .def_prop_ro("states", &Graph::states)
        .def("__str__", [](const Graph& self) { return to_string(self); });
}

void define_onnx(nb::module_& module) {
    module.def(
        "load_onnx",
        [](const nb::bytes& model) {
            const auto contents = bytes_of(model);
            return without_gil([&] { return load_onnx(contents); });
        },
        "model"_a, "Reads an ONNX model from the contents of a file.");
    module.def(
        "load_onnx", [](const std::filesystem::path& path) { return load_onnx(path); }, "model"_a, WithoutGil(),
        "Reads an ONNX file, which must not change while the graph, or a program made from it, lives.");
    module.def("save_onnx", save_onnx, "path"_a, "graph"_a, "metadata"_a = nb::dict(), WithoutGil(),
               "Writes a graph as an ONNX model. Parameters become initialisers.");
}

}  // namespace

void define_graphs(nb::module_& module) {
    define_extent(module);
    nb::class_<Port>(module, "Port", "The name, element type and shape of an input or output.")
        .def(nb::init<std::string, DType, Extents>(), "name"_a, "dtype"_a, "shape"_a)
        .def_ro("name", &Port::name)
        .def_ro("dtype", &Port::dtype)
        .def_prop_ro("shape", [](const Port& self) { return as_tuple(self.shape); })
        .def("__repr__", [](const Port& self) {
            return fmt::format("<ferrule.Port '{}' {} {}>", self.name, to_string(self.dtype), to_string(self.shape));
        });
    nb::class_<Graph> graph(module, "Graph", "A computation under construction. One thread at a time may use it.");
    nb::class_<Value> value(
        module, "Value",
        "A tensor that a graph will compute. It broadcasts and is indexed as in NumPy, but element\n"
        "types never convert by themselves, so `/` on integers rounds toward zero.");
    value.def_prop_ro("dtype", &Value::dtype)
        .def_prop_ro("shape", [](const Value& self) { return as_tuple(self.shape()); })
        .def_prop_ro("rank", &Value::rank)
        .def_prop_ro("graph", &Value::graph)
        .def("__repr__", [](const Value& self) {
            return fmt::format("<ferrule.Value {} {}>", to_string(self.dtype()), to_string(self.shape()));
        });
    define_value_operators(value);
    define_graph(graph);
    define_onnx(module);
}

}  // namespace ferrule::python
