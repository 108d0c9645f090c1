"""IREE's compiler and CPU runtime, behind ONNX's Backend API.

pip install onnx iree-base-compiler iree-base-runtime
vxcheck run builtin:first -e onnx:examples/iree/backend.py
"""

import iree.compiler
import iree.runtime
import numpy as np
import onnx
from iree.compiler import ir, version
from iree.compiler.extras import onnx_importer

__version__ = version.VERSION
# Left to itself, IREE would compute float64 in float32.
FLAGS = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false"]


class Compiled:
    def __init__(self, model: onnx.ModelProto) -> None:
        info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
        module = info.create_module(context=ir.Context()).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        try:
            binary = iree.compiler.compile_str(module.get_asm(), target_backends=["llvm-cpu"], extra_args=FLAGS)
        except iree.compiler.CompilerToolError as error:
            # The diagnostic itself, without the command line around it.
            raise RuntimeError(str(error).partition(" error: ")[2].partition("\n")[0] or str(error)) from None
        self.function = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[model.graph.name]
        self.dtypes = [onnx.helper.tensor_dtype_to_np_dtype(y.type.tensor_type.elem_type) for y in model.graph.output]

    def run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        results = self.function(*inputs)
        arrays = map(np.array, results if isinstance(results, tuple | list) else [results])
        # IREE's integers are signless, and come back as signed ones.
        return [y.view(dtype) if dtype.kind == "u" else y for y, dtype in zip(arrays, self.dtypes)]


prepare = Compiled
