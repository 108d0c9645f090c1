# Tensors past 2^31 bytes, where a 32-bit offset or index wraps. Each case needs about 10 GB of memory, so run them with -j 1.
tags: [stress, nightly]
golden: reference
x-bytes: &bytes {dtype: int8, shape: [32769, 65536], cycle: [3, -5, 9, 1, -7, 2, 100, -3, 64, -90, 17]}
cases:
  - {name: copy, op: Identity, inputs: [*bytes]}
  - {name: last_rows, op: Gather, inputs: [*bytes, [32768, 5, 32767]]}
  - {name: last_columns, op: Slice, inputs: [*bytes, [32760, 65530], [32769, 65536]]}
  - {name: relu, op: Relu, inputs: [*bytes]}
  - {name: add, op: Add, inputs: [*bytes, {dtype: int8, shape: [65536], random: {low: -20, high: 20}}]}
  - {name: row_maxima, op: ReduceMax, inputs: [*bytes, [1]]}
