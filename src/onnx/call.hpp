#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/host_array.hpp"
#include "ferrule/graph.hpp"
#include "onnx/host_values.hpp"
#include "onnx/item.hpp"
#include "onnx/model.hpp"

namespace ferrule::onnx {

class Scope;

/// One node, as the row that imports it sees it. It notes what the row reads, and refuses a node with an input or
/// attribute that was never read, so that an option the row does not know cannot give a wrong answer.
class Call {
public:
    Call(Scope& scope, const NodeProto& node);

    std::int64_t opset() const;
    Graph graph() const;
    HostValues& host() const;

    /// An input that must be there.
    Value operator[](std::size_t index);
    std::optional<Value> optional(std::size_t index);
    bool has(std::size_t index) { return !std::holds_alternative<std::monostate>(item(index)); }
    /// An input that need not be a tensor.
    Item item(std::size_t index);
    std::size_t input_count() const { return node_->inputs.size(); }
    /// The inputs from `first` on, of which there is at least one.
    std::vector<Value> inputs(std::size_t first = 0);

    /// From now on, an input is this value.
    void replace_input(std::size_t index, Value value) { replaced_inputs_.insert_or_assign(index, std::move(value)); }

    /// The elements of an input, if they do not depend on the data or on named extents.
    std::optional<HostArray> known(std::size_t index);
    /// The elements of an input that must be known. These throw `Undecided` otherwise, and the node is imported
    /// again once they are.
    HostArray array(std::size_t index);
    Literal scalar(std::size_t index);
    Shape numbers(std::size_t index);
    /// The same for any value of the graph.
    HostArray elements(const Value& value, std::string_view role);
    /// Integers that may depend on named extents. Those that depend on the data get names of their own.
    Extents extents(std::size_t index);
    Extent extent(std::size_t index);
    /// The shape of a value as a tensor, which `extents` can work out later.
    Value shape_of(const Value& x);

    bool has(std::string_view name) const { return attributes_.contains(name); }
    /// Attributes. One without a default must be there.
    std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {});
    bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
    int axis(std::string_view name, std::optional<int> otherwise = {});
    double real(std::string_view name, std::optional<double> otherwise = {});
    std::string_view text(std::string_view name, std::optional<std::string_view> otherwise = {});
    Shape integers(std::string_view name, std::optional<Shape> otherwise = {});
    /// These two give an empty list for an absent attribute.
    std::vector<float> reals(std::string_view name);
    std::vector<std::string_view> texts(std::string_view name);
    HostArray tensor(std::string_view name);
    DType dtype(std::string_view name, std::optional<DType> otherwise = {});
    /// What a text attribute names. The first option is the default.
    template <class T>
    T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
        const std::string_view chosen = text(name, options.begin()->first);
        for (const auto& [option, value] : options) {
            if (option == chosen) return value;
        }
        fail<Unsupported>("{} '{}' is not supported", name, chosen);
    }
    /// Adds the graph in an attribute, with `arguments` as its inputs, and gives its outputs.
    Items run(std::string_view name, const Items& arguments);
    /// Accepts an attribute that cannot change the result.
    void ignore(std::string_view name) { unread_attributes_.erase(name); }

    /// A list that was an attribute before `version` and is an input from then on. Nothing if it is left out.
    std::optional<Extents> list(std::string_view name, std::size_t index, std::int64_t version);
    std::optional<Axes> axes(std::string_view name, std::size_t index, std::int64_t version);

    std::size_t output_count() const { return node_->outputs.size(); }
    /// Sets the next output.
    void give(Item item) { results_.push_back(std::move(item)); }
    /// The outputs. Throws Unsupported if an input or attribute was never read.
    Items finish();

private:
    const Attribute* find(std::string_view name, Attribute::Kind kind, bool required);
    [[noreturn]] void wait_for(std::size_t index);

    Scope* scope_;
    const NodeProto* node_;
    std::map<std::string_view, const Attribute*> attributes_;
    std::set<std::string_view> unread_attributes_;
    std::set<std::size_t> read_inputs_;
    std::map<std::size_t, Value> replaced_inputs_;
    Items results_;
};

/// Throws InvalidArgument for a number that no axis has.
int to_axis(std::int64_t number);
Axes to_axes(const Shape& numbers);

}  // namespace ferrule::onnx
