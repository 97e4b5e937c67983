"""The peers' ways from a file to the GPU, in milliseconds. Each gives None without its library."""

import importlib
import importlib.util


def optional(name):
    return importlib.util.find_spec(name.split(".")[0]) and importlib.import_module(name)


def table_by_pyarrow(peer, path):
    """Reads on all cores, and uploads each column."""
    reader = optional("pyarrow.csv" if path.endswith(".csv") else "pyarrow.parquet")
    if not reader:
        return None
    read = reader.read_csv if path.endswith(".csv") else reader.read_table
    return 1e3 * peer.once(lambda: [peer.xp.asarray(column.to_numpy()) for column in read(path).columns])


def jpegs_by_pillow(peer, paths):
    image, numpy = optional("PIL.Image"), optional("numpy")
    return image and 1e3 * peer.once(lambda: [peer.xp.asarray(numpy.asarray(image.open(path))) for path in paths], samples=1)


def jpegs_by_torchvision(peer, paths):
    """All in one batch, which goes to nvJPEG."""
    io = optional("torchvision.io")
    return io and 1e3 * peer.once(lambda: io.decode_jpeg([io.read_file(path) for path in paths], device="cuda"))


def safetensors_by_its_loader(peer, path):
    loader = optional("safetensors.torch")
    return loader and 1e3 * peer.once(lambda: loader.load_file(path, device="cuda"))
