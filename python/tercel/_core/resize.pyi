from tercel._types import DeviceName, Images, Layout, Result

def resize_area(
    image: Images,
    *,
    width: int | None = None,
    height: int | None = None,
    fx: float | None = None,
    fy: float | None = None,
    layout: Layout | None = None,
    out: Images | None = None,
    device: DeviceName | None = None,
) -> Result: ...
