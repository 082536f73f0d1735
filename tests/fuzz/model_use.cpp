#include "fuzz/model_use.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "base/literal.hpp"
#include "ferrule/ferrule.hpp"
#include "graph/specialize.hpp"
#include "ops/lowering.hpp"
#include "reference/oracle.hpp"

namespace ferrule::test {
namespace {

constexpr std::int64_t most_elements = 1 << 16;
constexpr std::int64_t open_extent = 2;

/// Cancels this thread's calls after a second, because a valid loop may take a million steps.
class Deadline {
private:
    static void wait(const std::stop_token& stop, std::atomic<bool>& passed) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
        passed = true;
    }

    std::atomic<bool> passed_ = false;
    Cancellation scope_{passed_};
    std::jthread timer_{wait, std::ref(passed_)};
};

Shape shape_of(const Extents& extents) {
    Shape shape;
    for (const Extent& extent : extents) shape.push_back(extent.number().value_or(open_extent));
    return shape;
}

/// Values at which arithmetic and indices go wrong, if anywhere. An input of a few may be a shape, so it gets mild
/// ones.
Tensor awkward_input(const Port& port, std::size_t turn) {
    const Shape shape = shape_of(port.shape);
    const std::int64_t count = element_count(shape);
    constexpr std::array<double, 7> values{1, 2, 0, -1, 3, -1e30, 1e30};
    const std::size_t kinds = count > 8 ? values.size() : 4;
    std::vector<std::byte> bytes(count * size_of(port.dtype));
    for (std::int64_t i = 0; i < count; ++i) {
        Literal::of(f64, values.at((i + turn) % kinds)).to(port.dtype).store(&bytes[i * size_of(port.dtype)]);
    }
    return Tensor::from_bytes(port.dtype, shape, bytes);
}

/// The elements of a model's largest values, with its operators written out.
struct Largest {
    std::int64_t constant = 0;
    std::int64_t any = 0;
};

Largest largest_values(const ir::Graph& model) {
    std::vector<Shape> shapes;
    for (const ir::NamedValue& input : model.inputs()) shapes.push_back(shape_of(model.type(input.value).shape));
    const ir::Graph graph = ir::specialize(model, shapes, reference::constant_oracle());
    Largest largest;
    std::vector<bool> varies(graph.value_count());
    const auto does_vary = [&](ir::ValueId value) -> bool { return varies[value]; };
    for (const ir::Node& node : graph.nodes()) {
        for (const ir::ValueId value : node.results) {
            varies[value] = node.is<ir::Input>() || std::ranges::any_of(node.operands, does_vary);
            Shape shape = shape_of(graph.type(value).shape);
            std::ranges::replace(shape, 0, 1);
            largest.any = std::max(largest.any, element_count(shape));
            if (!varies[value]) largest.constant = std::max(largest.constant, element_count(shape));
        }
    }
    return largest;
}

}  // namespace

void use_model(const Graph& graph) {
    static const Device device = Device::open("cpu", {.threads = 1, .cache_folder = std::nullopt});
    const Deadline deadline;
    // A valid model may ask for hours of work in a run, and under a sanitizer for minutes on its constants.
    const Largest largest = largest_values(detail::GraphAccess::state(graph)->graph);
    if (largest.constant > most_elements) return;
    const Program program = compile(graph, device, {.reproducible = true});
    if (largest.any > most_elements) return;
    std::vector<Tensor> inputs;
    for (const Port& port : graph.inputs()) inputs.push_back(awkward_input(port, inputs.size()));
    for (const Tensor& output : program(inputs)) output.to_bytes();
}

}  // namespace ferrule::test
