"""Adds the models of ONNX's node tests to a fuzzer's corpus, so that it starts with every operator.

Each comes twice: as it is, and with its small inputs as constants, which reach the importer's arithmetic.
"""

import sys
from pathlib import Path

import onnx

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
MOST_BYTES = 2048


def main(corpus):
    for case in NODE_TESTS.iterdir():
        model = onnx.load(case / "model.onnx")
        if "_expanded" in case.name or model.ByteSize() > MOST_BYTES:
            continue
        onnx.save(model, corpus / case.name)
        for number, port in list(enumerate(model.graph.input))[1:]:
            path = case / f"test_data_set_0/input_{number}.pb"
            if port.type.HasField("tensor_type") and path.stat().st_size < 200:
                model.graph.initializer.append(onnx.load_tensor(path))
                model.graph.initializer[-1].name = port.name
        if model.graph.initializer:
            onnx.save(model, corpus / f"{case.name}-constant")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
