#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ferrule/graph.hpp"
#include "ferrule/nn/gradient_pair.hpp"
#include "ferrule/ops/random.hpp"

namespace ferrule::nn {

class Pass;
struct Member;

struct NamedParameter {
    std::string name;
    Parameter parameter;
};

/// A layer or a whole model: parameters, and a function that adds its nodes to a graph. It is a shared handle.
///
///     Module residual(Module body) {
///         return {{{"body", body}}, [=](Pass& pass, const Value& x) { return x + body(pass, x); }};
///     }
class FERRULE_API Module {
public:
    using Forward = std::function<Value(Pass& pass, const Value& x)>;
    using ForwardMany = std::function<std::vector<Value>(Pass& pass, const std::vector<Value>& inputs)>;

    /// `members` are all parameters and modules that `forward` uses. Throws InvalidArgument if two parameters get one
    /// name.
    Module(const std::vector<Member>& members, Forward forward);
    /// The same with any number of inputs and outputs.
    Module(const std::vector<Member>& members, ForwardMany forward);
    /// A function of one value, such as `relu`, as a module without parameters.
    template <class Function>
        requires std::is_invocable_r_v<Value, Function, const Value&>
    Module(Function function) : Module(std::function<Value(const Value&)>(std::move(function)), Plain{}) {}

    /// Adds the module's nodes to the graph of a pass.
    Value operator()(Pass& pass, const Value& x) const;
    std::vector<Value> operator()(Pass& pass, const std::vector<Value>& inputs) const;

    /// Its own and its members', each once, with names such as "body.0.weight".
    const std::vector<NamedParameter>& parameters() const;
    /// Throws InvalidArgument if there is no such name.
    Parameter parameter(std::string_view name) const;

    /// Draws all parameters anew, each from the seed and its name.
    void initialize(std::uint64_t seed) const;
    /// These freeze or thaw the parameters whose names start with `prefix`, and give their number. A batch norm whose
    /// statistics are frozen uses them in training too.
    /// @{
    std::size_t freeze(std::string_view prefix = {}) const;
    std::size_t thaw(std::string_view prefix = {}) const;
    /// @}
    /// Changes the type of all parameters to f32 or f64.
    void convert(DType dtype) const;

    /// The module in inference mode, with its parameters' present values, ready for `compile` or `save_onnx`. They are
    /// named parameters of the graph. Outputs without a name are "output", "output1", ... May block.
    Graph graph(const std::vector<Port>& inputs, const std::vector<std::string>& output_names = {}) const;

private:
    struct Plain {};
    Module(std::function<Value(const Value&)> function, Plain tag);

    struct Definition;
    std::shared_ptr<const Definition> definition_;
};

/// A part of a module. Its name and a dot come before the names of its parameters, unless it is empty.
struct Member {
    std::string name;
    std::variant<Parameter, Module> part;
};

enum class Mode : std::uint8_t { inference, training };

/// One application of a module in one graph, whose state its parameters become, under their names.
class FERRULE_API Pass {
public:
    /// May block. In training, the seed and the number of draws are state too: "training/seed" and "training/draws".
    /// Passes that differ in `stream`, as the ranks of a group do, draw different numbers from the same state.
    Pass(const Module& module, Graph graph, Mode mode, std::uint64_t seed = 0, int stream = 0);

    bool is_training() const { return mode_ == Mode::training; }
    /// The parameter's value in the graph. Throws InvalidArgument if it is no member of the module.
    Value operator[](const Parameter& parameter) const;
    /// Gives a parameter that is not frozen a new value, for the rest of this pass and for the next call. Training
    /// only.
    void update(const Parameter& parameter, const Value& next);
    /// A key for random numbers that no other draw of this or any other call has. Training only.
    RandomKey draw();
    /// How many there were so far.
    std::int64_t draws() const { return draws_; }
    /// Makes the updates and draws last beyond one call. It is the last use of the pass.
    void finish();

private:
    struct Slot {
        Parameter parameter;
        Value state;
        std::optional<Value> next{};
    };

    std::size_t position(const Parameter& parameter) const;

    Graph graph_;
    Mode mode_;
    std::uint64_t seed_;
    int stream_;
    std::vector<Slot> slots_;
    std::optional<RandomKey> first_key_;
    std::int64_t draws_ = 0;
};

}  // namespace ferrule::nn
