"""LiteRT's outputs of the model in argv[1], for each picture of 32-bit floats on stdin."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

model = Interpreter(sys.argv[1])
model.allocate_tensors()
picture_input = model.get_input_details()[0]
for picture in np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(-1, *picture_input["shape"]):
    model.set_tensor(picture_input["index"], picture)
    model.invoke()
    for output in model.get_output_details():
        sys.stdout.buffer.write(model.get_tensor(output["index"]).tobytes())
