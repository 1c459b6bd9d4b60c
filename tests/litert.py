"""LiteRT's output of the model in argv[1], for each picture of 32-bit floats on stdin."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

model = Interpreter(sys.argv[1])
model.allocate_tensors()
for picture in np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(-1, 1, 144, 256, 3):
    model.set_tensor(model.get_input_details()[0]["index"], picture)
    model.invoke()
    sys.stdout.buffer.write(model.get_tensor(model.get_output_details()[0]["index"]).tobytes())
