"""Options and old versions of operators that ONNX's node tests leave out, against ONNX Runtime or NumPy in f64."""

from itertools import product

import numpy as np
import pytest

from single_nodes import Cases, Fixed, floats, ints, scalar


def parts(z, dtype=np.float32):
    return np.stack([z.real, z.imag], -1).astype(dtype)


def fourier(c):
    for n in 1, 2, 97, 400, 514, 12000:
        x = c.real(2, n, 2)
        z = x.astype(np.float64) @ [1, 1j]
        atol = 2e-6 * np.sqrt(n)
        c.add("DFT", 17, x, expected=[parts(np.fft.fft(z))], atol=atol)
        c.add("DFT", 20, x, expected=[parts(np.fft.ifft(z))], atol=atol / n, inverse=1)
        c.add("DFT", 17, x[..., :1], expected=[parts(np.fft.rfft(z.real))], atol=atol, onesided=1)
    x = c.real(9, 3, 4, 2, dtype=np.float64)
    z = x @ [1, 1j]
    for n in 5, 16, 17, 300:
        c.add("DFT", 20, x, scalar(n), scalar(0), expected=[parts(np.fft.fft(z, n, 0), np.float64)], atol=1e-12)
        c.add("DFT", 20, x, scalar(n), scalar(0), expected=[np.fft.irfft(z, n, 0)[..., None]], inverse=1, onesided=1)
    c.add("STFT", 17, c.real(2, 1000, 1), scalar(160), Fixed(c.real(400)), scalar(400), atol=2e-3)
    x = c.real(1, 50, 2)
    frames = np.lib.stride_tricks.sliding_window_view(x @ [1, 1j], 12, 1)[:, ::5]
    c.add("STFT", 17, x, scalar(5), None, scalar(12), expected=[parts(np.fft.fft(frames))], onesided=0)
    edges = scalar(20, np.float32), scalar(7600, np.float32)
    c.add("MelWeightMatrix", 17, scalar(80), scalar(400), scalar(16000), *edges)


def resizing(c):
    x = c.real(1, 2, 5, 8)
    for opset, mode in product((9, 10), ("nearest", "linear")):
        c.add("Upsample" if opset == 9 else "Resize", opset, x, floats(1, 1, 2.5, 3), mode=mode)
    c.add("Upsample", 7, x, scales=[1.0, 1.0, 2.0, 1.5], mode="linear")
    c.add("Resize", 10, x, floats(1, 1, 0.5, 1.75))
    placements = "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "tf_half_pixel_for_nn"
    for placement, size in product(placements, ((3, 13), (10, 1))):
        operands = x, floats(), floats(), ints(1, 2, *size)
        for rounding in "round_prefer_floor", "round_prefer_ceil", "floor", "ceil":
            c.add("Resize", 11, *operands, coordinate_transformation_mode=placement, nearest_mode=rounding)
        for mode in "linear", "cubic":
            c.add("Resize", 11, *operands, coordinate_transformation_mode=placement, mode=mode)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear", "extrapolation_value": 3.0}
    c.add("Resize", 13, x, floats(0, 0, 0.2, -0.1, 1, 1, 0.9, 1.2), floats(1, 1, 2, 1.5), **crop)
    c.add("Resize", 18, x, None, floats(0.5, 0.375), axes=[2, 3], mode="cubic", antialias=1, exclude_outside=1)
    c.add("Resize", 19, c.real(1, 1, 3, 4, 5), None, None, ints(1, 1, 5, 3, 9), mode="linear")
    for mode, border, corners in product(("bilinear", "nearest", "bicubic"), ("zeros", "reflection"), (0, 1)):
        grid = c.real(1, 3, 4, 2, low=-1.4, high=1.4)
        c.add("GridSample", 16, x, grid, mode=mode, padding_mode=border, align_corners=corners)


def sliding(c):
    for rank in 1, 2, 3:
        x = c.real(2, 4, *(7, 6, 5)[:rank])
        window, strides, pads = (3, 2, 2)[:rank], (2, 1, 3)[:rank], (1, 0, 1)[:rank] + (2, 1, 0)[:rank]
        shared = {"kernel_shape": window, "strides": strides}
        for padding in {"pads": pads}, {"auto_pad": "SAME_LOWER"}, {"auto_pad": "VALID"}:
            c.add("Conv", 11, x, Fixed(c.real(6, 2, *window)), c.real(6), group=2, **shared, **padding)
            c.add("AveragePool", 7, x, count_include_pad=rank % 2, **shared, **padding)
        spread = {"dilations": (2, 3, 1)[:rank], "pads": pads, **shared}
        c.add("ConvTranspose", 11, x, Fixed(c.real(4, 3, *window)), group=2, output_padding=(1, 0, 2)[:rank], **spread)
        c.add("MaxPool", 12, x, outputs=2, ceil_mode=1, storage_order=rank % 2, **spread)
        c.add("LpPool", 18, x, p=3, **spread)
        c.add("AveragePool", 19, x, ceil_mode=1, **spread)
        counts = [(n + 2 - k) // s + 1 for n, k, s in zip(x.shape[2:], window, strides, strict=True)]
        columns = c.real(2, 3 * np.prod(window), np.prod(counts))
        c.add("Col2Im", 18, columns, ints(*x.shape[2:]), ints(*window), strides=strides, pads=[1] * 2 * rank)
    x, offsets = c.real(2, 4, 7, 6), c.real(2, 24, 3, 7, low=-3, high=3)
    options = {"group": 2, "offset_group": 2, "strides": (2, 1), "dilations": (2, 1), "pads": (1, 2, 1, 0)}
    c.add("DeformConv", 19, x, c.real(6, 2, 3, 2), offsets, c.real(6), c.real(2, 12, 3, 7), **options)
    positions = Fixed(np.array([[[[6, 3], [15, 18]]]]))
    c.add("MaxUnpool", 11, c.real(1, 1, 2, 2), positions, ints(1, 1, 5, 5), kernel_shape=(2, 2), strides=(2, 2))


def regions(c):
    x = c.real(2, 3, 12, 15)
    corners = c.real(6, 2, low=-4, high=20)
    boxes, samples = np.hstack([corners, corners + c.real(6, 2, low=0.2, high=25)]), c.whole(6, high=1)
    shape = {"output_height": 3, "output_width": 4, "spatial_scale": 0.5}
    for points, mode in product((0, 2), ("avg", "max")):
        c.add("RoiAlign", 10, x, boxes, samples, sampling_ratio=points, mode=mode, **shape)
        c.add("RoiAlign", 16, x, boxes, samples, sampling_ratio=points, mode=mode, **shape)
    c.add("RoiAlign", 16, x, boxes[:0], samples[:0], **shape)
    rois = np.hstack([samples[:, None].astype(np.float32), boxes])
    c.add("MaxRoiPool", 7, x, rois, pooled_shape=(3, 4), spatial_scale=0.5)


def quantised(c):
    def tensor(dtype, *shape):
        return c.whole(*shape, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max, dtype=dtype)

    def scale(*shape):
        # With powers of two, no runtime rounds before the last step.
        return Fixed(np.asarray(2 ** -c.whole(*shape, low=6, high=8, dtype=np.float32)))

    for dtype in np.uint8, np.int8:
        a, b, zero = tensor(dtype, 2, 5, 1100), tensor(dtype, 1100, 6), tensor(dtype, 6)
        exact = (a.astype(np.int32) - zero[0]) @ (b.astype(np.int32) - zero)
        c.add("MatMulInteger", 10, a, Fixed(b), scalar(zero[0], dtype), Fixed(zero), expected=[exact])
        x, w = tensor(dtype, 1, 4, 6, 6), Fixed(tensor(dtype, 6, 2, 3, 2))
        middle, last = scalar(np.iinfo(dtype).max - 127, dtype), scalar(0.125, np.float32)
        bias = Fixed(c.whole(6, low=-9999, high=9999, dtype=np.int32))
        c.add("QLinearConv", 10, x, scale(), middle, w, scale(6), middle, last, middle, bias, group=2, pads=[1] * 4)
        c.add("QLinearMatMul", 10, a[..., :40], scale(), middle, Fixed(b[:40]), scale(), middle, last, middle)
        c.add("ConvInteger", 10, x, w, middle, group=2, strides=(2, 1), pads=[1] * 4)
        c.add("QuantizeLinear", 13, c.real(3, 6), scale(6), Fixed(zero), axis=-1)
        c.add("QuantizeLinear", 21, c.real(2, 10), scale(2, 3), Fixed(tensor(dtype, 2, 3)), block_size=4)
    c.add("DequantizeLinear", 10, c.whole(7, low=-(2**20), high=2**20, dtype=np.int32), scale())
    most = np.full((3, 2000), 255, np.uint8)
    c.add("MatMulInteger", 10, most, most.T, expected=[np.full((3, 3), 2000 * 255**2, np.int32)])


def old_versions(c):
    x = c.real(2, 3, 4, 5)
    for op, (opset, axis) in product(("Softmax", "LogSoftmax", "Hardmax"), ((7, 1), (11, -2), (13, 1))):
        c.add(op, opset, x, axis=axis)
    for op in "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp":
        c.add("Reduce" + op, 11, x, axes=(-1, 1), keepdims=0)
    c.add("ReduceMean", 13, c.whole(3, 4, low=-9, high=9, dtype=np.int32), axes=[1])
    c.add("Clip", 7, x, min=-0.25)
    c.add("Pad", 7, x, pads=(0, 0, 1, 2, 0, 0, 3, 0), mode="reflect")
    c.add("Pad", 7, x, pads=(0, 0, -1, 2, 0, 1, 3, -2), value=2.5)
    c.add("Slice", 9, x, starts=(1, -3), ends=(99, -1), axes=(1, 3))
    c.add("Split", 11, x, outputs=2, split=(1, 4), axis=-1)
    c.add("Unsqueeze", 11, x, axes=(-1, 0))
    c.add("TopK", 9, x, outputs=2, k=2, axis=2)
    c.add("Scatter", 9, x, c.whole(2, 1, 4, 5, high=2), c.real(2, 1, 4, 5), axis=1)
    c.add("OneHot", 9, c.whole(2, 3, high=5), scalar(4), floats(-1, 2), axis=1)
    c.add("Gemm", 7, c.real(4, 3), c.real(5, 4), c.real(3, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
    c.add("PRelu", 7, x, Fixed(c.real(3, 1, 1)))
    c.add("BatchNormalization", 7, x, *(Fixed(c.real(3, 4, 5, low=0.5)) for _ in range(4)), spatial=0)
    c.add("LRN", 7, x, size=3, alpha=0.5)
    c.add("GlobalLpPool", 7, x, p=3)
    c.add("Dropout", 7, x, ratio=0.25)
    c.add("Mod", 10, c.whole(9, low=-9, high=9), scalar(-4))
    c.add("DepthToSpace", 7, c.real(1, 8, 2, 3), blocksize=2)


def windows_ml(c):
    x = c.real(2, 3, 4, 5)
    c.add("Affine", 7, x, alpha=2.0, beta=-1.0)
    c.add("ImageScaler", 7, x, scale=0.5, bias=(1.0, 2.0, 3.0))
    c.add("Crop", 7, x, border=(1, 0, 2, 1))
    c.add("Crop", 7, x, border=(1, 1, 0, 0), scale=(2, 3))
    c.add("ScaledTanh", 7, x, alpha=2.0, beta=0.5)
    c.add("ParametricSoftplus", 7, x, alpha=2.0, beta=0.5)
    c.add("ThresholdedRelu", 7, x, alpha=0.25)
    c.add("Scale", 7, x, scale=3.0)
    c.add("DynamicSlice", 7, x, ints(1), ints(-1), ints(3))
    for across, divides in product((0, 1), (0, 1)):
        c.add("MeanVarianceNormalization", 7, x, across_channels=across, normalize_variance=divides)
    c.add("ConstantFill", 7, x, expected=[np.full((*x.shape, 2), 1.5, np.float32)], value=1.5, extra_shape=[2])
    c.add("Upsample", 1, x, expected=[x.repeat(2, 2).repeat(3, 3)], height_scale=2.0, width_scale=3.0)


def extreme_shapes(c):
    for shape in (2, 1, 3, 2, 1, 2, 3, 2), (2, 0, 3):
        x, rank = c.real(*shape), len(shape)
        c.add("Transpose", 13, x)
        c.add("Softmax", 13, x, axis=2)
        c.add("ReduceSum", 13, x, ints(1, -1))
        c.add("CumSum", 14, x, scalar(2), reverse=1)
        c.add("Concat", 13, x, x, axis=1)
        c.add("Tile", 13, x, ints(*[2] * rank))
        c.add("Pad", 13, x, ints(*[1] * 2 * rank))
        c.add("Gather", 13, x, c.whole(0, high=1), axis=2)
        c.add("ScatterElements", 16, x, c.whole(*shape, high=2), c.real(*shape), axis=2, reduction="add")
        c.add("TopK", 11, x, ints(2), outputs=2, axis=2)
        c.add("ArgMax", 13, x, axis=2)
        c.add("MatMul", 13, x, c.real(shape[-1], 4))
        c.add("LayerNormalization", 17, x, c.real(shape[-1]))
        c.add("QuantizeLinear", 13, x, scalar(0.01, np.float32))
        c.add("DFT", 20, x[..., None], expected=[parts(np.fft.fft(x))])
    images = c.real(0, 2, 5, 5)
    c.add("Conv", 11, images, c.real(3, 2, 2, 2))
    c.add("MaxPool", 12, images, kernel_shape=(2, 2))
    c.add("Resize", 13, images, None, floats(1, 1, 2, 1.5), mode="linear")
    for shape in (3, 1, 1), (2, 7, 7), (0, 3, 3):
        x = c.real(*shape)
        c.add("Det", 11, x, expected=[np.linalg.det(x.astype(np.float64)).astype(np.float32)])
    c.add("Det", 11, np.array([[0, 1, 2], [0, 3, 4], [0, 5, 6]], np.float32), expected=[np.float32(0)])


def newest_versions(c):
    x, y = c.real(2, 3, 4), c.real(2, 3, 4)
    c.add("Log1p", 29, x * 1e-6, expected=[np.log1p(x * 1e-6)], atol=0)
    c.add("Expm1", 29, x * 1e-6, expected=[np.expm1(x * 1e-6)], atol=0)
    c.add("SwiGLU", 28, x, y, expected=[x / (1 + np.exp(-2 * x)) * y], alpha=2.0)
    gate = x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    c.add("GeGLU", 29, x, y, expected=[gate * y], approximate="tanh")
    c.add("Mod", 28, x, y, expected=[x % y])
    c.add("MeanVarianceNormalization", 29, x, expected=[(x - x.mean()) / (x.std() + 0.5)], axes=[0, 1, 2], epsilon=0.5)
    matrix = c.real(3, 5)
    c.add("Gemm", 29, x, matrix, expected=[x.swapaxes(1, 2) @ matrix], transA=1)
    c.add("Gemm", 29, x[0, :, 0], matrix, matrix[0], expected=[x[0, :, 0] @ matrix + matrix[0]], transA=1)
    c.add("HammingWindow", 29, scalar(9), expected=[np.hamming(9).astype(np.float32)], periodic=0)
    c.add("HammingWindow", 29, scalar(9), expected=[np.hanning(10)[:9].astype(np.float32)], alpha=0.5, beta=0.5)


FAMILIES = fourier, resizing, sliding, regions, quantised, old_versions, newest_versions, windows_ml, extreme_shapes


@pytest.mark.parametrize("family", FAMILIES)
def test_variants(family, ferrule):
    cases = Cases()
    family(cases)
    assert ferrule("check cases --device cpu").endswith(f"\n{cases.count} passed, 0 failed\n")
