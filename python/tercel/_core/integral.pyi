from numpy.typing import DTypeLike

from tercel._types import DeviceName, Images, Layout, Result

def integral(
    image: Images,
    *,
    squared: bool = False,
    binary: bool = False,
    dtype: DTypeLike | None = None,
    wrap: bool = False,
    layout: Layout | None = None,
    out: Images | None = None,
    device: DeviceName | None = None,
) -> Result: ...
