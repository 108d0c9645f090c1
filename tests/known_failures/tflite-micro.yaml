# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
tflite-micro:
  - reason: micro_add_int32_activation
    expect: values
    cases: ["faults/tflite_micro::micro_add_int32_activation"]
  - reason: micro_add_n_zero_point
    expect: values
    cases: ["faults/tflite_micro::micro_add_n_zero_point"]
  - reason: micro_bilinear_reads_past_the_image
    expect: values, nondeterministic
    cases: ["faults/tflite_micro::micro_bilinear_reads_past_the_image"]
  - reason: micro_cumsum_zero_point
    expect: values
    cases: ["faults/tflite_micro::micro_cumsum_zero_point"]
  - reason: micro_div_small_quotient
    expect: values
    cases: ["faults/tflite_micro::micro_div_small_quotient"]
  - reason: micro_greater_int16
    expect: values
    cases: ["faults/tflite_micro::micro_greater_int16"]
  - reason: micro_log_softmax_long_row
    expect: values
    cases: ["faults/tflite_micro::micro_log_softmax_long_row"]
  - reason: micro_prelu_rank_5
    expect: crash
    cases: ["faults/tflite_micro::micro_prelu_rank_5"]
  - reason: micro_slice_rank_6
    expect: crash
    cases: ["faults/tflite_micro::micro_slice_rank_6"]
  - reason: micro_softmax_long_row
    expect: crash
    cases: ["faults/tflite_micro::micro_softmax_long_row"]
  - reason: micro_space_to_batch_pads_with_0
    expect: values
    cases: ["faults/litert::micro_space_to_batch_pads_with_0"]
  - reason: micro_svdf_state_wraps
    expect: values
    cases: ["faults/tflite_micro::micro_svdf_state_wraps"]
  - reason: micro_svdf_without_bias
    expect: crash
    cases: ["faults/tflite_micro::micro_svdf_without_bias"]
  - reason: micro_zeros_like_zero_point
    expect: values
    cases: ["faults/tflite_micro::micro_zeros_like_zero_point"]
