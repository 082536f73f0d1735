#include "onnx/model_writer.hpp"

#include <protozero/pbf_writer.hpp>

#include "base/file.hpp"
#include "ferrule/onnx.hpp"
#include "onnx/tensor_proto.hpp"

namespace ferrule::test {

Message field(std::uint32_t number, std::int64_t integer) {
    Message message;
    protozero::pbf_writer(message).add_int64(number, integer);
    return message;
}

Message field(std::uint32_t number, const std::string& bytes) {
    Message message;
    protozero::pbf_writer(message).add_string(number, bytes);
    return message;
}

Message attribute(const std::string& name, std::int64_t integer) {
    return field(5, field(1, name) + field(3, integer) + field(20, 2));
}

Message attribute(const std::string& name, const Shape& integers) {
    Message message = field(1, name) + field(20, 7);
    for (const std::int64_t integer : integers) message += field(8, integer);
    return field(5, message);
}

Message graph_attribute(const std::string& name, const Message& graph) {
    return field(5, field(1, name) + field(6, graph) + field(20, 5));
}

Message node(const std::string& op_type, const Names& inputs, const Names& outputs, const Message& more) {
    Message message = field(4, op_type) + more;
    for (const std::string& name : inputs) message += field(1, name);
    for (const std::string& name : outputs) message += field(2, name);
    return field(1, message);
}

Message input(const std::string& name, const Names& extents) {
    Message shape;
    for (const std::string& extent : extents) {
        const bool is_number = extent.find_first_of("-0123456789") == 0;
        shape += field(1, is_number ? field(1, std::stoll(extent)) : field(2, extent));
    }
    return field(11, field(1, name) + field(2, field(1, field(1, 1) + field(2, shape))));
}

Message output(const std::string& name) {
    return field(12, field(1, name));
}

Message initializer(const std::string& name, const HostArray& array) {
    const std::vector<std::byte> bytes = onnx::encode_tensor_proto(array, name);
    return field(5, std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

Message integers(const std::string& name, const Shape& numbers) {
    return initializer(name, HostArray::copy_of(numbers, {std::ssize(numbers)}));
}

Message model(const Message& graph, std::int64_t opset) {
    return field(1, 9) + field(7, graph) + field(8, field(2, opset));
}

std::filesystem::path ModelFiles::write(const std::filesystem::path& name, const std::string& contents) const {
    std::filesystem::path path = folder.path() / name;
    std::filesystem::create_directories(path.parent_path());
    // Replacing a file would wait for the disk, which tests that write thousands cannot afford.
    std::filesystem::remove(path);
    replace_file(path, std::as_bytes(std::span(contents)));
    return path;
}

Graph ModelFiles::load(const Message& contents) const {
    return load_onnx(write("models/model.onnx", contents));
}

}  // namespace ferrule::test
