"""The small kernel in Triton, which compiles once for each `c`."""

import triton
import triton.language as tl


@triton.jit
def k(y: tl.tensor, x: tl.tensor, a: tl.tensor, c: tl.constexpr) -> None:
    i = tl.arange(0, 32)
    tl.store(y + i, a * tl.sin(tl.load(x + i)) + tl.exp(tl.load(y + i)) + c)
