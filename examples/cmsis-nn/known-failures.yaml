# The faults of CMSIS-NN itself, at commit 99f736a6, in its plain C path.
lib:
  - reason: arm_convolve_s8 advances a NULL bias from group to group
    expect: crash
    cases:
      - "tflite/convolution::int8_no_bias[x=3x5x3x6,w=10x3x3x3,*"
      - "tflite/convolution::int8_no_bias[x=2x5x6x12,w=12x2x2x4,*"
      - "tflite/convolution::int8_no_bias[x=5x3x3x10,w=6x1x1x5,*"
  - reason: arm_convolve_s16 sums the last of an odd number of pixels in 32 bits, whatever the bias type
    expect: values
    seen: {wrong: 5}
    cases: ["tflite/convolution::int16_limits[x=1x2x7x101,*"]
  - reason: arm_depthwise_conv_s4 reads the wrong weights for an odd number of input channels, with a depth multiplier or dilation
    expect: values
    cases:
      - "tflite/depthwise::int4*[x=1x6x5x3,w=1x3x4x12,*"
      - "tflite/depthwise::int4*[x=1x5x6x3,w=1x3x3x9,*"
      - "tflite/depthwise::int4*[x=1x7x6x1,w=1x3x2x4,*"
      - "tflite/depthwise::int4*[x=1x7x9x1,w=1x4x3x12,*"
      - "tflite/depthwise::int4*[x=1x5x8x5,w=1x3x3x5,*"
  - reason: arm_softmax_s16 gives -32768 for a row of one element
    expect: values
    seen: {wrong: 3}
    cases: ["tflite/softmax::int16[shape=3x1]"]
  - reason: arm_transpose_conv_s8 writes stride.h rows for each input row, even past the output's last
    expect: overrun
    cases: ["tflite/transposed::int8*[y=2x8x5x3,w=3x2x3x7,*"]
  - reason: arm_transpose_conv_s8_get_buffer_size uses stride.h where it needs stride.w
    expect: overrun
    cases: ["tflite/transposed::int8*[y=1x2x12x2,w=2x1x2x3,*"]
  - reason: arm_transpose_conv_s8 gives shifted rows where the top padding exceeds the input's height times stride.h
    expect: values
    cases: ["tflite/transposed::int8*[y=2x2x3x3,w=3x7x2x5,*"]
  - reason: arm_transpose_conv_s8 reads past its buffer where the output is larger than the filter reaches
    expect: overread
    cases: ["tflite/transposed::int8*[y=1x8x6x2,w=2x3x3x3,*"]
