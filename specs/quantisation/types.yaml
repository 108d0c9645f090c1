# Widths from 4 to 32 bits, fixed point, and scales per channel and per block.
vectors: ../../vectors/quantisation/types.npz
cases:
  - name: requantise
    op: Identity
    matrix:
      source, x, target, y:
        - [int8, {scale: 0.5, zero_point: -3}, uint8, {scale: 0.5, zero_point: 125}]
        - [uint8, {scale: 0.25, zero_point: 130}, int8, {scale: 0.5, zero_point: -1}]
        - [int8, {scale: 0.3, zero_point: 5}, int16, {scale: 0.007}]
        - [int16, {scale: 0.00390625}, int8, {scale: 1, zero_point: 3}]
        - [uint16, {scale: 0.01, zero_point: 30000}, uint8, {scale: 3.1, zero_point: 120}]
        - [int32, {scale: 0.0009765625}, int16, {scale: 128}]
        - [int16, {scale: 0.5}, int32, {scale: 0.03125}]
        - [int8, {scale: 0.125}, int4, {scale: 2, zero_point: -1}]
        - [int4, {scale: 0.75, zero_point: 1}, int8, {scale: 0.5, zero_point: 9}]
        - [uint4, {scale: 0.25, zero_point: 7}, uint4, {scale: 0.5, zero_point: 9}]
        - [int16, {fraction_bits: 12}, int8, {fraction_bits: 4}]
        - [int8, {fraction_bits: 5}, int8, {fraction_bits: 3}]
        - [int8, {fraction_bits: -1}, int16, {fraction_bits: 3}]
      random: [uniform, edges]
    inputs: [{dtype: $source, quant: $x, shape: [67], random: $random}]
    golden: {dtype: $target, quant: $y, data: frozen}

  - name: from_float
    op: Identity
    matrix:
      dtype, zero: [[int8, -3], [uint8, 128], [int16, 0], [int4, 1]]
      scale: [1, 0.5, 0.3]
    inputs: [{shape: [45], random: {kind: edges, low: -8, high: 8}}]
    golden: {dtype: $dtype, quant: {scale: $scale, zero_point: $zero}, data: frozen}

  - name: saturates_and_takes_nan_to_the_zero_point
    lint: {saturation: it is what the case tests}
    op: Identity
    inputs: [[inf, -inf, nan, 1e30, -1e30, 61.7, 62.3, -65.3, -66, 1]]
    golden: {dtype: int8, quant: {scale: 0.5, zero_point: 3}, data: [127, -128, 3, 127, -128, 126, 127, -128, -128, 5]}

  - name: per_channel
    op: Identity
    matrix: {axis: [0, 1, 2]}
    inputs:
      - dtype: int8
        shape: [3, 3, 3]
        quant: {scale: [0.5, 0.125, 0.3], zero_point: [0, -9, 14], axis: $axis}
        random: normal
    golden: {dtype: int8, quant: {scale: [1, 0.5, 0.7], zero_point: [3, 0, -5], axis: 1}, data: frozen}

  - name: block_weights
    op: MatMul
    matrix: {dtype: [int4, int8], depth: [8, 7]}
    inputs:
      - {dtype: int8, shape: [9, $depth], quant: {scale: 0.125, zero_point: 2}, random: normal}
      - dtype: $dtype
        shape: [$depth, 3]
        quant: {scale: [0.5, 0.25, 0.3, 0.125, 1, 0.7], axis: 0, block: 4}
        random: {low: -8, high: 7}
        const: true
    golden: {dtype: int8, quant: {scale: 1, zero_point: -4}, data: frozen}

  - name: int4_weights
    op: Conv
    matrix: {filters: [[3, 3, 3, 3], [3, 3, 1, 2]]}
    inputs:
      - {dtype: int8, shape: [1, 3, 6, 5], quant: {scale: 0.125, zero_point: 2}, random: normal}
      - {dtype: int4, shape: $filters, quant: {scale: [0.5, 0.25, 0.3], axis: 0}, random: uniform, const: true}
    golden: {dtype: int8, quant: {scale: 1, zero_point: -4}, data: frozen}

  - name: fixed_point
    op: $op
    matrix:
      op: [Add, Sub, Mul, MatMul]
      dtype, a, b, y: [[int8, 5, 6, 4], [int16, 13, 14, 11]]
    inputs:
      - {dtype: $dtype, shape: [17, 17], quant: {fraction_bits: $a}, random: normal}
      - {dtype: $dtype, shape: [17, 17], quant: {fraction_bits: $b}, random: normal}
    golden: {dtype: $dtype, quant: {fraction_bits: $y}, data: frozen}
