#include "names/name_table.hpp"

#include "ferrule/autodiff.hpp"
#include "ferrule/nn/optimizer.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/ops/backward.hpp"
#include "ferrule/tensor.hpp"

// Each row is compiled and built into a graph, and the page shows its source text.
#define ROW(directml, onnx, ...) \
    (static_cast<void>(__VA_ARGS__), families_.back().rows.push_back({directml, onnx, #__VA_ARGS__}))

namespace ferrule::test {
namespace {

/// The members are the operands that the rows mention, so they have the names that a reader should see.
// NOLINTBEGIN(readability-identifier-naming)
class Builder {
public:
    std::vector<NameFamily> build() && {
        arithmetic();
        logic();
        activations();
        movement();
        indexing();
        generators();
        reductions();
        layers();
        images();
        sequences();
        quantised();
        control();
        training();
        return std::move(families_);
    }

private:
    void family(std::string_view title) { families_.push_back({title, {}}); }

    Value input(DType dtype, const Extents& extents) {
        return graph.input(std::to_string(graph.inputs().size()), dtype, extents);
    }

    void arithmetic() {
        family("Arithmetic");
        ROW("ELEMENT_WISE_ABS", "Abs", abs(x));
        ROW("ELEMENT_WISE_ACOS", "Acos", acos(x));
        ROW("ELEMENT_WISE_ACOSH", "Acosh", acosh(x));
        ROW("ELEMENT_WISE_ASIN", "Asin", asin(x));
        ROW("ELEMENT_WISE_ASINH", "Asinh", asinh(x));
        ROW("ELEMENT_WISE_ATAN", "Atan", atan(x));
        ROW("ELEMENT_WISE_ATANH", "Atanh", atanh(x));
        ROW("ELEMENT_WISE_CEIL", "Ceil", ceil(x));
        ROW("ELEMENT_WISE_COS", "Cos", cos(x));
        ROW("ELEMENT_WISE_COSH", "Cosh", cosh(x));
        ROW("ELEMENT_WISE_ERF", "Erf", erf(x));
        ROW("ELEMENT_WISE_EXP", "Exp", exp(x));
        ROW("", "Expm1", expm1(x));
        ROW("ELEMENT_WISE_FLOOR", "Floor", floor(x));
        ROW("ELEMENT_WISE_LOG", "Log", log(x));
        ROW("", "Log1p", log1p(x));
        ROW("ELEMENT_WISE_ROUND", "Round", round(x));
        ROW("ELEMENT_WISE_SIGN", "Sign", sign(x));
        ROW("ELEMENT_WISE_SIN", "Sin", sin(x));
        ROW("ELEMENT_WISE_SINH", "Sinh", sinh(x));
        ROW("ELEMENT_WISE_SQRT", "Sqrt", sqrt(x));
        ROW("ELEMENT_WISE_TAN", "Tan", tan(x));
        ROW("ELEMENT_WISE_TANH ACTIVATION_TANH", "Tanh", tanh(x));
        ROW("ELEMENT_WISE_ADD ELEMENT_WISE_ADD1", "Add Sum", x + y);
        ROW("ELEMENT_WISE_SUBTRACT", "Sub", x - y);
        ROW("ELEMENT_WISE_MULTIPLY", "Mul Scale", x * y);
        ROW("ELEMENT_WISE_DIVIDE", "Div", x / y);
        ROW("ELEMENT_WISE_NEGATE", "Neg", -x);
        ROW("ELEMENT_WISE_RECIP", "Reciprocal", 1 / x);
        ROW("ELEMENT_WISE_IDENTITY ACTIVATION_IDENTITY", "Identity", x);
        ROW("ELEMENT_WISE_ATAN_YX", "", atan2(y, x));
        ROW("ELEMENT_WISE_CLIP ELEMENT_WISE_CLIP1", "Clip", clip(x, low, high));
        ROW("ELEMENT_WISE_POW ELEMENT_WISE_CONSTANT_POW", "Pow", pow(x, y));
        ROW("ELEMENT_WISE_DIFFERENCE_SQUARE", "", square(x - y));
        ROW("ELEMENT_WISE_MAX ELEMENT_WISE_THRESHOLD", "Max", maximum(x, y));
        ROW("ELEMENT_WISE_MIN", "Min", minimum(x, y));
        ROW("ELEMENT_WISE_MEAN", "Mean", (x + y) / 2);
        ROW("ELEMENT_WISE_MODULUS_FLOOR", "Mod", mod(x, y));
        ROW("ELEMENT_WISE_MODULUS_TRUNCATE", "Mod", fmod(x, y));
        ROW("CAST", "Cast CastLike", cast(x, f16));
        ROW("", "BitCast", bit_cast(x, i32));
    }

    void logic() {
        family("Logic and bits");
        ROW("ELEMENT_WISE_BIT_AND ELEMENT_WISE_LOGICAL_AND", "And BitwiseAnd", i & j);
        ROW("ELEMENT_WISE_BIT_OR ELEMENT_WISE_LOGICAL_OR", "Or BitwiseOr", i | j);
        ROW("ELEMENT_WISE_BIT_XOR ELEMENT_WISE_LOGICAL_XOR", "Xor BitwiseXor", i ^ j);
        ROW("ELEMENT_WISE_BIT_NOT ELEMENT_WISE_LOGICAL_NOT", "Not BitwiseNot", ~i);
        ROW("ELEMENT_WISE_BIT_COUNT", "", popcount(i));
        ROW("ELEMENT_WISE_BIT_SHIFT_LEFT", "BitShift", shift_left(i, j));
        ROW("ELEMENT_WISE_BIT_SHIFT_RIGHT", "BitShift", shift_right(i, j));
        ROW("ELEMENT_WISE_LOGICAL_EQUALS", "Equal", x == y);
        ROW("ELEMENT_WISE_LOGICAL_GREATER_THAN", "Greater", x > y);
        ROW("ELEMENT_WISE_LOGICAL_GREATER_THAN_OR_EQUAL", "GreaterOrEqual", x >= y);
        ROW("ELEMENT_WISE_LOGICAL_LESS_THAN", "Less", x < y);
        ROW("ELEMENT_WISE_LOGICAL_LESS_THAN_OR_EQUAL", "LessOrEqual", x <= y);
        ROW("ELEMENT_WISE_IF", "Where", where(condition, x, y));
        ROW("ELEMENT_WISE_IS_INFINITY", "IsInf", isinf(x));
        ROW("ELEMENT_WISE_IS_NAN", "IsNaN", isnan(x));
    }

    void activations() {
        family("Activations");
        ROW("ACTIVATION_CELU", "Celu", celu(x, alpha));
        ROW("ACTIVATION_ELU", "Elu", elu(x, alpha));
        ROW("ACTIVATION_GELU", "Gelu", gelu(x));
        ROW("", "Gelu", gelu_tanh(x));
        ROW("", "GeGLU", gelu(x) * y);
        ROW("ACTIVATION_HARDMAX ACTIVATION_HARDMAX1", "Hardmax", hardmax(x, axes));
        ROW("ACTIVATION_HARD_SIGMOID", "HardSigmoid", hard_sigmoid(x, alpha, beta));
        ROW("ACTIVATION_HARD_SWISH", "", x * hard_sigmoid(x, alpha, beta));
        ROW("", "HardSwish", hard_swish(x));
        ROW("ACTIVATION_LEAKY_RELU ACTIVATION_PARAMETERIZED_RELU", "LeakyRelu PRelu", leaky_relu(x, alpha));
        ROW("ACTIVATION_LINEAR VALUE_SCALE_2D", "Affine ImageScaler", x * alpha + beta);
        ROW("ACTIVATION_LOG_SOFTMAX ACTIVATION_LOG_SOFTMAX1", "LogSoftmax", log_softmax(x, axes));
        ROW("", "Mish", mish(x));
        ROW("ACTIVATION_PARAMETRIC_SOFTPLUS", "ParametricSoftplus", softplus(x * beta) * alpha);
        ROW("ACTIVATION_RELU", "Relu", relu(x));
        ROW("ACTIVATION_SCALED_ELU", "Selu", selu(x, alpha, beta));
        ROW("ACTIVATION_SCALED_TANH", "ScaledTanh", tanh(x * beta) * alpha);
        ROW("ACTIVATION_SHRINK", "Shrink", shrink(x, alpha, beta));
        ROW("ACTIVATION_SIGMOID", "Sigmoid", sigmoid(x));
        ROW("ACTIVATION_SOFTMAX ACTIVATION_SOFTMAX1", "Softmax", softmax(x, axes));
        ROW("ACTIVATION_SOFTPLUS", "Softplus", softplus(x));
        ROW("ACTIVATION_SOFTSIGN", "Softsign", softsign(x));
        ROW("ACTIVATION_SWISH", "Swish", swish(x, alpha));
        ROW("", "SwiGLU", swish(x, alpha) * y);
        ROW("ACTIVATION_THRESHOLDED_RELU", "ThresholdedRelu", thresholded_relu(x, alpha));
    }

    void movement() {
        family("Movement");
        ROW("", "Reshape Flatten", reshape(x, shape));
        ROW("", "Squeeze", squeeze(x, {0}));
        ROW("", "Unsqueeze", expand_dims(x, axes));
        ROW("", "Transpose", permute(x, {0, 2, 3, 1}));
        ROW("", "Expand", broadcast_to(x, shape));
        ROW("DEPTH_TO_SPACE DEPTH_TO_SPACE1", "DepthToSpace", depth_to_space(x, 2, BlockOrder::block_major));
        ROW("SPACE_TO_DEPTH SPACE_TO_DEPTH1", "SpaceToDepth", space_to_depth(x, 2, BlockOrder::block_major));
        ROW("JOIN", "Concat ConcatFromSequence", concat({x, y}, axis));
        ROW("SPLIT", "Split SplitToSequence", split(x, axis, {1, 3}));
        ROW("SLICE SLICE1", "Slice DynamicSlice Crop", slice(x, axis, {.start = 1, .step = 2}));
        ROW("PADDING PADDING1", "Pad CenterCropPad", pad(x, {1, 1}, {1, 1}, {PadMode::reflect}));
        ROW("TILE", "Tile", tile(x, {1, 1, 2, 2}));
        ROW("UNFOLD", "", unfold(x, window));
        ROW("FOLD", "Col2Im", fold(x, {4, 4}, window));
    }

    void indexing() {
        family("Indexing and sorting");
        const Value tuples = input(i64, {1, 1});
        const Value lengths = input(i64, {4, 1});
        const Value& starts = lengths;
        const Value keep = input(boolean, {4});
        const Value boxes = input(f32, {1, 5, 4});
        const Value scores = input(f32, {1, 2, 5});
        ROW("GATHER", "Gather", take(x, i, axis));
        ROW("GATHER_ELEMENTS", "GatherElements", take_along_axis(x, i, axis));
        ROW("GATHER_ND GATHER_ND1", "GatherND", gather_nd(x, tuples));
        ROW("SCATTER_ELEMENTS", "Scatter ScatterElements", scatter_along_axis(x, i, y, axis));
        ROW("SCATTER_ND", "ScatterND", scatter_nd(x, tuples, y));
        ROW("", "TfIdfVectorizer", scatter_along_axis(x, i, y, axis, Combine::add));
        ROW("", "TensorScatter", update_slice(x, y, starts, axis));
        ROW("REVERSE_SUBSEQUENCES", "ReverseSequence", reverse_subsequences(x, lengths, axis));
        ROW("", "Trilu", tril(x));
        ROW("", "Trilu", triu(x));
        ROW("TOP_K TOP_K1", "TopK", top_k(x, 2, axis));
        ROW("NONZERO_COORDINATES", "NonZero", nonzero(x));
        ROW("", "Compress", compress(x, keep, axis));
        ROW("", "Unique", unique(x));
        ROW("", "NonMaxSuppression", non_max_suppression(boxes, scores));
    }

    void generators() {
        family("Generators");
        const Value state = input(u32, {6});
        const RandomKey key = next_random_key(graph);
        ROW("", "Constant", graph.constant(Tensor::zeros(f32, {2})));
        ROW("FILL_VALUE_CONSTANT", "ConstantOfShape ConstantFill", full(graph, f32, shape, alpha));
        ROW("FILL_VALUE_SEQUENCE", "Range", arange(graph, 5, f32) * alpha + beta);
        ROW("DIAGONAL_MATRIX", "EyeLike", eye(graph, f32, 4, 4));
        ROW("DIAGONAL_MATRIX1", "", where(tril(triu(full(graph, boolean, shape, 1), -1), 1), alpha, x));
        ROW("ONE_HOT", "OneHot", one_hot(i, 10, axis));
        ROW("", "Shape Size", shape_of(x));
        ROW("RANDOM_GENERATOR", "", philox(state, shape));
        ROW("", "RandomUniform RandomUniformLike", random_uniform(key, shape));
        ROW("", "RandomNormal RandomNormalLike", random_normal(key, shape));
        ROW("", "Bernoulli Dropout", random_bernoulli(key, x));
        ROW("", "Multinomial", random_categorical(key, x, 5));
    }

    void reductions() {
        family("Reductions");
        ROW("REDUCE", "ReduceSum", sum(x, axes));
        ROW("REDUCE", "ReduceMean GlobalAveragePool", mean(x, axes));
        ROW("REDUCE", "ReduceProd", prod(x, axes));
        ROW("REDUCE", "ReduceMax GlobalMaxPool", max(x, axes));
        ROW("REDUCE", "ReduceMin", min(x, axes));
        ROW("REDUCE", "ReduceL1", sum(abs(x), axes));
        ROW("REDUCE", "ReduceL2", norm(x, axes));
        ROW("REDUCE", "ReduceSumSquare", sum(square(x), axes));
        ROW("REDUCE", "ReduceLogSum", log(sum(x, axes)));
        ROW("REDUCE", "ReduceLogSumExp", logsumexp(x, axes));
        ROW("REDUCE ARGMAX", "ArgMax", argmax(x, axis));
        ROW("REDUCE ARGMIN", "ArgMin", argmin(x, axis));
        ROW("CUMULATIVE_SUMMATION", "CumSum", cumsum(x, axis));
        ROW("CUMULATIVE_PRODUCT", "CumProd", cumprod(x, axis));
    }

    void layers() {
        family("Layers");
        const Value offsets = input(f32, {1, 2, 4, 4});
        const Value targets = input(i64, {1, 4, 4});
        ROW("CONVOLUTION", "Conv", conv(x, weights));
        ROW("CONVOLUTION", "ConvTranspose", conv_transpose(x, weights));
        ROW("", "DeformConv", deform_conv(x, weights, offsets));
        ROW("GEMM", "Gemm MatMul", matmul(x, y));
        ROW("", "Einsum", einsum("...ij,...jk", {x, y}));
        ROW("", "Det", determinant(x));
        ROW("BATCH_NORMALIZATION", "BatchNormalization", batch_norm(x, means, variances));
        ROW("MEAN_VARIANCE_NORMALIZATION MEAN_VARIANCE_NORMALIZATION1 MEAN_VARIANCE_NORMALIZATION2",
            "MeanVarianceNormalization", mean_variance_norm(x, axes));
        ROW("", "InstanceNormalization", instance_norm(x));
        ROW("", "GroupNormalization", group_norm(x, 2));
        ROW("", "LayerNormalization", layer_norm(x, axis));
        ROW("", "RMSNormalization", rms_norm(x, axis));
        ROW("LOCAL_RESPONSE_NORMALIZATION", "LRN", local_response_norm(x, 3));
        ROW("LP_NORMALIZATION", "LpNormalization", lp_normalize(x, axis, 2));
        ROW("", "NegativeLogLikelihoodLoss", nll_loss(x, targets));
        ROW("", "SoftmaxCrossEntropyLoss", cross_entropy(x, targets));
    }

    void images() {
        family("Pooling and images");
        const Value grid = input(f32, {1, 3, 3, 2});
        const Value transforms = input(f32, {1, 2, 3});
        const Value boxes = input(f32, {3, 4});
        const Value samples = input(i64, {3});
        const std::vector<PixelMap> maps(2);
        ROW("AVERAGE_POOLING AVERAGE_POOLING1", "AveragePool", average_pool(x, window));
        ROW("LP_POOLING LP_POOLING1", "LpPool GlobalLpPool", lp_pool(x, 2, window));
        ROW("MAX_POOLING MAX_POOLING1 MAX_POOLING2", "MaxPool", max_pool(x, window));
        ROW("MAX_POOLING1 MAX_POOLING2", "MaxPool", argmax_pool(x, window));
        ROW("MAX_UNPOOLING", "MaxUnpool", max_unpool(x, i, {8, 8}));
        ROW("ROI_ALIGN ROI_ALIGN1", "RoiAlign", roi_align(x, boxes, samples, {7, 7}));
        ROW("ROI_POOLING", "MaxRoiPool", roi_pool(x, boxes, samples, {7, 7}));
        ROW("RESAMPLE UPSAMPLE_2D", "Resize Upsample", rescale(x, {2, 2}));
        ROW("", "Resize", resize(x, {8, 8}));
        ROW("RESAMPLE1 RESAMPLE2 RESAMPLE3", "", resize(x, {8, 8}, maps, {.antialias = true}));
        ROW("", "GridSample", grid_sample(x, grid));
        ROW("", "AffineGrid", affine_grid(transforms, {8, 8}));
    }

    void sequences() {
        family("Sequences and signals");
        const Value steps = input(f32, {2, 2, 4});
        const Value signal = input(f32, {1, 16, 1});
        const Value taps = input(f32, {2, 1, 3});
        const Value cosines = input(f32, {2});
        const Value& sines = cosines;
        const auto gates = [&](int count) { return RecurrentWeights{input(f32, {count, 4}), input(f32, {count, 1})}; };
        ROW("RNN", "RNN", rnn(steps, gates(1)));
        ROW("GRU", "GRU", gru(steps, gates(3)));
        ROW("LSTM", "LSTM", lstm(steps, gates(4)));
        ROW("MULTIHEAD_ATTENTION MULTIHEAD_ATTENTION1", "Attention ai.onnx.preview.FlexAttention",
            attention(queries, keys, values));
        ROW("", "LinearAttention", linear_attention(queries, keys, values));
        ROW("", "RotaryEmbedding", rotary_embedding(x, cosines, sines));
        ROW("", "CausalConvWithState", causal_conv(steps, taps));
        ROW("", "DFT", dft(signal));
        ROW("", "STFT", stft(signal, 8, 4));
        ROW("", "HannWindow HammingWindow BlackmanWindow", cosine_window(graph, WindowKind::hann, 8));
        ROW("", "MelWeightMatrix", mel_filters(graph, {80, 400, 16000, 0, 8000}));
    }

    void quantised() {
        family("Quantised");
        const Value scale = input(f32, {});
        const Value zero = input(u8, {});
        const Value q = input(u8, shape);
        const Value w = input(u8, {4, 4, 1, 1});
        const Quantized a{q, scale, zero};
        const Quantized& b = a;
        const Quantized filter{w, scale, zero};
        ROW("QUANTIZE ELEMENT_WISE_QUANTIZE_LINEAR", "QuantizeLinear", quantize(x, scale, zero));
        ROW("DEQUANTIZE ELEMENT_WISE_DEQUANTIZE_LINEAR", "DequantizeLinear", dequantize(q, scale, zero));
        ROW("DYNAMIC_QUANTIZE_LINEAR", "DynamicQuantizeLinear", dynamic_quantize(x));
        ROW("MATRIX_MULTIPLY_INTEGER", "MatMulInteger", matmul_integer(q, zero, q, zero));
        ROW("CONVOLUTION_INTEGER", "ConvInteger", conv_integer(q, zero, w, zero));
        ROW("MATRIX_MULTIPLY_INTEGER_TO_FLOAT", "", quantized_matmul(a, b));
        ROW("QUANTIZED_LINEAR_MATRIX_MULTIPLY", "QLinearMatMul", quantize(quantized_matmul(a, b), scale, zero));
        ROW("QUANTIZED_LINEAR_CONVOLUTION", "QLinearConv", quantize(quantized_conv(a, filter), scale, zero));
        ROW("ELEMENT_WISE_QUANTIZED_LINEAR_ADD", "", quantize(dequantize(a) + dequantize(b), scale, zero));
        ROW("QUANTIZED_LINEAR_AVERAGE_POOLING", "", quantize(average_pool(dequantize(a), window), scale, zero));
    }

    void control() {
        family("Control");
        const Branch first = [&] { return std::vector{x}; };
        const Branch second = [&] { return std::vector{y}; };
        const auto goes_on = [&](const std::vector<Value>& /*carried*/) { return condition; };
        const auto body = [](const std::vector<Value>& carried, const auto&... /*elements*/) {
            return LoopResult{carried};
        };
        ROW("", "If", if_else(condition, first, second));
        ROW("", "Loop", while_loop({x}, goes_on, body));
        ROW("", "Loop Scan", loop(1, {x}, body, {.sequences = {y}}));
        ROW("", "SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap",
            std::vector<Value>{x, y});
        ROW("", "Optional OptionalGetElement OptionalHasElement", std::optional<Value>(x));
    }

    void training() {
        family("Training");
        const Value gradient = y;
        const Value squares = y;
        const Value boxes = input(f32, {1, 4});
        const Value samples = input(i64, {1});
        const Value pooled = input(f32, {1, 4, 2, 2});
        ROW("ACTIVATION_RELU_GRAD", "", relu_gradient(gradient, x));
        ROW("ELEMENT_WISE_CLIP_GRAD ELEMENT_WISE_CLIP_GRAD1", "", clip_gradient(gradient, x, low, high));
        ROW("AVERAGE_POOLING_GRAD", "", average_pool_gradient(pooled, shape, window));
        ROW("MAX_POOLING_GRAD", "", max_pool_gradient(pooled, x, window));
        ROW("BATCH_NORMALIZATION_GRAD", "", batch_norm_gradient(gradient, x, means, variances));
        ROW("BATCH_NORMALIZATION_TRAINING", "BatchNormalization", batch_norm_training(x));
        ROW("BATCH_NORMALIZATION_TRAINING_GRAD", "", batch_norm_training_gradient(gradient, x, means, variances));
        ROW("LOCAL_RESPONSE_NORMALIZATION_GRAD", "", local_response_norm_gradient(gradient, x, 3));
        ROW("RESAMPLE_GRAD RESAMPLE_GRAD1", "", gradients({resize(x, {2, 2})}, {pooled}, {x}));
        ROW("SLICE_GRAD", "", gradients({slice(x, axis, {.step = -1})}, {gradient}, {x}));
        ROW("ROI_ALIGN_GRAD", "",
            gradients({roi_align(x, boxes, samples, {2, 2}, {.fewest_points = 2, .most_points = 2})}, {pooled}, {x}));
        ROW("ADAM_OPTIMIZER", "ai.onnx.preview.training.Adam", nn::adam(alpha));
        ROW("", "ai.onnx.preview.training.Momentum", nn::sgd(alpha, {.momentum = 0.9}));
        ROW("", "ai.onnx.preview.training.Adagrad", x - alpha * gradient / sqrt(squares + square(gradient)));
    }

    std::vector<NameFamily> families_;
    Graph graph;
    Extents shape{1, 4, 4, 4};
    Value x = input(f32, shape);
    Value y = input(f32, shape);
    Value i = input(i64, shape);
    Value j = input(i64, shape);
    Value condition = input(boolean, {});
    Value weights = input(f32, {4, 4, 1, 1});
    Value means = input(f32, {4});
    Value variances = means;
    Value queries = x;
    Value keys = x;
    Value values = x;
    PoolOptions window{.window = {2, 2}};
    Axes axes{2, 3};
    int axis = 3;
    double alpha = 2;
    double beta = 3;
    double low = 0;
    double high = 1;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<NameFamily> name_table() {
    return Builder().build();
}

}  // namespace ferrule::test
