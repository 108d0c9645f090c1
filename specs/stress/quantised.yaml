# Integer kernels on long axes, and on operands at their limits, where 16-bit partial sums saturate or wrap.
tags: [stress]
vectors: ../../vectors/stress/quantised.npz
golden: frozen
x-codes: &codes [73, 22, 90, -120, -6, -66, 62, 76, -25, -22, 42, -84, -35, 12, 97, 51, 70, 44, 60, -33, -106, -16, 41,
  2, -101, 71, -87, 5, 87, -28, -34, -3, 59, -121, -8, -117, -50]
x-weights: &weights [53, 90, 124, 30, 24, 21, -27, 38, -84, 119, 1, -69, -124, 70, -76, 11, 108, 93, 13, -68, -24, 4,
  -39, 89, 20, -37, -10, -59, 41]
x-scales: &scales [0.75, 0.75, 0.25, 0.125, 0.75, 0.5, 0.75, 0.75, 0.5, 0.125, 0.25, 0.125, 0.375, 0.75, 0.75, 0.5,
  0.75, 0.125, 0.125, 0.375, 0.125, 0.375, 0.25, 0.75, 0.75, 0.75, 0.75, 0.375, 0.125, 0.75, 0.25, 0.5, 0.5, 0.75, 0.75,
  0.5, 0.25, 0.75, 0.375, 0.25, 0.25, 0.25, 0.25, 0.125, 0.25, 0.375, 0.5, 0.375, 0.25, 0.75, 0.5, 0.375, 0.375, 0.25,
  0.5, 0.5, 0.375, 0.75, 0.5, 0.375, 0.375, 0.125, 0.375, 0.125, 0.125, 0.25, 0.25, 0.375, 0.125, 0.375, 0.125, 0.5,
  0.375, 0.25, 0.375, 0.75, 0.5, 0.75, 0.125, 0.25, 0.5, 0.25, 0.125, 0.5, 0.25, 0.5, 0.125, 0.75, 0.125, 0.75, 0.5,
  0.75, 0.125, 0.5, 0.75, 0.25, 0.125, 0.75, 0.375, 0.125, 0.25, 0.375, 0.5, 0.5, 0.25, 0.375, 0.25, 0.25, 0.375, 0.375,
  0.5, 0.125, 0.75, 0.375, 0.5, 0.25, 0.75, 0.25, 0.75, 0.5, 0.75, 0.125, 0.5, 0.75, 0.75, 0.25, 0.125, 0.5, 0.375,
  0.25, 0.5, 0.75, 0.125, 0.75, 0.5, 0.125, 0.25, 0.125, 0.375, 0.75, 0.125, 0.25, 0.375, 0.75, 0.125, 0.375, 0.25, 0.5,
  0.5, 0.375, 0.75, 0.5, 0.375, 0.125, 0.5, 0.375, 0.25, 0.125, 0.75, 0.375, 0.75, 0.125, 0.75, 0.5, 0.25, 0.25, 0.25,
  0.5, 0.5, 0.5, 0.75, 0.5, 0.375, 0.375, 0.75, 0.75, 0.375, 0.375, 0.375, 0.375, 0.25, 0.375, 0.5, 0.75, 0.125, 0.5,
  0.75, 0.75, 0.25, 0.375, 0.25, 0.125, 0.25, 0.125, 0.5, 0.5, 0.375, 0.25, 0.75, 0.75, 0.125, 0.25, 0.75, 0.75, 0.5,
  0.75, 0.25, 0.375, 0.375, 0.375, 0.75, 0.75, 0.25, 0.125, 0.375, 0.25, 0.25, 0.375, 0.25, 0.75, 0.25, 0.25, 0.125,
  0.25, 0.25, 0.5, 0.5, 0.75, 0.125, 0.5, 0.25, 0.125, 0.5, 0.5, 0.5, 0.25, 0.125, 0.125, 0.75, 0.375, 0.75, 0.375,
  0.125, 0.375, 0.25, 0.5, 0.375, 0.25, 0.25, 0.25, 0.375, 0.75, 0.375, 0.125, 0.125, 0.375, 0.125, 0.25, 0.25, 0.375]
x-x: &x {dtype: int8, quant: {scale: 0.5, zero_point: -3}}
x-w: &w {dtype: int8, quant: {scale: 0.25}, const: true}
x-y: &y {dtype: int8, quant: {scale: $scale, zero_point: 4}, data: frozen}
cases:
  - name: long_convolutions
    op: Conv
    matrix:
      x, w, scale:
        - [[1, 19, 2, 3], [24, 19, 1, 2], 128]
        - [[1, 3, 2, 3], [130, 3, 1, 2], 64]
        - [[1, 3, 2, 3], [300, 3, 1, 2], 64]
        - [[1, 2, 1, 3], [4099, 2, 1, 1], 32]
        - [[1, 515, 2, 3], [3, 515, 1, 2], 512]
        - [[1, 4099, 1, 3], [3, 4099, 1, 1], 1024]
        - [[1, 1, 2, 515], [2, 1, 2, 3], 64]
    inputs: [{<<: *x, shape: $x, random: uniform}, {<<: *w, shape: $w, random: {low: -127}}]
    golden: *y
    lint: {ties: the lengths are what these test}

  - name: many_scales
    op: Conv
    matrix: {"x, w, group": [[[1, 3, 2, 3], [260, 3, 1, 2], 1], [[1, 260, 2, 3], [260, 1, 2, 2], 260]], scale: [64]}
    attrs: {group: $group}
    inputs:
      - {<<: *x, shape: $x, random: uniform}
      - {<<: *w, shape: $w, quant: {scale: *scales, axis: 0}, random: {low: -127}}
    golden: *y

  - name: long_products
    op: MatMul
    matrix: {"m, k, n, scale": [[19, 24, 3, 128], [2, 515, 3, 512], [2, 4099, 3, 1024], [2, 3, 300, 32], [300, 3, 2, 32], [1, 65539, 5, 4096]]}
    inputs: [{<<: *x, shape: [$m, $k], random: uniform}, {<<: *w, shape: [$k, $n], random: {low: -127}}]
    golden: *y

  - name: long_elementwise
    op: $op
    matrix: {"op, scale": [[Add, 1], [Mul, 16]], n: [19, 24, 300, 65539]}
    inputs: [{<<: *x, shape: [$n], cycle: *codes}, {<<: *w, shape: [$n], cycle: *weights, const: false}]
    golden: *y

  - name: large_windows
    # From 258 values near the limit, a sum needs more than 16 bits.
    op: GlobalAveragePool
    matrix: {shape: [[1, 5, 19, 24], [1, 3, 257, 257]], scale: [0.5]}
    inputs: [{<<: *x, shape: $shape, random: {kind: runs, low: 70, high: 120}}]
    golden: *y
    lint: {ties: the sizes are what these test}

  - name: products_at_the_limits
    op: MatMulInteger
    matrix:
      - {"a, low, high": [[uint8, 255, 255], [uint8, 0, 255], [int8, -128, -128], [int8, -128, 127]], b: [int8], k: [2, 33, 515]}
      - {"a, low, high": [[uint8, 255, 255]], b: [uint8], k: [2, 33, 515]}
    inputs:
      - {dtype: $a, shape: [3, $k], random: {kind: limits, low: $low, high: $high}}
      - {dtype: $b, shape: [$k, 9], random: limits}

  - name: convolutions_at_the_limits
    op: ConvInteger
    matrix: {"a, b": [[uint8, int8], [int8, int8], [uint8, uint8]], "x, w": [[[1, 2, 3, 4], [5, 2, 2, 2]], [[1, 130, 2, 3], [5, 130, 1, 2]]]}
    inputs: [{dtype: $a, shape: $x, random: limits}, {dtype: $b, shape: $w, random: limits}]

  - name: requantised_at_the_limits
    # Less its zero point, an input takes 9 bits.
    op: MatMul
    matrix: {"k, scale": [[2, 128], [33, 1024], [515, 4096]]}
    inputs:
      - {dtype: int8, shape: [3, $k], quant: {scale: 0.5, zero_point: -128}, random: limits}
      - {<<: *w, shape: [$k, 9], random: {kind: limits, low: -127}}
    golden: *y
    lint: {ties: the limits are what these test}

  - name: long_quantise
    op: QuantizeLinear
    matrix: {n: [24, 300, 65539]}
    inputs: [{shape: [$n], cycle: *codes}, 2, {dtype: int8, data: 3}]

  - name: many_channels
    op: DequantizeLinear
    matrix: {"shape, axis": [[[260, 3], 0], [[2, 260], 1]]}
    attrs: {axis: $axis}
    inputs: [{dtype: int8, shape: $shape, random: uniform}, *scales]
