# Small kernels, each with the kind of bug in the public report under `after`. The kernels and labels are model-written.
# `finding` is a pattern that "kind: text" of the first finding must match. A `dump_*` script writes two files for `diff`.
# Diagnosis was not run on those marked `held_out` while it was developed.
softmax_without_maximum:
  ops: [Softmax]
  finding: 'overflow'
  after: https://github.com/NVIDIA/FasterTransformer/issues/43
gather_negative_index:
  ops: [Gather]
  finding: 'negative'
  after: https://github.com/bh107/bohrium/issues/586
pool_int16_accumulator:
  ops: [GlobalAveragePool]
  finding: '16.bit|int16'
  after: https://github.com/ARM-software/CMSIS_5/pull/897
maxpool_window_in_padding:
  ops: [MaxPool]
  finding: 'last window|starts in the pad'
  after: https://github.com/tracel-ai/burn/issues/5791
layernorm_one_pass:
  ops: [LayerNormalization]
  finding: 'cancel|variance'
  after: https://github.com/tracel-ai/burn/issues/5607
reduce_max_from_flt_min:
  ops: [ReduceMax]
  finding: 'initial|starts? (at|from)|clamped below'
  after: https://github.com/openvinotoolkit/openvino/pull/5494
rmsnorm_float16_squares:
  ops: [RMSNormalization]
  finding: 'overflow'
  after: https://github.com/xlite-dev/LeetCUDA/pull/335
attention_masked_row:
  ops: [Attention]
  finding: 'masked'
  after: https://github.com/tracel-ai/burn/issues/4694
attention_group_size:
  ops: [Attention]
  finding: 'head'
  after: https://github.com/PSAL-POSTECH/ONNXim/issues/33
int4_zero_extended:
  ops: [DequantizeLinear]
  finding: 'uint4|unsigned|sign.exten'
  after: https://github.com/tile-ai/tilelang/issues/2482
dequantize_negative_axis:
  ops: [DequantizeLinear]
  finding: 'negative.*axis|axis.*negative|scale.*along|axis='
  after: https://github.com/apple/coreai-torch/pull/24
matmul_first_batch:
  ops: [MatMul]
  finding: 'batch'
  after: https://github.com/numpy/numpy-quaddtype/issues/87
conv_batchnorm_bias:
  ops: [Conv, BatchNormalization]
  finding: 'fus|fold'
  after: https://github.com/Tencent/ncnn/issues/1339
dump_row_stride:
  finding: 'stride|pitch|padded'
  after: https://github.com/luxonis/depthai-core/pull/1238
dump_nibbles_swapped:
  finding: 'nibble|pair'
  after: https://github.com/openvinotoolkit/openvino/pull/32144
sigmoid_as_a_ratio:
  ops: [Sigmoid]
  finding: 'overflow'
  after: https://github.com/clab/dynet/issues/1525
  held_out: true
softmax_maximum_from_zero:
  ops: [Softmax]
  finding: 'underflow|negative|below -'
  after: https://github.com/FluxML/NNlib.jl/pull/43
  held_out: true
argmax_8_bit_index:
  ops: [ArgMax]
  finding: '8.bit|256'
  after: https://github.com/plaidml/plaidml/issues/1216
  held_out: true
add_int64_as_double:
  ops: [Add]
  finding: 'float64|double|2\^53'
  after: https://github.com/RayforceDB/rayforce/issues/412
  held_out: true
reduce_min_by_negation:
  ops: [ReduceMin]
  finding: 'least|-2,?147|overflow'
  after: https://github.com/tenstorrent/tt-metal/issues/44750
  held_out: true
pool_float16_accumulator:
  ops: [GlobalAveragePool]
  finding: 'accumul'
  after: https://github.com/huggingface/candle/pull/3719
  held_out: true
dump_vector_halves:
  finding: '^layout'
  after: https://github.com/aous72/OpenJPH/pull/336
  held_out: true
