#include <cstdlib>

#include "ferrule/onnx.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/tensor_file.hpp"
#include "operators/row_names.hpp"
#include "support/evaluation.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainerEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Below the size of `large_rows`, but above the limit here.
const RowNames middling_rows{"arg_extremes",
                             "conv_1d",
                             "conv_7x7_stem",
                             "conv_chain_of_odd_widths",
                             "gradients_of_conv",
                             "gradients_of_conv_dilated_and_strided",
                             "matmul_batched",
                             "matmul_keeps_nan_through_relu",
                             "reduce_middle",
                             "reduce_short_rows",
                             "softmax_of_vast_products"};
const RowNames refused_rows{"bit_casts",
                            "gradients_of_conv_3d",
                            "gradients_of_conv_depthwise",
                            "gradients_of_conv_shortcut",
                            "gradients_of_conv_strided",
                            "gradients_of_conv_uneven",
                            "gradients_of_regions",
                            "regions_of_interest",
                            "scan_carries_nan",
                            "scans",
                            "tiled_kernel"};

bool is_large(const Sample& sample) {
    return std::ranges::any_of(sample.inputs(), [](const HostArray& input) { return input.size() > 2000; });
}

bool is_refused(const Graph& graph) {
    try {
        check_onnx_export(graph);
        return false;
    } catch (const Unsupported& error) {
        EXPECT_THAT(error.what(), HasSubstr("node '"));
        return true;
    }
}

/// Leaves a case in ONNX's test layout, for tests/onnx/test_export.py to give to ONNX Runtime.
void keep_case(const fs::path& folder, const Sample& sample) {
    fs::create_directories(folder / "test_data_set_0");
    save_onnx(folder / "model.onnx", sample.graph());
    const auto save_all = [&](std::string_view role, const std::vector<HostArray>& arrays) {
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            save_tensor(folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, i),
                        Tensor::from_bytes(arrays[i].dtype(), arrays[i].shape(), arrays[i].bytes()));
        }
    };
    save_all("input", sample.inputs());
    save_all("output", evaluate(sample.graph(), sample.inputs()));
}

TEST(OnnxExport, OfEachRowOfTheOperatorTableImportsAsTheSame) {
    const TemporaryFolder folder;
    RowNames large;
    RowNames refused;
    int exported = 0;
    for (Case entry : all_cases()) {
        if (entry.dtype != f32) continue;
        const Sample sample = entry.sample();
        SCOPED_TRACE(entry.name);
        if (is_large(sample)) {
            large.insert(stem(entry));
            continue;
        }
        if (is_refused(sample.graph())) {
            refused.insert(stem(entry));
            continue;
        }
        save_onnx(folder.path() / "model.onnx", sample.graph());
        entry.kind = Kind::rounded;
        EXPECT_NO_THROW(EXPECT_TRUE(
            matches_reference(entry, sample, evaluate(load_onnx(folder.path() / "model.onnx"), sample.inputs()))));
        if (const char* kept = std::getenv("FERRULE_KEEP_EXPORTS")) keep_case(fs::path(kept) / entry.name, sample);
        ++exported;
    }
    RowNames too_large = large_rows;
    too_large.insert(middling_rows.begin(), middling_rows.end());
    too_large.erase("scan_of_a_long_row");  // It has no f32.
    EXPECT_THAT(large, ContainerEq(too_large));
    EXPECT_THAT(refused, ContainerEq(refused_rows));
    EXPECT_GT(exported, 60);
}

TEST(OnnxExport, KeepsNamesParametersAndMetadata) {
    const TemporaryFolder folder;
    Graph graph;
    const Value x = graph.input("Mul_3", f32, {"n"});
    graph.output("y", slice(x * graph.parameter("gain", Tensor::from(std::vector{2.0f})), 0, {.step = -2}));
    save_onnx(folder.path() / "m.onnx", graph, {{"author", "Zoë"}});
    const Graph loaded = load_onnx(folder.path() / "m.onnx");
    ASSERT_EQ(loaded.inputs().size(), 1);
    EXPECT_EQ(loaded.inputs()[0].shape, Extents{"n"});
    EXPECT_THAT(reference::to_lanes<double>(evaluate(loaded, {array_of({1, 2, 3}, {3})})[0]), are({6, 2}));
    EXPECT_EQ(load_onnx_metadata(folder.path() / "m.onnx"), OnnxMetadata({{"author", "Zoë"}}));

    graph.output("z", cummax(x, 0));
    EXPECT_THAT([&] { save_onnx(folder.path() / "m.onnx", graph); },
                ThrowsMessage<Unsupported>(HasSubstr("node 'cummax'")));
    EXPECT_EQ(load_onnx(folder.path() / "m.onnx").outputs().size(), 1);
}

}  // namespace
}  // namespace ferrule::test
