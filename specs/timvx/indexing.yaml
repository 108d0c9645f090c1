# Gathering, scattering and looking up.
vectors: ../../vectors/timvx/indexing.npz
x-kinds: &kinds
  # The last requantises as it moves, and half of its results are ties.
  - [float32, null, null]
  - [uint8, {scale: 0.03125, zero_point: 120}, {scale: 0.0625, zero_point: 101}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $out, data: frozen}
x-index: &index {dtype: int32, random: {low: 0, high: 2}}
cases:
  - name: gather
    op: timvx.Gather
    matrix:
      axis, batch_dims, indices: [[0, 0, [6]], [1, 0, [2, 3]], [2, 0, [5]], [0, 1, [6, 2]], [1, 1, [3, 2, 2]], [1, 2, [6, 3, 2]]]
      dtype, quant, out: *kinds
    attrs: {axis: $axis, batch_dims: $batch_dims}
    inputs: [{<<: *x, shape_whcn: [5, 4, 3, 2]}, {<<: *index, shape_whcn: $indices}]
    golden: *y

  - name: gather_elements
    op: timvx.GatherElements
    matrix: {"axis, indices": [[0, [7, 4, 3]], [1, [5, 2, 3]], [2, [5, 4, 2]]], "dtype, quant, out": *kinds}
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape_whcn: [5, 4, 3]}, {<<: *index, shape_whcn: $indices}]
    golden: *y

  - name: gather_nd
    op: timvx.GatherNd
    matrix: {indices: [[1, 4], [2, 3, 2], [3, 9]], "dtype, quant, out": *kinds}
    inputs: [{<<: *x, shape_whcn: [5, 4, 3]}, {<<: *index, shape_whcn: $indices}]
    golden: *y

  - name: embedding
    op: timvx.EmbeddingLookup
    matrix: {table: [[17, 5], [3, 2, 5]], "dtype, quant, out": *kinds}
    inputs: [{dtype: int32, data: [4, 0, 2, 2]}, {<<: *x, shape_whcn: $table}]
    golden: *y

  - name: hashtable
    op: timvx.HashtableLookup
    matrix: {values: [[4], [9, 4]], "dtype, quant, out": *kinds}
    inputs:
      - {dtype: int32, data: [1234, -292, 0, 123, -11, 5000]}
      - {dtype: int32, data: [-11, 0, 123, 1234]}
      - {<<: *x, shape_whcn: $values}
    golden: [*y, {dtype: uint8, data: frozen}]

  - name: scatter_adds
    # Seven or more points in so small a range repeat.
    op: timvx.ScatterND
    matrix:
      indices, updates: [[[7], [5, 4, 7]], [[2, 11], [5, 11]], [[3, 30], [30]]]
      dtype, quant, out: *kinds
    attrs: {shape: [5, 4, 3]}
    inputs: [{<<: *index, shape_whcn: $indices}, {<<: *x, shape_whcn: $updates}]
    golden: *y

  - name: scatter_into
    op: timvx.ScatterND_ONNX_V16
    matrix:
      reduction, last: [[none, 1], [add, 2], [mul, 2], [max, 2], [min, 2]]
      dtype, quant, out: *kinds
    attrs: {reduction: $reduction}
    inputs:
      - {<<: *x, shape_whcn: [5, 4, 3]}
      - {dtype: int32, shape_whcn: [2, 3], data: [2, 3,  0, 1,  $last, 3]}
      - {<<: *x, shape_whcn: [5, 3]}
    golden: *y

  - name: one_hot
    op: timvx.OneHot
    matrix:
      axis: [0, 1, 2, -1]
      dtype, out: [[float32, null], [int8, {scale: 0.25, zero_point: 9}]]
    attrs: {depth: 4, on_value: 5, off_value: -0.5, axis: $axis}
    inputs: [{dtype: int32, shape_whcn: [3, 2], data: [0, 3, -1, 2, 4, 1]}]
    golden: {dtype: $dtype, quant: $out, data: frozen}
