"""Each peer's ordinary ways to filter the last `axes` axes; with `lanes`, those before the last.

A filter gives None where the peer has none. PyTorch has no symmetric edge, and takes its mirrored one.
"""
import importlib
import math

LARGEST_DIRECT = 400  # weights; past it, users turn to Fourier transforms


class NdImage:
    """SciPy and CuPy."""

    def __init__(self, package):
        self.ndimage, self.signal = (importlib.import_module(package + name) for name in (".ndimage", ".signal"))

    def sizes(self, x, size, otherwise, axes, lanes):
        return [otherwise] * (x.ndim - axes - lanes) + [size] * axes + [otherwise] * lanes

    def blur(self, x, sigma, axes, lanes):
        return self.ndimage.gaussian_filter(x, self.sizes(x, sigma, 0, axes, lanes))

    def correlate(self, x, weights, axes, lanes):
        weights = weights.reshape(self.sizes(x, len(weights), 1, axes, lanes))
        if weights.size > LARGEST_DIRECT:
            return self.signal.fftconvolve(x, weights, "same", tuple(range(x.ndim - axes - lanes, x.ndim - lanes)))
        return self.ndimage.correlate(x, weights)

    def median(self, x, size, axes, lanes):
        return self.ndimage.median_filter(x, self.sizes(x, size, 1, axes, lanes))

    def maximum(self, x, size, axes, lanes):
        return self.ndimage.maximum_filter(x, self.sizes(x, size, 1, axes, lanes))

    def resize(self, x, side, lanes):
        """As scikit-image and cuCIM do it."""
        if x.dtype == "float16":
            return None
        zooms = [side / extent if is_zoomed else 1 for extent, is_zoomed in zip(x.shape, self.sizes(x, 1, 0, 2, lanes))]
        smooth = self.ndimage.gaussian_filter(x, [max(0, (1 / zoom - 1) / 2) for zoom in zooms])
        return self.ndimage.zoom(smooth, zooms, order=1, mode="mirror", grid_mode=True)


class Torch:
    def __init__(self):
        self.torch = importlib.import_module("torch")
        self.functional, self.bells = self.torch.nn.functional, {}

    def on_planes(self, x, axes, lanes, apply):
        """Its filters take floats, of shape {batch, channel, axes}."""
        planes = x.movedim(-1, 0) if lanes else x
        planes = (planes if x.is_floating_point() else planes.float()).reshape(-1, 1, *planes.shape[-axes:])
        result = apply(planes)
        return result if x.is_floating_point() else result.round().to(x.dtype)

    def slide(self, planes, weights):
        widths = [size // 2 for size in reversed(weights.shape) for _ in range(2)]
        return getattr(self.functional, "conv%dd" % weights.ndim)(self.functional.pad(planes, widths, "reflect"), weights[None, None])

    def blur(self, x, sigma, axes, lanes):
        def apply(planes):
            if (sigma, planes.dtype) not in self.bells:
                radius = int(4 * sigma + 0.5)
                places = self.torch.arange(-radius, radius + 1, device="cuda", dtype=planes.dtype)
                self.bells[sigma, planes.dtype] = (-0.5 * (places / sigma) ** 2).softmax(0)
            for axis in range(axes):
                planes = self.slide(planes, self.bells[sigma, planes.dtype].reshape([1] * axis + [-1] + [1] * (axes - axis - 1)))
            return planes

        return self.on_planes(x, axes, lanes, apply)

    def correlate(self, x, weights, axes, lanes):
        if weights.numel() > LARGEST_DIRECT:
            return None
        return self.on_planes(x, axes, lanes, lambda planes: self.slide(planes, weights))

    def median(self, *_):
        return None

    def maximum(self, x, size, axes, lanes):
        return self.on_planes(x, axes, lanes, lambda planes: getattr(self.functional, "max_pool%dd" % axes)(planes, size, 1, size // 2))

    def resize(self, x, side, lanes):
        pictures = x.permute(2, 0, 1)[None] if lanes else x.reshape(-1, 1, *x.shape[-2:])
        result = self.functional.interpolate(pictures if x.is_floating_point() else pictures.float(), (side, side),
                                             mode="bilinear", antialias=True)
        return result if x.is_floating_point() else result.round().to(x.dtype)


class Jax:
    def __init__(self):
        self.jax = importlib.import_module("jax")
        self.xp = self.jax.numpy

    def in_floats(self, x, apply):
        return apply(x) if x.dtype.kind == "f" else apply(x.astype("float32")).round().astype(x.dtype)

    def on_planes(self, x, axes, lanes, apply):
        planes = self.xp.moveaxis(x, -1, 0) if lanes else x
        return self.in_floats(planes.reshape(-1, 1, *planes.shape[-axes:]), apply)

    def slide(self, planes, weights):
        padded = self.xp.pad(planes, [(0, 0)] * 2 + [(size // 2, size // 2) for size in weights.shape], "symmetric")
        return self.jax.lax.conv(padded, weights[None, None].astype(planes.dtype), [1] * weights.ndim, "VALID")

    def blur(self, x, sigma, axes, lanes):
        radius = int(4 * sigma + 0.5)
        bell = self.jax.nn.softmax(-0.5 * (self.xp.arange(-radius, radius + 1) / sigma) ** 2)

        def apply(planes):
            for axis in range(axes):
                planes = self.slide(planes, bell.reshape([1] * axis + [-1] + [1] * (axes - axis - 1)))
            return planes

        return self.on_planes(x, axes, lanes, apply)

    def correlate(self, x, weights, axes, lanes):
        if weights.size > LARGEST_DIRECT:
            fftconvolve = self.jax.vmap(lambda plane: self.jax.scipy.signal.fftconvolve(plane[0], weights, "same"))
            return self.on_planes(x, axes, lanes, fftconvolve)
        return self.on_planes(x, axes, lanes, lambda planes: self.slide(planes, weights))

    def median(self, *_):
        return None

    def maximum(self, x, size, axes, lanes):
        window = [1] * (x.ndim - axes - lanes) + [size] * axes + [1] * lanes
        least = importlib.import_module("numpy").array(-math.inf if x.dtype.kind == "f" else 0, x.dtype)
        return self.jax.lax.reduce_window(x, least, self.jax.lax.max, window, [1] * x.ndim, "SAME")

    def resize(self, x, side, lanes):
        shape = (side, side, x.shape[2]) if lanes else x.shape[:-2] + (side, side)
        return self.in_floats(x, lambda floats: self.jax.image.resize(floats, shape, "linear"))


def of(peer):
    if peer in ("numpy", "cupy"):
        return NdImage("scipy" if peer == "numpy" else "cupyx.scipy")
    return Torch() if peer == "torch" else Jax()
