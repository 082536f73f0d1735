#include <cfloat>

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ferrule/cpu.hpp"
#include "ferrule/ops.hpp"
#include "interop/application.hpp"
#include "support/allocations.hpp"

namespace ferrule::test {
namespace {

/// A block of audio through state and each kind of the CPU's loops.
Graph filter() {
    Graph graph;
    const Value history = graph.state("history", Tensor::zeros(f32, {1, 16, 2, 32}));
    const Value both = concat({history, graph.input("x", f32, {1, 16, 8, 32})}, 2);
    graph.update(history, slice(both, 2, {-2}));
    Value x = conv(both, graph.constant(noise({32, 16, 3, 3}, 1, 0.1F)), {.padding = 1});
    x = conv(tanh(x), graph.constant(noise({32, 1, 3, 3}, 2)), {.groups = 32});
    x = matmul(reshape(x, {-1, 30}), graph.constant(noise({30, 20}, 3)));
    graph.output("y", cumsum(softmax(x, -1), 0));
    return graph;
}

class RealTime : public testing::Test {
protected:
    std::unique_ptr<Application> app = make_cpu_application({.cache_folder = std::nullopt});
    Program program = compile(filter(), app->device());
    Requirements needs = program.plan().requirements();
    Resources resources = app->allocate_all(needs);
    Bindings bindings = program.plan().bind(resources);

    /// All that an audio thread may call, none of which has been called before.
    void process() {
        cpu::initialize(bindings);
        cpu::run(bindings);
        cpu::reset(bindings);
        bindings.rebind({{"x", resources.inputs[0]}});
        cpu::run(bindings, {.end = 1.5});
        cpu::run(bindings, {.begin = 1.5});
        cpu::run(bindings);
    }
};

/// The status of a child process that the system kills at its first system call, or read of the clock, in `action`.
int status_under_seccomp(const std::function<void()>& action) {
    const pid_t child = fork();
    if (child == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) _exit(2);
        action();
        syscall(SYS_exit, 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

TEST_F(RealTime, AllocatesNothingAndGivesWhatCallsGive) {
    const Tensor x = noise({1, 16, 8, 32}, 4);
    app->put(resources.inputs[0], needs.inputs[0], x);
    EXPECT_EQ(count_allocations([&] { process(); }), 0);
    const State state(program);
    program(state, x);
    EXPECT_EQ(app->get(resources.outputs[0], needs.outputs[0]).to_bytes(), program(state, x)[0].to_bytes());
}

TEST_F(RealTime, MakesNoSystemCall) {
    if (status_under_seccomp([] {}) != 0) GTEST_SKIP() << "strict seccomp is not available here";
    ASSERT_NE(status_under_seccomp([] { syscall(SYS_getpid); }), 0);
    EXPECT_EQ(status_under_seccomp([&] { process(); }), 0);
}

TEST_F(RealTime, FlushesSubnormalsAndRestoresTheMode) {
    Graph graph;
    graph.output("y", graph.input("x", f32, {2}) * 0.25F);
    std::vector<float> x(128, FLT_MIN);
    std::vector<float> y(128);
    x[1] = 1;
    Bindings quarter = compile(graph, app->device()).plan().bind({{cpu::range(x)}, {cpu::range(y)}});
    cpu::run(quarter);
    EXPECT_EQ(y[0], 0);
    EXPECT_EQ(y[1], 0.25F);
    const volatile float least = FLT_MIN;
    EXPECT_GT(least / 4, 0);
}

}  // namespace
}  // namespace ferrule::test
