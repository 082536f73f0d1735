#pragma once

#include <array>
#include <memory>
#include <vector>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "ferrule/ferrule.h"
#include "ferrule/onnx.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/tensor.hpp"
#include "support/temporary_folder.hpp"

#define ASSERT_OK(call) ASSERT_EQ(call, FERRULE_OK) << ferrule_last_error()
#define EXPECT_FAILS(call, status, words) \
    EXPECT_EQ(call, status);              \
    EXPECT_THAT(ferrule_last_error(), testing::HasSubstr(words))

namespace ferrule::test::c {

/// Destroys a handle at the end of a test. `&owner` is where a call puts it.
template <class Handle, void (*Destroy)(Handle*)>
class Owner {
public:
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { Destroy(handle_); }

    Handle** operator&() { return &handle_; }
    operator Handle*() const { return handle_; }
    void reset() { Destroy(std::exchange(handle_, nullptr)); }

private:
    Handle* handle_ = nullptr;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name cannot have them.
#define FERRULE_OWNER(Name, kind) using Name = Owner<ferrule_##kind, ferrule_##kind##_destroy>
FERRULE_OWNER(Access, access);
FERRULE_OWNER(Bindings, bindings);
FERRULE_OWNER(Cancellation, cancellation);
FERRULE_OWNER(Compilation, compilation);
FERRULE_OWNER(Device, device);
FERRULE_OWNER(Graph, graph);
FERRULE_OWNER(Plan, plan);
FERRULE_OWNER(Program, program);
FERRULE_OWNER(State, state);
FERRULE_OWNER(Tensor, tensor);
FERRULE_OWNER(Trainable, trainable);
FERRULE_OWNER(Trainer, trainer);

template <class Sized>
Sized sized() {
    Sized structure{};
    structure.size = sizeof structure;
    return structure;
}

inline ferrule_device_options uncached() {
    auto options = sized<ferrule_device_options>();
    options.cache_folder = "";
    return options;
}

inline std::vector<std::byte> as_onnx(const ferrule::Graph& graph) {
    const TemporaryFolder folder;
    save_onnx(folder.path() / "model.onnx", graph);
    const MappedFile file(folder.path() / "model.onnx");
    return {file.bytes().begin(), file.bytes().end()};
}

/// Loads from memory that is gone before the graph is used.
inline void load(const ferrule::Graph& model, Graph& graph) {
    std::vector<std::byte> contents = as_onnx(model);
    ASSERT_OK(ferrule_load_onnx_from_memory(contents.data(), contents.size(), &graph));
    std::ranges::fill(contents, std::byte{0xFF});
}

/// y = x * [2, 3], for x of [n, 2].
inline ferrule::Graph scaling() {
    ferrule::Graph graph;
    const Value x = graph.input("x", f32, {"n", 2});
    graph.output("y", x * graph.constant(ferrule::Tensor::from(std::vector<float>{2, 3})));
    return graph;
}

/// next = total + x, for two elements.
inline ferrule::Graph adding() {
    ferrule::Graph graph;
    const Value x = graph.input("x", f32, {2});
    const Value next = graph.input("total", f32, {2}) + x;
    graph.output("y", -next);
    graph.output("next", next);
    return graph;
}

inline void make(const std::vector<float>& elements, const Shape& shape, Tensor& tensor) {
    ASSERT_OK(
        ferrule_tensor_create(FERRULE_F32, shape.data(), shape.size(), elements.data(), 4 * elements.size(), &tensor));
}

inline std::vector<float> floats(const ferrule_tensor* tensor) {
    std::vector<float> elements(ferrule_tensor_bytes(tensor) / 4);
    EXPECT_EQ(ferrule_tensor_read(tensor, elements.data(), 4 * elements.size()), FERRULE_OK) << ferrule_last_error();
    return elements;
}

}  // namespace ferrule::test::c
