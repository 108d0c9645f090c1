# Lengths that are prime, odd and powers of two; cut and padded signals; one-sided spectra.
tags: [signal]
vectors: ../../vectors/onnx/signal.npz
golden: frozen
cases:
  - name: window
    op: $op
    matrix: {op: [HannWindow, HammingWindow, BlackmanWindow], size: [5, 16, 33], periodic: [0, 1]}
    attrs: {periodic: $periodic}
    inputs: [$size]

  - name: window_float16
    op: $op
    matrix: {op: [HannWindow, HammingWindow, BlackmanWindow]}
    attrs: {output_datatype: float16}
    inputs: [12]

  # Opset 29 changed the default coefficients from 25/46 and 21/46.
  - name: hamming_coefficients
    op: HammingWindow
    opset: 29
    inputs: [4]
    golden: [0.08, 0.54, 1, 0.54]

  - name: dft
    op: DFT
    matrix: {length: [2, 7, 12, 16, 33], parts: [1, 2], inverse: [0, 1]}
    attrs: {inverse: $inverse}
    inputs: [{shape: [2, $length, $parts], random: normal}]

  - name: dft_axes_and_lengths
    op: DFT
    matrix: {axis: [0, 1, -2], length: [3, 8], inverse: [0, 1]}
    attrs: {inverse: $inverse}
    inputs: [{shape: [4, 5, 6, 2], random: normal}, $length, $axis]

  - name: dft_axis_attribute
    op: DFT
    opset: 17
    inputs: [{shape: [1, 4, 3, 1], random: normal}]

  - name: dft_one_sided
    op: DFT
    matrix: {length: [7, 8, 10], "inverse, parts": [[0, 1], [1, 2]], dtype: [float32, float64, float16]}
    attrs: {onesided: 1, inverse: $inverse}
    inputs: [{dtype: $dtype, shape: [2, 6, $parts], random: normal}, $length]

  # The last samples fill no frame, and are dropped.
  - name: stft
    op: STFT
    matrix: {length: [5, 8], step: [3, 4, 9], "parts, onesided": [[1, 1], [1, 0], [2, 0]]}
    attrs: {onesided: $onesided}
    inputs: [{shape: [2, 19, $parts], random: normal}, $step, {shape: [$length], random: {kind: uniform, low: 0.1, high: 1}}]

  - name: stft_without_window
    op: STFT
    matrix: {length: [7, 16], step: [2, 16]}
    inputs: [{shape: [1, 20, 1], random: normal}, $step, null, $length]

  - name: mel_weight_matrix
    op: MelWeightMatrix
    matrix: {"bands, length": [[4, 16], [8, 63], [5, 128]], "rate, low, high": [[8192, 0, 4000], [16000, 80, 7600]]}
    inputs: [$bands, $length, $rate, $low, $high]
