#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.hpp"

namespace ferrule::onnx {

/// The name of a value in the file.
using Name = std::string;
using Names = std::vector<Name>;

/// A finished GraphProto, and the names that it takes from the graphs around it.
struct WrittenGraph {
    std::string message;
    Names captures;
};

struct WrittenAttribute {
    std::string name;
    std::variant<std::int64_t, float, std::string, Shape, WrittenGraph> value;
};

using Attributes = std::vector<WrittenAttribute>;

struct TypedName {
    Name name;
    ir::Type type;
};

/// Gathers the nodes of one GraphProto. It writes nothing twice, and nothing that no output needs.
class GraphWriter {
public:
    /// The main graph. No name that it makes up is among `reserved`.
    explicit GraphWriter(std::set<Name> reserved);
    /// A graph in an attribute of a node of this one.
    GraphWriter nested() const;

    Name fresh_name(std::string_view stem);
    /// Declares an input, and takes from its shape the named extents that are new.
    void add_input(const TypedName& input);
    void add_initializer(const Name& name, const HostArray& array);

    Name node(std::string_view op_type, const Names& inputs, const Attributes& attributes = {});
    Names node(std::string_view op_type, const Names& inputs, const Attributes& attributes, std::size_t outputs);
    Name cast(const Name& x, DType dtype);

    Name constant(const HostArray& array);
    Name number(double value, DType dtype);
    /// An i64 of rank 0.
    Name extent(const Extent& extent);
    /// An i64 vector.
    Name list(const Extents& extents);
    Name list(const Axes& axes) { return list(Extents(axes.begin(), axes.end())); }
    /// Takes from a value's shape the named extents that are new.
    void learn_extents(const TypedName& value);
    /// Says which i64 of rank 0 holds a named extent.
    void bind(const std::string& extent, const Name& value) { extents_.emplace(extent, value); }

    /// `values[i]` becomes the output `outputs[i]`.
    WrittenGraph finish(const Names& values, const std::vector<TypedName>& outputs) &&;

private:
    struct Entry {
        Names inputs;
        Names outputs;
        /// Gives the field of the GraphProto, which for a weight is large, only if it is needed.
        std::function<void(std::string&)> append;
    };

    void add_node(std::string_view op_type, const Names& inputs, const Attributes& attributes, const Names& outputs);

    std::shared_ptr<std::set<Name>> taken_;
    std::vector<TypedName> inputs_;
    std::vector<Entry> entries_;
    std::map<std::string, Names> by_content_;
    std::map<std::string, Name> extents_;
};

}  // namespace ferrule::onnx
