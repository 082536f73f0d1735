// Random reads, writes, views and runs over two devices, against plain vectors.

#include <array>
#include <cstring>
#include <random>
#include <set>

#include "runtime/programs.hpp"

namespace ferrule::test {
namespace {

/// Large enough that half of it takes the path for large transfers.
constexpr std::int64_t length = 33'800;

/// A tensor with the vector that it must equal.
struct Pair {
    Tensor tensor;
    std::vector<float> model;
    /// What the tensor wraps, if it does.
    std::shared_ptr<std::vector<float>> memory{};
};

/// `count` elements of a pair, `step` apart.
struct Part {
    Pair* pair;
    std::int64_t begin;
    std::int64_t count;
    std::int64_t step;

    std::int64_t end() const { return begin + ((count - 1) * step) + 1; }
    Tensor tensor() const { return pair->tensor.slice(0, begin, end(), step); }
    bool overlaps(const Part& other) const { return pair == other.pair && begin < other.end() && other.begin < end(); }

    std::vector<float> get() const {
        std::vector<float> values(count);
        float* const to = values.data();
        const float* const from = &pair->model[begin];
        for (std::int64_t i = 0; i < count; ++i) to[i] = from[i * step];
        return values;
    }
    void set(const std::vector<float>& values, float plus = 0) const {
        float* const to = &pair->model[begin];
        const float* const from = values.data();
        for (std::int64_t i = 0; i < count; ++i) to[i * step] = from[i] + plus;
    }
};

class Walk {
public:
    Walk(std::span<const Program> programs, unsigned seed) : programs_(programs), random_(seed) {
        for (int i = 0; i < 3; ++i) pairs_.push_back(make_pair());
    }

    void step() {
        constexpr std::array moves{&Walk::read,     &Walk::write,    &Walk::overwrite,     &Walk::run,
                                   &Walk::run,      &Walk::run,      &Walk::call,          &Walk::copy,
                                   &Walk::prefetch, &Walk::prefetch, &Walk::change_memory, &Walk::replace};
        (this->*moves.at(below(moves.size())))();
    }

    void check_all() {
        for (const auto& [tensor, values] : results_) check(tensor, values);
        for (const Pair& pair : pairs_) check(pair.tensor, pair.model);
    }

private:
    std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }
    const Program& any_program() { return programs_[below(2)]; }
    Pair& any_pair() { return pairs_[below(3)]; }
    Part any_part(std::int64_t count, std::int64_t step) {
        return {&any_pair(), below(length - ((count - 1) * step)), count, step};
    }
    Part any_part() {
        const std::int64_t count = std::array{length, length / 2, std::int64_t{7}}.at(below(3));
        return any_part(count, count < length ? 1 + below(2) : 1);
    }
    std::vector<float> any_values(std::int64_t count) {
        std::vector<float> values(count);
        std::iota(values.data(), values.data() + count, static_cast<float>(below(1'000'000)));
        return values;
    }

    static void check(const Tensor& tensor, const std::vector<float>& values) {
        const std::vector<std::byte> bytes = tensor.to_bytes();
        ASSERT_EQ(bytes.size(), values.size() * sizeof(float));
        EXPECT_EQ(std::memcmp(bytes.data(), values.data(), bytes.size()), 0);
    }

    Pair make_pair() {
        const std::vector<float> values = any_values(length);
        const auto memory = std::make_shared<std::vector<float>>(values);
        switch (below(4)) {
        case 0: return {Tensor::from(values), values};
        case 1: return {Tensor::wrap(*memory), values, memory};
        case 2: return {Tensor::zeros(f32, {length}), std::vector<float>(length)};
        default: return {Tensor::zeros(f32, {length}, any_program().device()), std::vector<float>(length)};
        }
    }

    void read() {
        const Part part = any_part();
        check(part.tensor(), part.get());
    }

    void write() {
        Pair& pair = any_pair();
        const std::int64_t row = below(length / 100);
        const std::int64_t column = below(100);
        pair.tensor.reshape({-1, 100}).permute({1, 0}).slice(1, row, row + 1).write<float>().at({column, 0}) += 3;
        pair.model[(row * 100) + column] += 3;
    }

    void overwrite() {
        const Part part = any_part();
        const std::vector<float> values = any_values(part.count);
        const Access<float> access = part.tensor().overwrite<float>();
        for (std::int64_t i = 0; i < part.count; ++i) access[i] = values[i];
        part.set(values);
    }

    void run() {
        const Part from = any_part();
        const Part to = any_part(from.count, 1);
        if (from.overlaps(to)) return;
        any_program().run({from.tensor()}, {to.tensor()});
        to.set(from.get(), 1);
    }

    /// The result is read only at the end, so nothing that comes between may change it.
    void call() {
        const Part from = any_part();
        std::vector<float> values = from.get();
        for (float& value : values) value += 1;
        results_.emplace_back(any_program()(from.tensor())[0], std::move(values));
    }

    void copy() {
        const Part from = any_part();
        const Part to = any_part(from.count, from.step);
        to.tensor().copy_from(from.tensor());
        to.set(from.get());
    }

    void prefetch() {
        const Tensor& tensor = any_pair().tensor;
        below(2) == 0 ? tensor.prefetch_to_host() : tensor.prefetch(any_program().device());
    }

    void change_memory() {
        const Part part = any_part(1 + below(length), 1);
        if (!part.pair->memory) return;
        const std::vector<float> values = any_values(part.count);
        std::ranges::copy(values, part.pair->memory->begin() + part.begin);
        part.tensor().mark_changed();
        part.set(values);
    }

    void replace() {
        Pair& pair = any_pair();
        if (pair.memory) {
            pair.tensor.release();
            EXPECT_TRUE(*pair.memory == pair.model);
        } else {
            results_.emplace_back(pair.tensor.clone(), pair.model);
        }
        pair = make_pair();
    }

    std::span<const Program> programs_;
    std::mt19937 random_;
    std::vector<Pair> pairs_;
    std::vector<std::pair<Tensor, std::vector<float>>> results_;
};

Program incrementer(const Device& device) {
    Graph graph;
    graph.output("y", graph.input("x", f32, {"n"}) + 1);
    return compile(graph, device);
}

using TwoDevices = DeviceTest;

TEST_P(TwoDevices, RandomUseAgreesWithAHostModel) {
    const Program first = incrementer(device());
    for (const std::string& other : std::set<std::string>{"cpu", GetParam().id}) {
        const std::array programs{first, incrementer(open_uncached(other))};
        for (unsigned seed = 0; seed < 4; ++seed) {
            Walk walk(programs, seed);
            for (int step = 0; step < 200; ++step) {
                walk.step();
                ASSERT_FALSE(HasFailure()) << "with " << other << ", seed " << seed << ", step " << step;
            }
            walk.check_all();
            ASSERT_FALSE(HasFailure()) << "with " << other << ", at the end of seed " << seed;
        }
    }
}

ON_EVERY_DEVICE(TwoDevices);

}  // namespace
}  // namespace ferrule::test
