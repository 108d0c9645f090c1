# Arm Compute Library's 5x5 Gaussian: it rounds down, and images smaller than the window read the border on both sides.
op: acl.Gaussian5x5
vectors: ../../vectors/acl/filters.npz
golden: frozen
cases:
  - name: impulse
    # 255 times the weights outer([1, 4, 6, 4, 1]) / 256, rounded down, is each weight minus one.
    attrs: {border: constant}
    inputs: [[[0, 0, 0], [0, 255, 0], [0, 0, 0]]]
    golden: [[[15, 23, 15], [23, 35, 23], [15, 23, 15]]]

  - name: tails
    matrix:
      shape: [[5, 7], [6, 8], [7, 15], [6, 17], [5, 33], [19, 6]]
      border, value: [[undefined, 0], [constant, 173], [replicate, 0]]
    attrs: {border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: smaller_than_the_window
    matrix:
      shape: [[1, 9], [9, 1], [2, 2], [3, 4]]
      border, value: [[constant, 255], [replicate, 0]]
    attrs: {border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: bright
    # The sums need all 16 bits, unsigned.
    attrs: {border: replicate}
    inputs: [{shape: [6, 18], random: {kind: uniform, low: 235, high: 255}}]
