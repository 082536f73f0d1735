#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/host_array.hpp"
#include "ferrule/graph.hpp"
#include "support/temporary_folder.hpp"

// Writes ONNX files for tests. A message is its fields, one after another, so `+` joins them.

namespace ferrule::test {

using Message = std::string;
using Names = std::vector<std::string>;

Message field(std::uint32_t number, std::int64_t integer);
Message field(std::uint32_t number, const std::string& bytes);

/// Fields of a NodeProto.
Message attribute(const std::string& name, std::int64_t integer);
Message attribute(const std::string& name, const Shape& integers);
Message graph_attribute(const std::string& name, const Message& graph);

/// Fields of a GraphProto. An input is f32, and each of its extents is a number, a name, or empty.
Message node(const std::string& op_type, const Names& inputs, const Names& outputs, const Message& more = {});
Message input(const std::string& name, const Names& extents);
Message output(const std::string& name);
Message initializer(const std::string& name, const HostArray& array);
Message integers(const std::string& name, const Shape& numbers);

Message model(const Message& graph, std::int64_t opset = 18);

/// A fixture with a folder for models.
class ModelFiles : public testing::Test {
protected:
    std::filesystem::path write(const std::filesystem::path& name, const std::string& contents) const;
    Graph load(const Message& contents) const;

    TemporaryFolder folder;
};

}  // namespace ferrule::test
