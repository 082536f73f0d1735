// Where tensors live: in the application's memory, on one device, or in tensors that a call is given.

#include <array>

#include "runtime/traffic.hpp"

namespace ferrule::test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr std::uint64_t element = sizeof(float);

template <class T>
concept Wrappable = requires(T&& elements) { Tensor::wrap(std::forward<T>(elements)); };
static_assert(Wrappable<std::vector<float>&> && Wrappable<const std::array<int, 2>&> && Wrappable<std::span<bool>>);
static_assert(!Wrappable<std::vector<float>> && !Wrappable<std::array<float, 2>>);

template <class T>
concept GivesSpan = requires(T&& access) { std::forward<T>(access).span(); };
static_assert(GivesSpan<Access<float>&> && !GivesSpan<Access<float>>);

using Memory = TrafficTest;

TEST_P(Memory, WrappedMemoryIsUploadedAgainOnlyWhereItIsMarkedChanged) {
    std::vector<float> values{1, 2, 3, 4};
    const Tensor x = Tensor::wrap(std::as_const(values));
    twice(x);
    values[1] = 7;
    twice(x);
    EXPECT_EQ(traffic(), Traffic(4 * element, 0));
    x.slice(0, 1, 2).mark_changed();
    EXPECT_THAT(twice(x).to_doubles(), ElementsAre(2, 14, 6, 8));
    EXPECT_EQ(traffic(), Traffic(element, apart(4 * element)));
    EXPECT_ERROR(InvalidArgument, "wraps const memory", x.write<float>());
    EXPECT_ERROR(InvalidArgument, "output 'y': the tensor wraps const memory", doubling().run({counting({4})}, {x}));
}

TEST_P(Memory, ReleasingWritesBackAndDestructionDoesNot) {
    std::vector<float> released(3, -1);
    std::vector<float> dropped(3, -1);
    const Tensor y = Tensor::wrap(released);
    doubling().run({counting({3})}, {y});
    doubling().run({counting({3})}, {Tensor::wrap(dropped)});
    {
        const Access<const float> reading = y.read<float>();
        EXPECT_EQ(reading.span().data(), released.data());
        EXPECT_ERROR(InvalidArgument, "an access is still open", y.release());
    }
    doubling().run({counting({4}).slice(0, 1, 4)}, {y});
    y.release();
    device().synchronize();
    EXPECT_THAT(released, ElementsAre(2, 4, 6));
    EXPECT_THAT(dropped, Each(-1));
    EXPECT_EQ(traffic(), Traffic(10 * element, 6 * element));
    EXPECT_ERROR(InvalidArgument, "has been released", y.slice(0, 0, 1).read<float>());
    EXPECT_ERROR(InvalidArgument, "input 'x': the tensor's memory has been released", twice(y));
    EXPECT_ERROR(InvalidArgument, "nothing to release", counting({1}).release());
}

TEST_P(Memory, AChangeToWrappedMemoryWinsOverADownloadThatIsUnderWay) {
    std::vector<float> values(3);
    const Tensor y = Tensor::wrap(values);
    doubling().run({counting({3})}, {y});
    y.prefetch_to_host();
    values[1] = 9;
    EXPECT_ERROR(InvalidArgument, "between the elements", y.slice(0, 0, 3, 2).mark_changed());
    y.slice(0, 1, 2).mark_changed();
    EXPECT_THAT(twice(y).to_doubles(), ElementsAre(0, 18, 8));
}

TEST_P(Memory, AnOutputUploadsNothingAndAPartOfOneUploadsTheRest) {
    const Tensor x = counting({3});
    const Tensor whole = counting({3});
    const Tensor larger = counting({8});
    x.prefetch(device());
    traffic();
    doubling().run({x}, {whole});
    EXPECT_EQ(traffic(), Traffic(0, 0));
    doubling().run({x}, {larger.slice(0, 1, 4)});
    EXPECT_EQ(traffic(), Traffic(5 * element, 0));
    doubling().run({larger.slice(0, 1, 4)}, {larger.slice(0, 4, 7)});
    EXPECT_THAT(larger.to_doubles(), ElementsAre(0, 0, 2, 4, 0, 4, 8, 7));
    EXPECT_EQ(traffic(), Traffic(0, 6 * element));
}

TEST_P(Memory, AWriteInvalidatesItsOwnBytesAndNoOtherTensor) {
    const Tensor x = counting({1000});
    const Tensor other = counting({1000});
    twice(x);
    twice(other);
    traffic();
    x.slice(0, 10, 15).write<float>()[0] = -1;
    twice(other);
    EXPECT_EQ(traffic(), Traffic(0, 0));
    const Tensor y = twice(x);
    EXPECT_EQ(traffic(), Traffic(5 * element, 0));
    EXPECT_EQ(y.to_doubles(), times(2, x));
}

TEST_P(Memory, PrefetchingMovesTheBytesOnceAndAheadOfUse) {
    constexpr std::int64_t size = 1'200'000;
    const Tensor x = counting({size});
    x.prefetch(device());
    x.prefetch(device()).wait();
    EXPECT_EQ(traffic(), Traffic(size * element, 0));
    const Tensor y = twice(x);
    y.prefetch_to_host();
    y.prefetch_to_host().wait();
    EXPECT_EQ(traffic(), Traffic(0, apart(size * element)));
    for (std::int64_t i = 0; i < size; i += 99'991) EXPECT_EQ(y.read<float>()[i], 2 * i);
    EXPECT_EQ(traffic(), Traffic(0, 0));
}

TEST_P(Memory, TheCpuCopiesNothingThatFerruleAllocated) {
    const Tensor x = Tensor::zeros(f32, {5});
    for (const float value : {1.0F, 2.0F}) {
        x.write<float>()[4] = value;
        EXPECT_EQ(twice(x).read<float>()[4], 2 * value);
        EXPECT_EQ(traffic(), Traffic(apart(5 * element), apart(5 * element)));
    }
}

TEST_P(Memory, RefillingATensorNeverChangesACallThatIsStillWaiting) {
    const Tensor ballast = Tensor::zeros(f32, {1 << 20}, device());
    for (const std::int64_t size : {3, 20'000}) {
        const Tensor x = Tensor::zeros(f32, {size}, device());
        std::vector<Tensor> results;
        for (int round = 0; round < 10; ++round) {
            x.overwrite<float>()[size - 1] = static_cast<float>(round);
            twice(ballast);
            results.push_back(twice(x));
        }
        for (int round = 0; round < 10; ++round) EXPECT_EQ(results[round].read<float>()[size - 1], 2 * round);
    }
}

TEST_P(Memory, DeviceTensorsAreMadeAndCopiedWithoutTheHost) {
    const Tensor x = counting({5}).clone(device());
    EXPECT_EQ(traffic(), Traffic(5 * element, 0));
    const Tensor target = Tensor::zeros(f32, {9}, device());
    target.slice(0, 1, 6).copy_from(twice(x).clone());
    target.slice(0, 3, 8).copy_from(target.slice(0, 1, 6));
    EXPECT_EQ(traffic(), Traffic(0, 0));
    EXPECT_EQ(device().statistics().pinned_bytes, 0);
    EXPECT_THAT(target.to_doubles(), ElementsAre(0, 0, 2, 0, 2, 4, 6, 8, 0));
    EXPECT_THAT(Tensor::zeros(u8, {3}, device()).to_doubles(), ElementsAre(0, 0, 0));
    EXPECT_ERROR(InvalidArgument, "f32 [5] cannot be copied to one of f32 [9]", target.copy_from(x));
}

TEST_P(Memory, AWindowSlidesOverATensorWithOnePlan) {
    const Tensor x = counting({300});
    const Tensor y = Tensor::zeros(f32, {300}, device());
    for (std::int64_t start = 0; start < 300; start += 3) {
        doubling().run({x.slice(0, start, start + 3)}, {y.slice(0, start, start + 3)});
    }
    EXPECT_EQ(y.to_doubles(), times(2, x));
    EXPECT_EQ(device().statistics().plans_compiled, 1);
    EXPECT_EQ(traffic(), Traffic(300 * element, apart(300 * element)));
}

TEST_P(Memory, ExplicitStridesGiveOverlappingFrames) {
    const Tensor x = counting({8});
    const Tensor frames = x.strided({3, 3}, {2, 1}, 1);
    EXPECT_THAT(doubler(device(), {3, 3})(frames)[0].to_doubles(), ElementsAre(2, 4, 6, 6, 8, 10, 10, 12, 14));
    x.strided({2, 2}, {1, 4}, 2).write<float>().at({0, 1}) = -1;
    EXPECT_EQ(frames.read<float>().at({2, 1}), -1);
    EXPECT_ERROR(InvalidArgument, "whose axes overlap", frames.write<float>());
    EXPECT_ERROR(InvalidArgument, "reaches outside a tensor of 8", x.strided({3, 3}, {2, 1}, 2));
    EXPECT_ERROR(InvalidArgument, "reaches outside", x.strided({5}, {std::int64_t{1} << 62U}));
    EXPECT_ERROR(InvalidArgument, "may be negative", x.strided({2}, {-1}, 4));
    EXPECT_ERROR(InvalidArgument, "as many strides", x.strided({2}, {1, 1}));
}

TEST_P(Memory, OutputsThatDoNotFitAreNamedAndNothingIsLost) {
    Graph graph;
    const Value input = graph.input("x", f32, {2});
    graph.output("a", input + 1);
    graph.output("b", input + 2);
    const Program program = compile(graph, device());
    const Tensor x = counting({2});
    const Tensor a = counting({2});
    const Tensor b = counting({2});
    EXPECT_ERROR(InvalidArgument, "has 2 outputs ('a', 'b'), but 1", program.run({x}, {a}));
    EXPECT_ERROR(InvalidArgument, "output 'b' is f32 [2], but the tensor for it is f32 [3]",
                 program.run({x}, {a, counting({3})}));
    EXPECT_ERROR(InvalidArgument, "'b' is not contiguous", program.run({x}, {a, counting({4}).slice(0, 0, 4, 2)}));
    EXPECT_ERROR(InvalidArgument, "output 'b' overlaps input 'x'", program.run({x}, {a, x}));
    EXPECT_ERROR(InvalidArgument, "outputs 'a' and 'b' overlap", program.run({x}, {a, a}));
    const Access<const float> reading = b.read<float>();
    EXPECT_ERROR(InvalidArgument, "output 'b': the host still has a read access open", program.run({x}, {a, b}));
    EXPECT_THAT(twice(a).to_doubles(), ElementsAre(0, 2));
}

TEST_P(Memory, ANativeAccessShutsOutWhatWouldRaceWithIt) {
    const Tensor y = twice(counting({100}));
    {
        const NativeAccess whole = y.native(device(), Intent::read);
        const NativeAccess part = y.slice(0, 3, 5).native(device(), Intent::read);
        EXPECT_EQ(part.buffer().address - whole.buffer().address, 3 * element);
        EXPECT_EQ(whole.buffer().buffer != nullptr, GetParam().id.starts_with("vulkan"));
        EXPECT_EQ(whole.ready().native().handle == nullptr, GetParam().id == "cpu");
        EXPECT_EQ(twice(y).read<float>()[1], 4);
        EXPECT_ERROR(InvalidArgument, "native access is still open", y.write<float>());
    }
    y.read<float>();
    traffic();
    {
        const NativeAccess writing = y.native(device(), Intent::write);
        writing.ready().wait();
        if (GetParam().id == "cpu") *std::bit_cast<float*>(writing.buffer().address) = 5;
        EXPECT_ERROR(InvalidArgument, "native access is still open", y.read<float>());
        EXPECT_ERROR(InvalidArgument, "input 'x': a native access is still open", twice(y));
    }
    EXPECT_EQ(y.read<float>()[0], GetParam().id == "cpu" ? 5 : 0);
    EXPECT_EQ(traffic(), Traffic(0, apart(100 * element)));
}

ON_EVERY_DEVICE(Memory);

}  // namespace
}  // namespace ferrule::test
