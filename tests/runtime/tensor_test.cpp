#include "runtime/traffic.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t all = 4 * sizeof(float);

class Coherence : public TrafficTest {
protected:
    const Tensor x = counting({4});
};

TEST_P(Coherence, AnInputIsUploadedOnceHoweverOftenItIsReadOrUsed) {
    twice(x);
    EXPECT_EQ(traffic(), Traffic(all, 0));
    EXPECT_EQ(x.read<float>()[3], 3);
    twice(x);
    twice(x.slice(0, 1, 3));
    EXPECT_EQ(traffic(), Traffic(0, 0));
}

TEST_P(Coherence, AResultStaysOnTheDeviceUntilItIsReadAndThenIsOnBoth) {
    const Tensor y = twice(twice(x));
    EXPECT_EQ(traffic(), Traffic(all, 0));
    EXPECT_EQ(y.read<float>()[3], 12);
    EXPECT_EQ(traffic(), Traffic(0, apart(all)));
    EXPECT_THAT(y.reshape({2, 2}).to_doubles(), ElementsAre(0, 4, 8, 12));
    twice(y);
    EXPECT_EQ(traffic(), Traffic(0, 0));
}

TEST_P(Coherence, AWriteThroughAnyViewCausesOneNewUpload) {
    twice(x);
    traffic();
    x.reshape({2, 2}).permute({1, 0}).write<float>()[1] = 7;
    x.write<float>()[0] = 5;
    EXPECT_EQ(traffic(), Traffic(0, 0));
    EXPECT_THAT(twice(x).to_doubles(), ElementsAre(10, 2, 14, 6));
    EXPECT_EQ(traffic(), Traffic(all, apart(all)));
}

TEST_P(Coherence, AWriteFetchesTheOldContentsAndAnOverwriteDoesNot) {
    const Tensor written = twice(x);
    const Tensor overwritten = twice(x);
    traffic();
    written.write<float>()[0] = 1;
    EXPECT_EQ(traffic(), Traffic(0, apart(all)));
    {
        const Access<float> access = overwritten.overwrite<float>();
        std::ranges::fill(access.span(), 3);
    }
    EXPECT_EQ(traffic(), Traffic(0, 0));
    EXPECT_THAT(twice(written).to_doubles(), ElementsAre(2, 4, 8, 12));
    EXPECT_THAT(twice(overwritten).to_doubles(), ElementsAre(6, 6, 6, 6));
}

TEST_P(Coherence, OverwritingAPartKeepsTheRest) {
    const Tensor y = twice(x);
    y.slice(0, 1, 2).overwrite<float>()[0] = 9;
    EXPECT_THAT(y.to_doubles(), ElementsAre(0, 9, 4, 6));
    EXPECT_EQ(traffic(), Traffic(all, apart(all - sizeof(float))));
}

TEST_P(Coherence, AResultReachesAnotherDeviceThroughTheHostOnce) {
    const Device other = open_uncached("cpu");
    const Program again = doubler(other);
    const Tensor y = twice(x);
    again(y);
    EXPECT_THAT(again(y)[0].to_doubles(), ElementsAre(0, 4, 8, 12));
    EXPECT_EQ(traffic(), Traffic(all, apart(all)));
    EXPECT_EQ(other.statistics().bytes_uploaded, all);
}

TEST_P(Coherence, WeightsAreNotCountedAndAreACopy) {
    Graph graph;
    graph.output("y", graph.constant(x) + graph.input("x", f32, {4}));
    x.write<float>()[0] = 5;
    EXPECT_THAT(compile(graph, device())(x)[0].to_doubles(), ElementsAre(5, 2, 4, 6));
    EXPECT_EQ(traffic(), Traffic(all, apart(all)));
}

TEST_P(Coherence, NeitherALaterCallNorAHostWriteChangesAnEarlierResult) {
    const Tensor large = Tensor::zeros(f32, {100'000});
    std::vector<Tensor> results;
    for (int round = 0; round < 10; ++round) {
        large.write<float>()[99'999] = static_cast<float>(round);
        results.push_back(twice(twice(large)));
    }
    large.write<float>()[99'999] = -1;
    for (int round = 0; round < 10; ++round) EXPECT_EQ(results[round].read<float>()[99'999], 4 * round);
}

TEST_P(Coherence, AnOutputThatIsAnInputHasStorageOfItsOwn) {
    Graph graph;
    const Value input = graph.input("x", f32, {4});
    graph.output("a", input);
    graph.output("b", input);
    const std::vector<Tensor> results = compile(graph, device())(x);
    x.write<float>()[0] = 5;
    results[0].write<float>()[0] = 6;
    EXPECT_THAT(results[1].to_doubles(), ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(x.read<float>()[0], 5);
}

TEST_P(Coherence, AnOpenWriteAccessMakesACallFailByName) {
    twice(x);
    {
        const Access<float> access = x.slice(0, 0, 1).write<float>();
        EXPECT_ERROR(InvalidArgument, "input 'x': the host still has a write access open", twice(x));
        access[0] = 5;
    }
    const Access<const float> reading = x.read<float>();
    EXPECT_THAT(twice(x).to_doubles(), ElementsAre(10, 2, 4, 6));
}

TEST_P(Coherence, EmptyTensorsMoveNoBytes) {
    const Tensor y = twice(twice(counting({0})));
    EXPECT_EQ(y.shape(), Shape{0});
    EXPECT_EQ(y.write<float>().size(), 0);
    EXPECT_THAT(twice(y.clone()).to_bytes(), testing::IsEmpty());
    EXPECT_EQ(traffic(), Traffic(0, 0));
}

TEST_P(Coherence, ViewsAreInputsWithoutACopy) {
    const Tensor base = counting({12, 35});
    const Program program = doubler(device(), {"rows", "columns"});
    for (const Tensor& view :
         {base.permute({1, 0}), base.slice(0, 3, 10), base.slice(1, 1, 34, 3), base.slice(0, 5, 5),
          base.slice(0, 7, 8).broadcast_to({3, 35}), base.slice(1, 3, 4).broadcast_to({12, 8}).permute({1, 0})}) {
        const Tensor result = program(view)[0];
        EXPECT_EQ(result.shape(), view.shape());
        EXPECT_EQ(result.to_doubles(), times(2, view)) << to_string(view.shape());
    }
    EXPECT_EQ(traffic().first, base.size() * sizeof(float));
}

TEST_P(Coherence, NarrowViewsMayStartAtAnyByte) {
    std::vector<std::uint8_t> bytes(600);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 101;
    const Tensor base = Tensor::from(bytes);
    const Program program = doubler(device(), {"n"}, u8);
    for (const std::int64_t start : {1, 256, 259}) {
        const Tensor view = base.slice(0, start, start + 333);
        EXPECT_EQ(program(view)[0].to_doubles(), times(2, view)) << start;
    }
}

TEST_P(Coherence, ViewsFeedContractions) {
    Graph graph;
    const Value left = graph.input("a", f32, {8, 16});
    graph.output("y", matmul(left, graph.input("b", f32, {16, 8})));
    const Program program = compile(graph, device(), {.reproducible = true});
    const Tensor a = counting({19, 9}).slice(0, 3, 19).slice(1, 1, 9).permute({1, 0});
    const Tensor b = counting({9}).slice(0, 1, 9).broadcast_to({16, 8});
    EXPECT_EQ(program(a, b)[0].to_doubles(), program(a.clone(), b.clone())[0].to_doubles());
}

ON_EVERY_DEVICE(Coherence);

TEST(Tensors, ViewsShareStorageAndACloneDoesNot) {
    const Tensor base = counting({2, 3});
    const Tensor copy = base.permute({-1, 0}).clone();
    base.slice(1, 1, 3).permute({1, 0}).write<float>().at({1, 0}) = 9;
    EXPECT_THAT(base.to_doubles(), ElementsAre(0, 1, 9, 3, 4, 5));
    EXPECT_THAT(copy.to_doubles(), ElementsAre(0, 3, 1, 4, 2, 5));
    EXPECT_EQ(base.reshape({-1, 2}).shape(), Shape({3, 2}));
}

TEST(Tensors, AreCopiedBetweenAnyTwoViews) {
    const Tensor source = counting({2, 4});
    const Tensor target = Tensor::zeros(f32, {2, 4});
    target.slice(1, 0, 2).copy_from(source.slice(1, 2, 4));
    EXPECT_THAT(target.to_doubles(), ElementsAre(2, 3, 0, 0, 6, 7, 0, 0));
    target.slice(1, 1, 4, 2).copy_from(counting({2, 2}));
    EXPECT_THAT(target.to_doubles(), ElementsAre(2, 0, 0, 1, 6, 2, 0, 3));
    target.copy_from(source.slice(1, 3, 4).broadcast_to({2, 4}));
    EXPECT_THAT(target.to_doubles(), ElementsAre(3, 3, 3, 3, 7, 7, 7, 7));
    target.copy_from(source);
    target.slice(1, 1, 4).copy_from(target.slice(1, 0, 3));
    EXPECT_THAT(target.permute({1, 0}).to_doubles(), ElementsAre(0, 4, 0, 4, 1, 5, 2, 6));
}

TEST(Tensors, AnAccessKeepsItsStorageAlive) {
    const Access<const float> reading = counting({1000}).read<float>();
    const Access<float> writing = counting({1000}).slice(0, 1, 1000).write<float>();
    const Tensor successor = Tensor::from(std::vector<float>(1000, -1));
    EXPECT_EQ(reading[999], 999);
    EXPECT_EQ(writing[0], 1);
}

TEST(Tensors, MisuseIsNamed) {
    const Tensor base = counting({2, 3});
    EXPECT_ERROR(InvalidArgument, "holds f32, not i32", base.read<std::int32_t>());
    EXPECT_ERROR(InvalidArgument, "position 6 is outside", base.read<float>()[6]);
    EXPECT_ERROR(InvalidArgument, "[0, 3] is outside", base.read<float>().at({0, 3}));
    EXPECT_ERROR(InvalidArgument, "broadcast view cannot be written", base.broadcast_to({2, 2, 3}).write<float>());
    EXPECT_ERROR(InvalidArgument, "cannot be broadcast to [2, 4]", base.broadcast_to({2, 4}));
    EXPECT_ERROR(InvalidArgument, "clone it first", base.permute({1, 0}).reshape({6}));
    EXPECT_ERROR(InvalidArgument, "cannot be reshaped to [-1, 4]", base.reshape({-1, 4}));
    EXPECT_ERROR(InvalidArgument, "cannot be reshaped to [-1, -1]", base.reshape({-1, -1}));
    EXPECT_ERROR(InvalidArgument, "each of the 2 axes once", base.permute({0, 0}));
    EXPECT_ERROR(InvalidArgument, "not inside axis 1", base.slice(1, 2, 4));
    EXPECT_ERROR(InvalidArgument, "3 values do not fill", Tensor::from(std::vector<float>(3), {2, 2}));
    EXPECT_ERROR(InvalidArgument, "too many elements", Tensor::zeros(f32, {1LL << 40, 1LL << 40}));
}

}  // namespace
}  // namespace ferrule::test
