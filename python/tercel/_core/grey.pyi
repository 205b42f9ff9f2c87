from tercel._types import DeviceName, Images, Layout, Order, Result

def grey(
    image: Images,
    *,
    order: Order = "bgr",
    layout: Layout | None = None,
    out: Images | None = None,
    device: DeviceName | None = None,
) -> Result: ...
