"""The peers' ways between a file and their device, in milliseconds. Each raises without its library."""

from importlib import import_module
import io
import pathlib


def table_by_pyarrow(peer, path):
    """Reads on all cores, and uploads each column."""
    reader = import_module("pyarrow.csv" if path.endswith(".csv") else "pyarrow.parquet")
    read = reader.read_csv if path.endswith(".csv") else reader.read_table
    return 1e3 * peer.once(lambda: [peer.xp.asarray(column.to_numpy()) for column in read(path).columns])


def csv_by_pyarrow(peer, path):
    """To the host only, on all cores, with the quicker of two sizes of block. Long rows need large ones."""
    csv = import_module("pyarrow.csv")
    parsing = csv.ParseOptions(newlines_in_values="quoted" in path)
    sizes = (1 << 24, 1 << 26) if "wide" in path else (1 << 20, 1 << 24)
    return 1e3 * min(peer.once(lambda: csv.read_csv(path, csv.ReadOptions(block_size=size), parsing), samples=3)
                     for size in sizes)


def parquet_by_pyarrow(peer, path):
    """The readings, on all cores and then to the GPU, with their text as positions in one dictionary."""
    def load():
        table = import_module("pyarrow.parquet").read_table(path, read_dictionary=["sensor"])
        arrays = (table["time"].to_numpy().view("int64"), table["sensor"].combine_chunks().indices.to_numpy(),
                  table["value"].to_numpy())
        return [peer.xp.asarray(array) for array in arrays]

    return 1e3 * peer.once(load)


def csv_by_pandas(peer, path):
    """With its defaults, which leave times as strings, and may miss the last bit of a float."""
    return 1e3 * peer.once(lambda: import_module("pandas").read_csv(path), samples=3)


def jpegs_by_pillow(peer, paths):
    image, numpy = import_module("PIL.Image"), import_module("numpy")
    return 1e3 * peer.once(lambda: [peer.xp.asarray(numpy.asarray(image.open(path))) for path in paths], samples=1)


def jpegs_by_torchvision(peer, paths):
    """All in one batch, which goes to nvJPEG."""
    vision = import_module("torchvision.io")
    return 1e3 * peer.once(lambda: vision.decode_jpeg(list(map(vision.read_file, paths)), device="cuda"))


def safetensors_by_its_loader(peer, path):
    loader = import_module("safetensors.torch")
    return 1e3 * peer.once(lambda: loader.load_file(path, device="cuda"))


class Codec:
    """Turns a file's bytes into a list of host arrays, and back."""

    def __init__(self, extension):
        self.extension, self.module = extension, import_module(self.library)


class Npy(Codec):
    library = "numpy"

    def read(self, data):
        return [self.module.load(io.BytesIO(data))]

    def write(self, arrays, out):
        self.module.save(out, arrays[0])


class Picture(Codec):
    library = "PIL.Image"

    def read(self, data):
        return [import_module("numpy").asarray(self.module.open(io.BytesIO(data)))]

    def write(self, arrays, out):
        self.module.fromarray(arrays[0]).save(out, self.extension, quality=90)


class Table(Codec):
    """Its columns are numbers, positions in labels, and times."""

    library = "pyarrow"

    def read(self, data):
        source, csv = self.module.BufferReader(data), import_module("pyarrow.csv")
        if self.extension == "tsv":
            table = csv.read_csv(source, parse_options=csv.ParseOptions(delimiter="\t"),
                                 convert_options=csv.ConvertOptions(auto_dict_encode=True))
        else:
            table = import_module("pyarrow.parquet").read_table(source, read_dictionary=["place"])
        place = table["place"].combine_chunks()
        self.labels, self.time = place.dictionary, table["when"].type
        return [table["value"].to_numpy(), place.indices.to_numpy(), table["when"].to_numpy().view("int64")]

    def write(self, arrays, out):
        arrow, csv = self.module, import_module("pyarrow.csv")
        table = arrow.table({"value": arrays[0], "place": arrow.DictionaryArray.from_arrays(arrays[1], self.labels),
                             "when": arrow.array(arrays[2], self.time)})
        if self.extension == "tsv":
            csv.write_csv(table, out, csv.WriteOptions(delimiter="\t"))
        else:
            import_module("pyarrow.parquet").write_table(table, out)


def codec_for(path):
    extension = path.rsplit(".", 1)[1]
    return {"npy": Npy, "png": Picture, "jpeg": Picture, "tsv": Table, "parquet": Table}[extension](extension)


def decode(peer, path):
    codec, data = codec_for(path), pathlib.Path(path).read_bytes()
    return 1e3 * peer.once(lambda: [peer.xp.asarray(array) for array in codec.read(data)])


def encode(peer, path):
    """Encodes what the file holds."""
    codec = codec_for(path)
    arrays = [peer.xp.asarray(array) for array in codec.read(pathlib.Path(path).read_bytes())]
    return 1e3 * peer.once(lambda: codec.write([peer.to_host(array) for array in arrays], io.BytesIO()))
