# Reductions, searches and scans. Axis -1 is the outermost.
vectors: ../../vectors/timvx/reduction.npz
x-kinds: &kinds
  - [float32, null]
  - [float16, null]
  - [uint8, {scale: 0.03125, zero_point: 120}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-two: &two [[float32, null], [uint8, {scale: 0.03125, zero_point: 120}]]
x-axes: &axes [[[0], false], [[-1, 1], true], [[2, 0, 2], false]]
cases:
  - name: reduce
    op: $op
    matrix:
      op: [timvx.ReduceMean, timvx.ReduceMax, timvx.ReduceMin]
      axis, keep_dims: *axes
      dtype, quant: *kinds
    attrs: {axis: $axis, keep_dims: $keep_dims}
    inputs: [{<<: *x, shape_whcn: [9, 4, 3, 2]}]
    golden: *y

  - name: sum
    op: timvx.ReduceSum
    matrix:
      axis, keep_dims: *axes
      dtype, quant, out:
        - [float32, null, null]
        - [float16, null, null]
        - [uint8, {scale: 0.03125, zero_point: 126}, {scale: 0.25, zero_point: 100}]
    attrs: {axis: $axis, keep_dims: $keep_dims}
    inputs: [{<<: *x, shape_whcn: [9, 4, 3, 2]}]
    golden: {<<: *y, quant: $out}

  - name: sum_of_narrow_integers
    op: timvx.ReduceSum
    attrs: {axis: [0], keep_dims: false}
    inputs: [{dtype: uint8, shape_whcn: [300, 3], random: {low: 200, high: 255}}]
    golden: {dtype: int32, data: frozen}

  - name: product
    op: timvx.ReduceProd
    matrix: {"axis, keep_dims": *axes, dtype: [float32, float16]}
    attrs: {axis: $axis, keep_dims: $keep_dims}
    inputs: [{dtype: $dtype, shape_whcn: [5, 4, 3, 2], cycle: [1.5, -0.75, 1.25, 2, -1, 0.625, 0.875]}]
    golden: {dtype: $dtype, data: frozen}

  - name: truth
    op: $op
    matrix:
      op, most, odd: [[timvx.ReduceAll, 1, 0], [timvx.ReduceAny, 0, 1]]
      axis, keep_dims: [[[0], false], [[1], true], [[2, 0, 2], false]]
    attrs: {axis: $axis, keep_dims: $keep_dims}
    inputs:
      - dtype: bool
        shape_whcn: [2, 3, 2, 4]
        cycle: [$most, $most, $most, $odd, $most, $most, $most, $most, $most, $most, $most]
    golden: {dtype: bool, data: frozen}

  - name: moments
    op: timvx.Moments
    matrix: {"axes, keep_dims": *axes, "dtype, quant": *kinds}
    attrs: {axes: $axes, keep_dims: $keep_dims}
    inputs: [{<<: *x, shape_whcn: [9, 4, 3, 2]}]
    golden: [*y, *y]

  - name: first_extreme
    # With five values in all, most rows hold a tie.
    op: $op
    matrix:
      op: [timvx.ArgMax, timvx.ArgMin]
      axis: [0, 1, -1]
      quant: [null, {scale: 0.1, zero_point: 2}]
    attrs: {axis: $axis}
    inputs: [{dtype: int8, quant: $quant, shape_whcn: [17, 4, 3], random: {low: -2, high: 2}}]
    golden: {dtype: int32, data: frozen}

  - name: top_k
    op: timvx.Topk
    matrix: {"axis, k": [[0, 5], [1, 4], [-1, 1]], "dtype, quant": *two}
    attrs: {k: $k, axis: $axis}
    inputs: [{<<: *x, shape_whcn: [17, 4, 3]}]
    golden: [*y, {dtype: int32, data: frozen}]

  - name: running_sum
    op: timvx.CumSum
    matrix:
      exclusive: [0, 1]
      reverse: [0, 1]
      axis, dtype: [[0, float32], [1, int32], [-1, float16]]
    attrs: {axis: $axis, exclusive: $exclusive, reverse: $reverse}
    inputs: [{dtype: $dtype, shape_whcn: [9, 4, 3], random: {low: -50, high: 50}}]
    golden: {dtype: $dtype, data: frozen}
