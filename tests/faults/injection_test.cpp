#include <gmock/gmock.h>

#include "faults/faulty_device.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "ferrule/state.hpp"
#include "support/devices.hpp"

namespace ferrule::test {
namespace {

/// A program with weights, temporaries and state, used one action at a time. An action that throws is tried again.
class Session {
public:
    explicit Session(Device device) : device_(std::move(device)) {}

    void advance() {
        if (!program_) program_ = compile(accumulator(), device_, {.reproducible = true});
        if (!state_) state_.emplace(*program_);
        while (results_.size() < 2) results_.push_back((*program_)(*state_, {input_})[0]);
        totals_ = state_->get("total").to_doubles();
        last_ = results_[1].clone(device_).to_doubles();
    }

    void check() const {
        EXPECT_THAT(totals_, testing::ElementsAre(14, 20));
        EXPECT_THAT(last_, testing::ElementsAre(14, 34));
    }

private:
    static Graph accumulator() {
        Graph graph;
        const Value total = graph.state("total", Tensor::zeros(f32, {1, 2}));
        const Value weights = graph.constant(Tensor::from(std::vector<float>{1, 2, 3, 4}, {2, 2}));
        const Value next = total + matmul(graph.input("x", f32, {1, 2}), weights);
        graph.update(total, next);
        graph.output("y", cumsum(next, 1));
        return graph;
    }

    Device device_;
    Tensor input_ = Tensor::from(std::vector<float>{1, 2}, {1, 2});
    std::optional<Program> program_;
    std::optional<State> state_;
    std::vector<Tensor> results_;
    std::vector<double> totals_;
    std::vector<double> last_;
};

class Injection : public DeviceTest {
protected:
    /// Fails the first operation of a session, then the second, and so on until one has none left to fail.
    void fail_each_operation(bool loses_device, const std::function<void(Session&)>& afterwards) {
        for (int operation = 0;; ++operation) {
            SCOPED_TRACE(operation);
            const auto faults = std::make_shared<Faults>();
            faults->countdown = operation;
            faults->loses_device = loses_device;
            {
                Session session(make_faulty(device(), faults));
                try {
                    session.advance();
                    session.check();
                } catch (const DeviceError&) {
                    afterwards(session);
                }
            }
            device().synchronize();
            EXPECT_EQ(faults->live_buffers, 0);
            if (!faults->has_struck) {
                EXPECT_GT(operation, 10);
                return;
            }
        }
    }
};

TEST_P(Injection, AFailedOperationLeaksNothingAndCanBeTriedAgain) {
    fail_each_operation(false, [](Session& session) {
        session.advance();
        session.check();
    });
}

TEST_P(Injection, ALostDeviceGivesErrorsAndLeaksNothing) {
    fail_each_operation(true, [](Session& session) { EXPECT_THROW(session.advance(), DeviceError); });
}

ON_EVERY_DEVICE(Injection);

}  // namespace
}  // namespace ferrule::test
