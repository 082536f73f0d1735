import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

FRAMES = 104


@pytest.mark.parametrize("api", ["vulkan", "cuda"])
def test_frames_match_the_command(program, ferrule, require_device, root, api):
    require_device(api)
    model = root / "examples/upscale/x2.onnx"
    try:
        report = program(f"renderer-{api}", model, ".", FRAMES, 92, 68).stdout
    except FileNotFoundError:
        pytest.skip(f"renderer-{api} was not built")
    assert (f"with {FRAMES} submissions and 1 plan" if api == "vulkan" else "with 1 plan") in report

    sizes = set()
    for frame in range(FRAMES):
        ferrule(f"run --device cpu --threads 1 -i small-{frame}.png -o expected.png", model)
        shown = Image.open(f"large-{frame}.png")
        sizes.add(shown.size)
        pixels = np.asarray(shown).astype(int)
        assert pixels[..., :3].std() > 40
        assert (pixels[..., 3] == 255).all()
        assert_allclose(pixels[..., :3], np.asarray(Image.open("expected.png")), atol=1, err_msg=f"frame {frame}")
    assert len(sizes) == FRAMES
