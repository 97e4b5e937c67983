"""Trades files with other tools.

`exchange.py TOOL FOLDER` writes the tool's files, and prints a Lua list of what each holds. With `check` after those,
the tool reads each copy that lua-cuda saved as ours-NAME, and compares it with the values that it wrote.
"""

import io
import math
import os
import sys

import numpy as np

RANDOM = np.random.default_rng(5)
CASES = []


def lua(value):
    if isinstance(value, dict):
        return "{%s}" % ", ".join(f"[{lua(key)}] = {lua(entry)}" for key, entry in value.items())
    if isinstance(value, (list, tuple)):
        return "{%s}" % ", ".join(map(lua, value))
    if isinstance(value, str):
        return '"%s"' % "".join(f"\\{byte:03}" for byte in value.encode())
    if isinstance(value, float):
        return {"nan": "0/0", "inf": "1/0", "-inf": "-1/0"}.get(repr(value), repr(value))
    return "false" if value is None else "math.mininteger" if value == -2 ** 63 else str(value).lower()


def case(name, values, read=None, **more):
    """`values` is an array, a dict of arrays, or a list of (name, type, values) for a table's columns."""
    CASES.append((name, values, read))
    if isinstance(values, list):
        more["columns"] = values
    elif isinstance(values, dict):
        more["entries"] = {key: f"{name}.{i}.npy" for i, key in enumerate(values)}
        for key, path in more["entries"].items():
            np.save(path, np.atleast_1d(values[key]))
    else:
        np.save(more.setdefault("values_in", name + ".npy"), values)
    return dict(more, name=name, is_saved=read is not None)


def noise(shape, dtype):
    if np.dtype(dtype).kind in "fc":
        values = RANDOM.standard_normal(shape)
        return (values + 1j * values ** 2 if np.dtype(dtype).kind == "c" else values).astype(dtype)
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def pillow():
    from PIL import Image, ImageOps

    def read(path):
        return np.asarray(Image.open(path))

    cat = Image.open(os.path.join(ROOT, "examples/data/cat.png")).convert("RGB").crop((100, 80, 231, 177))
    for name, picture, options in [("rgb", cat, {}), ("grey", cat.convert("L"), {}), ("full", cat, dict(subsampling=0)),
                                   ("wide", cat, dict(subsampling=1)), ("progressive", cat, dict(progressive=True))]:
        picture.save(name + ".jpg", **options)
        yield case(name + ".jpg", read(name + ".jpg"), tolerance=1)
    for orientation in range(1, 9):
        exif, name = Image.Exif(), f"turned{orientation}.JPEG"
        exif[0x112], exif.endian = orientation, "<>"[orientation % 2]
        cat.save(name, exif=exif.tobytes())
        yield case(name, np.asarray(ImageOps.exif_transpose(Image.open(name))), tolerance=1)
    cat.convert("CMYK").save("inks.jpg")
    yield case("inks.jpg", np.asarray(Image.open("inks.jpg").convert("RGB")), tolerance=2)
    with open("rgb.jpg", "rb") as whole, open("trailer.jpg", "wb") as longer:
        longer.write(whole.read() + b"a phone's video" * 999)
    yield case("trailer.jpg", read("rgb.jpg"), tolerance=1)

    def as_pillow_would_save(picture):
        def compare(path):
            saved = io.BytesIO()
            picture.save(saved, "JPEG", quality=90)
            assert np.abs(read(path).astype(int) - read(saved)).mean() < 0.5
            return np.asarray(picture)
        return compare

    for name, picture in [("source", cat), ("grey-source", cat.convert("L"))]:
        picture.save(name + ".png")
        yield case(name + ".png", np.asarray(picture), as_pillow_would_save(picture), saved_as="jpeg")
    for compression in ["raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"]:
        cat.save(compression + ".tif", compression=compression)
        yield case(compression + ".tif", np.asarray(cat), read)
    for mode, shown, compression in [("P", "RGB", "raw"), ("1", "L", "group4"), ("RGBA", "RGBA", "raw"),
                                     ("LA", "LA", "raw"), ("RGB", "RGB", "jpeg"), ("CMYK", "RGB", "raw")]:
        name = f"{mode}-{compression}.tiff"
        cat.convert(mode).save(name, compression=compression)
        yield case(name, np.asarray(Image.open(name).convert(shown)), tolerance=int(mode in ("RGB", "CMYK")))
    for mode in ("PA", "LAB"):
        name = mode + ".tiff"  # Pillow converts Lab through a table, which is a little off.
        if mode == "PA":
            picture = cat.convert("P").convert("PA")
            picture.putalpha(cat.getchannel("G"))
        else:
            picture = cat.convert("LAB")
        picture.save(name)
        yield case(name, np.asarray(Image.open(name).convert("RGBA" if mode == "PA" else "RGB")), tolerance=4 * (mode == "LAB"))
    pages = noise((3, 9, 7), "f4")
    Image.fromarray(pages[0]).save("pages.tif", save_all=True, append_images=[Image.fromarray(p) for p in pages[1:]])
    yield case("pages.tif", pages)
    yield case("raw.tif", np.asarray(cat), options=dict(normalized=True), scale=255)
    cat.save("animation.png", save_all=True, append_images=[ImageOps.invert(cat)])
    yield case("animation.png", np.asarray(cat), options=dict(page=1), without_options="an animation of 2 frames")


def tifffile():
    import tifffile as tool

    for dtype in "u1 i1 u2 i2 u4 i4 u8 f2 f4 f8 c8".split():
        values = noise((5, 37, 21), dtype)
        tool.imwrite(dtype + ".tif", values, photometric="minisblack", rowsperstrip=8)
        yield case(dtype + ".tif", values, tool.imread)
    colours = noise((2, 37, 45, 3), "u2")
    for name, options in dict(tiles=dict(tile=(16, 32)), deflated=dict(compression="zlib", predictor=True),
                              big=dict(bigtiff=True), swapped=dict(byteorder=">"), imagej=None).items():
        values = colours if options else colours[..., 0]
        tool.imwrite(name + ".tif", values, **(dict(options, photometric="rgb") if options else dict(imagej=True)))
        yield case(name + ".tif", values, tool.imread)
    for name, options in dict(planes={}, tiled_planes=dict(tile=(16, 16))).items():
        tool.imwrite(name + ".tif", colours[0].transpose(2, 0, 1), photometric="rgb", planarconfig="separate", **options)
        yield case(name + ".tif", colours[0])
    bands = noise((6, 5, 7), "i2")
    tool.imwrite("bands.tif", bands, photometric="minisblack", planarconfig="contig")
    yield case("bands.tif", bands)
    with tool.TiffWriter("thumbnail.tif") as writer:
        writer.write(colours[0], photometric="rgb")
        writer.write(colours[0, ::4, ::4], photometric="rgb", subfiletype=1)
    yield case("thumbnail.tif", colours[0])
    for name, options in dict(truncated={}, one_imagej=dict(imagej=True), truncated_swapped=dict(byteorder=">")).items():
        stack = noise((5, 100, 130), "u2")
        tool.imwrite(name + ".tif", stack, truncate=True, **options)
        yield case(name + ".tif", stack)
    yield case("truncated_swapped.tif", stack[3], options=dict(page=-2), values_in="fourth.npy")
    tool.imwrite("metamorph.tif", stack, truncate=True, metadata={}, extratags=[(33629, "I", 5, (0,) * 5)])
    with open("metamorph.tif", "r+b") as file:
        hidden = file.read().replace(b"truncated", b"something")
        file.seek(0)
        file.write(hidden)
    yield case("metamorph.tif", stack)
    for dtype, text in dict(i2="-9999", f4="nan", f8="0.5").items():
        tile, name = noise((16, 16), dtype), f"sparse-{dtype}.tif"
        tool.imwrite(name, iter([tile, None]), shape=(16, 32), dtype=dtype, tile=(16, 16), extratags=[(42113, "s", 0, text)])
        yield case(name, np.hstack([tile, np.full_like(tile, float(text))]))


def tags():
    """tifffile writes them, and Pillow says what they show."""
    import tifffile as tool
    from PIL import Image

    def shown(name, mode, values, tolerance=0, **options):
        tool.imwrite(name, values, compression=None if values.dtype == bool else "zlib", **options)
        return case(name, np.asarray(Image.open(name).convert(mode)), tolerance=tolerance)

    grey, rgba, inks = noise((9, 7), "u1"), noise((9, 7, 4), "u1"), noise((9, 7, 4), "u2")
    yield shown("white.tif", "L", grey, photometric="miniswhite")
    yield shown("bits.tif", "L", grey > 99, photometric="miniswhite")
    yield shown("multiplied.tif", "RGBA", rgba, photometric="rgb", extrasamples=["assocalpha"])
    yield shown("inks.tif", "RGB", inks, 2, photometric="separated")
    tool.imwrite("white16.tif", inks[..., 0], photometric="miniswhite")
    yield case("white16.tif", 65535 - inks[..., 0])
    tool.imwrite("inks-alpha.tif", np.dstack([rgba, grey]), photometric="separated", extrasamples=["unassalpha"])
    yield case("inks-alpha.tif", np.dstack([np.asarray(Image.fromarray(rgba, "CMYK").convert("RGB")), grey]), tolerance=1)
    for orientation in range(1, 9):
        tag = [(274, "H", 1, orientation)]
        yield shown(f"turned{orientation}.tif", "L", grey, extratags=tag)
        upright = CASES[-1][1]
        tool.imwrite(f"volume{orientation}.tif", np.stack([grey, ~grey]), photometric="minisblack", extratags=tag)
        yield case(f"volume{orientation}.tif", np.stack([upright, ~upright]))


def scipy():
    from scipy.io import wavfile

    def read_sound(path):
        rate, samples = wavfile.read(path)
        assert rate == 22050
        return samples

    for dtype, shape, zero, top in [("i2", (999, 2), 0, 2 ** 15), ("i4", (99,), 0, 2 ** 31), ("u1", (99,), 128, 128),
                                    ("f4", (50, 6), 0, 1), ("f8", (0,), 0, 1)]:
        samples = noise(shape, dtype)
        wavfile.write(dtype + ".wav", 22050, samples)
        yield case(dtype + ".wav", ((samples.astype("f8") - zero) / top).astype("f4"), read_sound, rate=22050)
    arrays = {"a": noise((3, 4), "f4"), "b/c é": noise(70000, "i8"), "fortran": noise((3, 4), "u2").T, "z": noise(2, "c16"),
              "swapped": noise(5, "i4").astype(">i4"), "none": np.zeros((0, 2)), "flags": noise(5, "i1") > 0, "one": np.array(7.5)}
    for save in (np.savez, np.savez_compressed):
        save(save.__name__, **arrays)
        yield case(save.__name__ + ".npz", arrays, lambda path: dict(np.load(path)))


def safetensors():
    from safetensors.numpy import load_file, save_file

    arrays = {dtype + ' "é\\': noise((3, 5), dtype) for dtype in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split()}
    arrays.update(flags=noise(3, "i1") > 0, none=np.zeros((2, 0), "f4"), one=np.array(7, "i2"))
    save_file(arrays, "model.safetensors", metadata=dict(format="np"))
    yield case("model.safetensors", arrays, load_file)


MOMENTS = [1772368496.123456, -1.5, math.nan, 0.0, 4102444800.0]
COLUMNS = [
    ("whole", "i64", [1, -2 ** 63, 2 ** 63 - 1, 0, 2 ** 53 + 1]),
    ("real", "f64", [0.1, -1e-300, math.inf, math.nan, 2 / 3]),
    ("gaps", "f64", [1.0, math.nan, 3.0, 4.0, 5.0]),
    ("say, \"what\"", "text", ["b", 'a "quote", and\na line', None, "é", "NA"]),
    ("when", "time", MOMENTS),
    ("day", "time", [0.0, 86400.0, 1772323200.0, math.nan, -86400.0]),
    ("flag", "bool", [True, False, True, True, False]),
]


def arrow_table():
    import pyarrow as pa

    def micros(values):
        return [None if value != value else round(value * 1e6) for value in values]

    arrays = [pa.array(micros(values), pa.timestamp("us")) if kind == "time" else pa.array(values, from_pandas=True)
              for _, kind, values in COLUMNS]
    arrays[2], arrays[5] = arrays[2].cast(pa.int16()), arrays[5].cast(pa.date32())
    return pa.table(arrays, [name for name, _, _ in COLUMNS])


def listed(frame):
    """A pandas frame, in the form of COLUMNS."""
    import pandas as pd

    def cells(name, kind):
        if kind == "time":
            times = [pd.Timestamp(cell) for cell in frame[name].astype(object).where(frame[name].notna(), None)]
            return [math.nan if time is pd.NaT else time.value // 1000 / 1e6 for time in times]
        return [None if kind == "text" and pd.isna(cell) else cell for cell in frame[name].tolist()]

    assert list(frame) == [name for name, _, _ in COLUMNS]
    return [(name, kind, cells(name, kind)) for name, kind, _ in COLUMNS]


def pandas():
    import pandas as pd

    def reader(separator):
        options = dict(sep=separator, keep_default_na=False, na_values=[""], float_precision="round_trip")
        return lambda path: listed(pd.read_csv(path, **options))

    frame = pd.DataFrame({name: pd.to_datetime(pd.array(np.round(np.array(values) * 1e6), "Int64"), unit="us")
                          if kind == "time" else values for name, kind, values in COLUMNS})
    for name, separator in [("frame.csv", ","), ("frame.tsv", "\t")]:
        frame.to_csv(name, sep=separator, index=False)
        yield case(name, COLUMNS, reader(separator))
    frame.to_csv("indexed.csv", encoding="utf-8-sig", quoting=1)
    yield case("indexed.csv", [("column1", "i64", list(range(5)))] + COLUMNS)
    frame.to_csv("european.csv", sep=";", decimal=",", na_rep="n/a", index=False)
    yield case("european.csv", COLUMNS, options=dict(decimal=",", missing="n/a"))
    frame["when"] = frame["when"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-2")
    frame.to_csv("zoned.csv", index=False)
    yield case("zoned.csv", COLUMNS)


def pyarrow():
    import pyarrow as pa
    from pyarrow import csv, parquet

    table, options = arrow_table(), dict(convert_options=csv.ConvertOptions(null_values=[""], strings_can_be_null=True),
                                         parse_options=csv.ParseOptions(newlines_in_values=True))
    csv.write_csv(table, "arrow.csv")
    yield case("arrow.csv", COLUMNS, lambda path: listed(csv.read_csv(path, **options).to_pandas()))
    for compression in ["snappy", "zstd", "gzip", "none"]:
        parquet.write_table(table, compression + ".parquet", compression=compression, row_group_size=2)
        yield case(compression + ".parquet", COLUMNS, lambda path: listed(parquet.read_table(path).to_pandas()))
    frame = table.to_pandas()
    frame["when"] = frame["when"].astype("datetime64[ns]").dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-2")
    frame[COLUMNS[3][0]] = frame[COLUMNS[3][0]].astype("category")
    frame.to_parquet("pandas.parquet")
    yield case("pandas.parquet", COLUMNS)
    others = dict(a=pa.array([1], pa.uint8()), A=pa.array([0.5], pa.float32()), s=pa.array([dict(x=1, y=[2])]),
                  d=pa.array([12]).cast(pa.decimal128(22, 2)), n=pa.nulls(1), b=pa.array([None], pa.bool_()))
    parquet.write_table(pa.table(others), "others.parquet")
    expected = [("A", "f64", [0.5]), ("a", "i64", [1]), ("d", "f64", [12.0]), ("n", "f64", [math.nan]), ("b", "f64", [math.nan])]
    yield case("others.parquet", expected, options=dict(columns=[name for name, _, _ in expected]))


def check(name, values, read):
    found = read("ours-" + name)
    if isinstance(values, list):
        assert lua(found) == lua(values), f"{name}: {found}"
        return
    if isinstance(values, dict):
        assert sorted(found) == sorted(values), name
    for key in values if isinstance(values, dict) else [None]:
        ours, theirs = (found, values) if key is None else (found[key], np.atleast_1d(values[key]))
        assert ours.dtype == theirs.dtype.newbyteorder("=") and np.array_equal(ours, theirs), (name, key)


if __name__ == "__main__":
    ROOT = os.getcwd()
    os.chdir(sys.argv[2])
    listing = list(globals()[sys.argv[1]]())
    if sys.argv[3:] == ["check"]:
        for name, values, read in CASES:
            if read:
                check(name, values, read)
    else:
        print("return " + lua(listing))
