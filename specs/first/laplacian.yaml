# Pyramid, then reconstruction, over the datasets of Arm Compute Library's LaplacianReconstruct validation.
# With an undefined border it leaves out 2 ** levels pixels a side. laplacian.npz holds what its reference (v18.08) computes.
graph:
  - op: acl.LaplacianPyramid
    attrs: {levels: $levels, border: $border, border_value: $value}
    inputs: [src]
    outputs: [pyramid*]
  - op: acl.LaplacianReconstruct
    attrs: {border: $border, border_value: $value}
    inputs: [pyramid*]
    outputs: [dst]
tolerance: exact
cases:
  - name: small
    lint: {fault: the library's reconstruction takes the border and does not use it}
    matrix:
      levels: [2]
      image, border, value, margin, result:
        - [37x42, undefined, 0, 4, 37x42_undefined]
        - [37x42, constant, 173, 0, 37x42_constant]
        - [37x42, replicate, 0, 0, 37x42_replicate]
        - [60x57, undefined, 0, 4, 60x57_undefined]
        - [60x57, constant, 173, 0, 60x57_constant]
        - [60x57, replicate, 0, 0, 60x57_replicate]
        - [64x128, undefined, 0, 4, 64x128_undefined]
        - [64x128, constant, 173, 0, 64x128_constant]
        - [64x128, replicate, 0, 0, 64x128_replicate]
        - [72x83, undefined, 0, 4, 72x83_undefined]
        - [72x83, constant, 173, 0, 72x83_constant]
        - [72x83, replicate, 0, 0, 72x83_replicate]
        - [40x40, undefined, 0, 4, 40x40_undefined]
        - [40x40, constant, 173, 0, 40x40_constant]
        - [40x40, replicate, 0, 0, 40x40_replicate]
    inputs:
      src: {file: ../../vectors/first/laplacian.npz, key: $image}
    golden:
      dst: {file: ../../vectors/first/laplacian.npz, key: $result, margin: $margin}

  - name: configuration
    matrix:
      shape: [[37, 42], [60, 57], [64, 128], [72, 83], [40, 40]]
      border: [undefined, constant, replicate]
      levels: [2, 3, 4]
      value: [0]
    inputs:
      src: {dtype: uint8, shape: $shape, fill: 0}
    golden:
      dst: {dtype: uint8, shape: $shape, data: any}

  - name: large
    lint: {fault: the library's reconstruction takes the border and does not use it}
    tags: [nightly]
    matrix:
      shape: [[1080, 1920], [652, 1245], [3120, 4160]]
      border: [undefined, constant, replicate]
      levels: [2, 3, 4]
      value: [173]
    inputs:
      src: {dtype: uint8, shape: $shape, random: uniform}
    golden: reference
