# Faults of onnxruntime 1.32.0 that its own ops show. Goldens are model-derived from the operator text.
tags: [faults]
cases:
  # WRONG: onnxruntime gives 1.0000001, in microsoft.FusedConv too. Text: a hyperbolic tangent is at most 1.
  - name: tanh_above_one
    op: Tanh
    inputs: [[8.44]]
    golden: [0.9999999]
