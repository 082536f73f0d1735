#include "backends/cuda/replay.hpp"

#include <algorithm>
#include <list>

#include "backends/cuda/interface.hpp"

namespace ferrule::cuda {
namespace {

using Graph = Owned<CUgraph, cuGraphDestroy>;

/// A graph holds addresses, so there is one for each recent set of them. A program that is called in a loop gets the
/// same few from the memory pool again and again.
constexpr std::size_t max_instances = 8;

void enqueue_steps(std::span<const device::Step> steps, std::span<const CUdeviceptr> addresses, CUstream stream) {
    const auto locate = [&](const device::Range& range) {
        return range.bytes == 0 ? 0 : addresses[range.binding] + range.offset;
    };
    bool may_overlap = false;
    for (const device::Step& step : steps) {
        std::vector<CUdeviceptr> arguments(step.arguments.size());
        std::ranges::transform(step.arguments, arguments.begin(), locate);
        const auto& executable = static_cast<const Executable&>(*step.executable);
        executable.enqueue({stream, arguments, locate(step.workspace), may_overlap});
        may_overlap = executable.allows_overlap();
    }
}

/// Captures on a stream of its own, and for this thread alone, so that other threads go on using CUDA meanwhile.
Graph capture(std::span<const device::Step> steps, std::span<const CUdeviceptr> addresses) {
    const auto stream = make_stream();
    check(cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "start a graph");
    std::exception_ptr failure;
    try {
        enqueue_steps(steps, addresses, stream.get());
    } catch (...) {
        failure = std::current_exception();
    }
    CUgraph handle = nullptr;
    const CUresult result = cuStreamEndCapture(stream.get(), &handle);
    Graph graph(handle);
    if (failure) std::rethrow_exception(failure);
    check(result, "finish a graph");
    return graph;
}

class Replay final : public device::Replay {
public:
    Replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps)
        : queue_(std::move(queue)), steps_(std::move(steps)) {}
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay() override {
        const Current current = queue_->enter();
        instances_.clear();
    }

    void launch(std::span<const device::Binding> bindings) override {
        const Current current = queue_->enter();
        check(cuGraphLaunch(instance_for(bindings), queue_->stream()), "launch a plan");
    }

    std::vector<double> time(std::span<const device::Binding> bindings, int runs) override {
        const Current current = queue_->enter();
        // An untimed run comes first, so that the device is busy while the host queues the others.
        std::vector<OwnedEvent> marks;
        for (int run = 0; run <= runs; ++run) {
            launch(bindings);
            marks.push_back(mark());
        }
        queue_->synchronize();
        std::vector<double> seconds;
        for (int run = 0; run < runs; ++run) {
            float milliseconds = 0;
            check(cuEventElapsedTime(&milliseconds, marks[run].get(), marks[run + 1].get()), "read a timer");
            seconds.push_back(milliseconds * 1e-3);
        }
        return seconds;
    }

private:
    struct Instance {
        std::vector<CUdeviceptr> addresses;
        Owned<CUgraphExec, cuGraphExecDestroy> graph;
    };

    OwnedEvent mark() const {
        OwnedEvent event = make_event(CU_EVENT_DEFAULT);
        check(cuEventRecord(event.get(), queue_->stream()), "start a timer");
        return event;
    }

    CUgraphExec instance_for(std::span<const device::Binding> bindings) {
        const auto found = std::ranges::find_if(instances_, [&](const Instance& instance) {
            return std::ranges::equal(instance.addresses, bindings, {}, {}, address_of);
        });
        if (found != instances_.end()) {
            instances_.splice(instances_.begin(), instances_, found);
        } else {
            instances_.push_front(instantiate(bindings));
        }
        return instances_.front().graph.get();
    }

    /// Takes over the least recently used instance once there are enough: an update is cheaper than a new one.
    Instance instantiate(std::span<const device::Binding> bindings) {
        Instance instance{std::vector<CUdeviceptr>(bindings.size()), nullptr};
        std::ranges::transform(bindings, instance.addresses.begin(), address_of);
        const Graph graph = capture(steps_, instance.addresses);
        if (instances_.size() == max_instances) {
            instance.graph = std::move(instances_.back().graph);
            instances_.pop_back();
            CUgraphExecUpdateResultInfo outcome{};
            if (cuGraphExecUpdate(instance.graph.get(), graph.get(), &outcome) == CUDA_SUCCESS) return instance;
        }
        CUgraphExec handle = nullptr;
        check(cuGraphInstantiate(&handle, graph.get(), 0), "prepare a plan");
        instance.graph.reset(handle);
        return instance;
    }

    std::shared_ptr<Queue> queue_;
    std::vector<device::Step> steps_;
    /// The most recently used first.
    std::list<Instance> instances_;
};

}  // namespace

std::unique_ptr<device::Replay> make_replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps) {
    return std::make_unique<Replay>(std::move(queue), std::move(steps));
}

}  // namespace ferrule::cuda
