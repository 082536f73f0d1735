#include "loan.hpp"

namespace ferrule::python {
namespace {

using ShapesByName = std::map<std::string, Shape>;
using ArraysByName = std::map<std::string, Array>;
using Arrays = std::variant<std::vector<Array>, ArraysByName>;

/// The arrays by position, and then those by name, in the order of the ports.
std::vector<Array> in_order(const std::vector<Port>& ports, std::vector<Array> arrays, const ArraysByName& named) {
    for (const auto& entry : named) {
        const auto port = std::ranges::find(ports, entry.first, &Port::name);
        if (port == ports.end()) refuse("the program has no input or output '{}' there", entry.first);
        if (port - ports.begin() < std::ssize(arrays)) refuse("'{}' is given twice", entry.first);
    }
    while (arrays.size() < ports.size()) {
        const auto found = named.find(ports[arrays.size()].name);
        if (found == named.end()) refuse("no array is given for '{}'", ports[arrays.size()].name);
        arrays.push_back(found->second);
    }
    return arrays;
}

std::vector<Array> in_order(const std::vector<Port>& ports, const Arrays& arrays) {
    if (const auto* const named = std::get_if<ArraysByName>(&arrays)) return in_order(ports, {}, *named);
    return std::get<std::vector<Array>>(arrays);
}

std::vector<PlacedTensor> call_program(const Program& program, const nb::args& arguments, const nb::kwargs& named) {
    auto arrays = nb::cast<std::vector<Array>>(arguments);
    std::optional<State> state;
    if (!arrays.empty() && nb::isinstance<State>(arrays[0].object)) {
        state = nb::cast<State>(arrays[0].object);
        arrays.erase(arrays.begin());
    }
    Loan loan(program.device());
    const auto inputs = loan.read(in_order(program.inputs(), std::move(arrays), nb::cast<ArraysByName>(named)));
    std::vector<PlacedTensor> results;
    for (Tensor& result : loan.finish([&] { return state ? program(*state, inputs) : program(inputs); })) {
        results.push_back({std::move(result), program.device()});
    }
    return results;
}

Event run_program(const Program& program, const Arrays& inputs, const Arrays& outputs,
                  const std::optional<State>& state) {
    Loan loan(program.device());
    const std::vector<Tensor> sources = loan.read(in_order(program.inputs(), inputs));
    std::vector<Tensor> targets;
    for (const Array& array : in_order(program.outputs(), outputs)) targets.push_back(loan.write(array));
    return loan.finish([&] { return state ? program.run(*state, sources, targets) : program.run(sources, targets); });
}

void define_state(nb::class_<State>& state) {
    state.def(nb::init<const Program&>(), "program"_a, WithoutGil(), "With the graph's initial contents.")
        .def("names", &State::names, WithoutGil())
        .def(
            "__getitem__",
            [](const State& self, const std::string& name) { return PlacedTensor{self.get(name), self.device()}; },
            "name"_a, WithoutGil(), "A copy, made on the device.")
        .def(
            "__setitem__",
            [](const State& self, const std::string& name, const Array& array) {
                Loan loan(self.device());
                const Tensor contents = loan.read(array);
                loan.finish([&] { self.set(name, contents); });
            },
            "name"_a, "array"_a, "Replaces a value for the calls that follow. It never compiles.")
        .def("reset", &State::reset, WithoutGil(), "Gives every value its initial contents again.")
        .def("clone", &State::clone, WithoutGil())
        .def(
            "save", [](const State& self, const std::filesystem::path& path) { save_state(path, self); }, "path"_a,
            WithoutGil(), "Writes all values as a safetensors file.")
        .def(
            "load", [](const State& self, const std::filesystem::path& path) { load_state(path, self); }, "path"_a,
            WithoutGil(), "Sets all values from such a file or, if one does not fit, none.");
}

}  // namespace

void define_programs(nb::module_& module) {
    nb::class_<Plan>(module, "Plan", "A program compiled for one set of input shapes.")
        .def_prop_ro("output_shapes", &Plan::output_shapes)
        .def_prop_ro("kernel_count", &Plan::kernel_count)
        .def_prop_ro("temporary_bytes", &Plan::temporary_bytes)
        .def_prop_ro("persistent_bytes", &Plan::persistent_bytes);
    nb::class_<State> state(module, "State", "The present values of a graph's state and parameters, on a device.");
    nb::class_<Program>(module, "Program", "A graph bound to a device. Any number of threads may call it at once.")
        .def_prop_ro("inputs", &Program::inputs, nb::rv_policy::copy)
        .def_prop_ro("outputs", &Program::outputs, nb::rv_policy::copy)
        .def_prop_ro("states", &Program::states, nb::rv_policy::copy)
        .def_prop_ro("device", &Program::device)
        .def("__call__", call_program,
             nb::sig("def __call__(self, /, *inputs: State | numpy.typing.ArrayLike, **named: numpy.typing.ArrayLike) "
                     "-> list[Tensor]"),
             "Runs on inputs by position or name, after a `State` if the graph has any, and gives new tensors.\n\n"
             "It compiles if no cached plan serves the shapes. The arrays may be changed as soon as it returns.")
        .def("run", run_program, "inputs"_a, "outputs"_a, nb::kw_only(), "state"_a = nb::none(),
             "Like a call, but writes into existing tensors or arrays, which must be contiguous.")
        .def(
            "plan", [](const Program& self, const ShapesByName& shapes) { return self.plan(shapes); },
            "shapes"_a = nb::dict(), WithoutGil(), "Compiles now for inputs of these shapes, by name.")
        .def("reserve", &Program::reserve, "maxima"_a, WithoutGil(),
             "Compiles now, so that no call with inputs of up to these shapes has to.");
    define_state(state);
    module.def(
        "compile",
        [](const Graph& graph, const Device& device, Precision precision, bool reproducible,
           const std::vector<std::string>& preferred, const std::vector<std::string>& disabled,
           const std::map<std::string, std::int64_t>& multiples, std::uint64_t budget,
           const std::vector<std::string>& f32_nodes) {
            return compile(graph, device,
                           {.precision = precision,
                            .reproducible = reproducible,
                            .preferred_providers = preferred,
                            .disabled_providers = disabled,
                            .pad_to_multiple = multiples,
                            .memory_budget = budget,
                            .f32_nodes = f32_nodes});
        },
        "graph"_a, "device"_a, nb::kw_only(), "precision"_a = "graph", "reproducible"_a = false,
        "preferred_providers"_a = nb::tuple(), "disabled_providers"_a = nb::tuple(), "pad_to_multiple"_a = nb::dict(),
        "memory_budget"_a = 0, "f32_nodes"_a = nb::tuple(), WithoutGil(),
        "Makes a program from the graph as it is now.\n\n"
        "`precision` is the least that products may have, and never changes the types of inputs and outputs.\n"
        "`f32_nodes` names nodes that it does not narrow.\n"
        "`reproducible` chooses kernels without timing them. `memory_budget` caps temporary bytes, unless it is 0.");
}

}  // namespace ferrule::python
