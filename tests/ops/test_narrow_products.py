"""What real kernels do to narrow products: Winograd's F(4x4, 3x3) in float32, and rounding before the bias."""

from vxcheck.spec.profile import load

KERNEL = """
    import numpy as np
    # The transforms for the points 0, 1, -1, 2, -2 and infinity.
    DATA = np.float32([[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
                       [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]])
    FILTER = np.float32([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / np.float32(24)
    OUTPUT = np.float32([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])

    def Conv(x, w, bias, pads):
        tiles = DATA @ np.pad(x.astype("f"), [(0, 0), (0, 0), (1, 1), (1, 1)]) @ DATA.T
        filters = FILTER @ w.astype("f") @ FILTER.T
        sums = sum(tiles[:, None, c] * filters[:, c] for c in range(x.shape[1]))
        return (OUTPUT @ sums @ OUTPUT.T).astype(x.dtype) + bias[:, None, None]
    """
SPEC = """
    op: Conv
    attrs: {pads: [1, 1, 1, 1]}
    matrix: {channels: [1, 5, 40], dtype: [float16, bfloat16]}
    inputs:
      - {dtype: $dtype, shape: [40, $channels, 4, 4], random: normal}
      - {dtype: $dtype, shape: [32, $channels, 3, 3], random: normal}
      - {dtype: $dtype, shape: [32], random: normal}
    golden: reference
    """


def test_it_passes_in_float32_and_fails_with_float16_tiles(check, write):
    coarse = KERNEL.replace("@ DATA.T", "@ DATA.T\n        tiles = tiles.astype(x.dtype).astype('f')")

    def statuses(kernel, name, profile):
        results = check(SPEC, f"python:{write(kernel, name)}", profile=load(profile), explain=False)
        return {result.status for result in results.values()}

    assert statuses(KERNEL, "a.py", "cuda") == {"pass"} and "fail" in statuses(KERNEL, "a.py", "default")
    assert statuses(coarse, "b.py", "cuda") == {"fail"}


def test_a_sum_near_a_tie_may_round_to_either_neighbour_before_its_bias(check, write):
    """The sum is 1 + 2**-11 - 2**-21: a float32 error away from the tie between float16's 1 and 1 + 2**-10."""
    spec = """
        op: Gemm
        inputs:
          - {dtype: float16, data: [[1, 0x1p-11, -0x1p-21], [5, 0, 0]]}
          - {dtype: float16, data: [[1], [1], [1]]}
          - {dtype: float16, data: [-1]}
        golden: reference
        """
    for answer, status in (("0", "pass"), ("2**-10", "pass"), ("2**-10 + 2**-20", "fail")):
        kernel = write(f"import numpy as np\ndef Gemm(a, b, c): return np.float16([[{answer}], [4]])", "k.py")
        assert check(spec, f"python:{kernel}")["case"].status == status


def test_parts_of_a_sum_over_long_runs_may_be_stored(check, write):
    spec = """
        op: MatMul
        inputs:
          - {dtype: bfloat16, shape: [1, 1024], data: $runs}
          - {dtype: bfloat16, shape: [1024, 1], fill: 1}
        golden: reference
        """.replace("$runs", str([3.015625] * 256 + [-3] * 256 + [-2.5] * 256 + [2.5625] * 256))
    # The exact sum is 20, and its parts of about 770 and 650 may each lose 2.
    for answer, status in ((23, "pass"), (34, "fail")):
        kernel = write(f"def MatMul(a, b): return (a[:, :1] * 0 + {answer}).astype(a.dtype)", f"k{answer}.py")
        assert check(spec, f"python:{kernel}", profile=load("cuda"), explain=False)["case"].status == status
