# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
torch:
  - reason: cosh_near_overflow
    expect: values
    cases: ["faults/numeric::cosh_near_overflow"]
  - reason: cross_entropy_float16_mean
    expect: values
    cases: ["faults/fuzzed::cross_entropy_float16_mean"]
  - reason: gelu_near_overflow
    expect: values
    cases: ["faults/fuzzed::gelu_near_overflow"]
  - reason: gelu_of_infinity
    expect: values
    cases: ["faults/numeric::gelu_of_infinity"]
  - reason: gridsample_float16_coordinates
    expect: values
    cases:
      - "faults/windows::gridsample_float16_coordinates"
      - "onnx/warping::grid_sample_tails_and_types[*,mode=linear,dtype=float16]"
  - reason: instancenorm_float16_constant
    expect: values
    cases: ["faults/fuzzed::instancenorm_float16_constant"]
  - reason: mod_huge_quotient
    expect: values
    cases: ["faults/numeric::mod_huge_quotient"]
  - reason: nll_float16_sum
    expect: values
    cases:
      - "faults/layout::nll_float16_sum"
      - "onnx/losses::shapes[op=NegativeLogLikelihoodLoss,reduction=sum,scores=7x5,targets=7,dtype=float16,index=int32]"
  - reason: reduceprod_bfloat16
    expect: values
    cases:
      - "faults/fuzzed::reduceprod_bfloat16"
      - "onnx/reduction::tails[dtype=float16,shape=5x33,axis=0,op=ReduceProd,low=-2,high=2]"
