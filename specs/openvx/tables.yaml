# Thresholds, look-up tables and statistics of the whole image.
vectors: ../../vectors/openvx/tables.npz
golden: frozen
cases:
  - name: threshold
    # The ramps hold each limit and its neighbours. They cross 127 or 0, where signed and unsigned compares part.
    op: openvx.Threshold
    matrix:
      dtype, start, lower, upper: [[uint8, 100, 120, 135], [int16, -25, -7, 9], [int16, 230, 250, 262]]
      type: [binary, range]
      on, off: [[255, 0], [7, 200]]
    attrs: {type: $type, value: $lower, lower: $lower, upper: $upper, true_value: $on, false_value: $off}
    inputs: [{dtype: $dtype, shape: [3, 17], iota: {start: $start, shuffled: true}}]

  - name: lookup
    op: openvx.TableLookup
    matrix:
      dtype, entries, low, high:
        - [uint8, 256, 0, 255]
        - [uint8, 100, 0, 99]
        - [int16, 8, -4, 3]
        - [int16, 7, -3, 3]
        - [int16, 1024, -512, 511]
      shape: [[3, 17], [2, 35]]
    inputs:
      - {dtype: $dtype, shape: $shape, random: {kind: uniform, low: $low, high: $high}}
      - {dtype: $dtype, shape: [$entries], random: uniform}

  - name: histogram
    op: openvx.Histogram
    matrix:
      bins, offset, range: [[256, 0, 256], [16, 0, 256], [10, 0, 256], [7, 3, 100], [30, 20, 200], [2, 128, 128]]
      shape: [[13, 17], [16, 35]]
    attrs: {bins: $bins, offset: $offset, range: $range}
    inputs: [{shape: $shape, random: uniform}]

  - name: histogram_edges
    # Levels 10 to 19 fall into bins of 4, 3 and 3 levels; 9 and 20 fall into none.
    op: openvx.Histogram
    attrs: {bins: 3, offset: 10, range: 10}
    inputs: [[[9, 10, 13, 13], [14, 16, 19, 20]]]
    golden: {data: [3, 2, 1]}

  - name: histogram_counts_past_a_byte
    op: openvx.Histogram
    attrs: {bins: 2}
    inputs: [{shape: [30, 33], cycle: [0, 127, 128]}]
    golden: {data: [660, 330]}

  - name: equalize
    op: openvx.EqualizeHist
    matrix:
      low, high: [[0, 60], [100, 110], [180, 255]]
      shape: [[3, 17], [16, 16], [5, 33]]
    inputs: [{shape: $shape, random: {kind: uniform, low: $low, high: $high}}]

  - name: equalize_leaves_out_the_darkest
    # Five pixels are brighter than the darkest, so each is worth 255 / 5 = 51.
    op: openvx.EqualizeHist
    inputs: [[[9, 9, 9, 10], [20, 20, 21, 90]]]
    golden: [[[0, 0, 0, 51], [153, 153, 204, 255]]]

  - name: integral
    # The sums of the larger images pass 16 bits.
    op: openvx.IntegralImage
    matrix: {shape: [[1, 9], [9, 1], [3, 16], [4, 17], [17, 35], [40, 15]]}
    inputs: [{shape: $shape, random: uniform}]

  - name: integral_is_inclusive
    op: openvx.IntegralImage
    inputs: [[[1, 2, 3], [10, 20, 255]]]
    golden: [[[1, 3, 6], [11, 33, 291]]]
