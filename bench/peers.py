"""Times the benchmark's jobs in CuPy, PyTorch, JAX or NumPy. The methods are those of measure.lua.

`peers.py PEER FILE` reads one job a line, as JSON, and prints `job number value`; the value None means that the peer
has no such thing. `peers.py --list` prints each peer, its version with a hash of our code for it, and its jobs.
"""

import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import json
import math
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import traceback

import formats

SAMPLES, BATCH, CALLS, COUNT = 7, 4, 500, 1 << 28
DURATION_CALLS, SAMPLE_MS, FAR_BEHIND_MS = 20, 50, 50
PIECE = 1 << 23  # floats in a pinned buffer
DTYPES = {"u8": "uint8", "i16": "int16", "i32": "int32", "i64": "int64",
          "f16": "float16", "f32": "float32", "f64": "float64"}


def median(sample, samples=SAMPLES):
    sample()
    return statistics.median(sample() for _ in range(samples))


def mapped(path):
    return importlib.import_module("numpy").load(path, mmap_mode="c").ravel()


class Evaluator:
    """A job is a method, which gives a figure, or None where the peer has no such thing."""

    def __init__(self):
        self.xp = importlib.import_module(self.name)

    @functools.cached_property
    def filters(self):
        return importlib.import_module("filters").of(self.name)

    def described(self, operand):
        """As bench/data.lua makes it."""
        values = self.uniform(math.prod(operand["shape"]))
        if operand["data"] == "constant":
            values = values * 0 + 0.625
        elif operand["data"] == "skewed":
            values = values**16
        elif operand["data"] == "sorted":
            values = values[values.argsort()]
        if "below" in operand:
            values = self.convert(values * operand["below"], "i64")
        if operand.get("scattered"):
            values = values * 2654435761 & (2**31 - 1)
        return self.convert(values, operand["dtype"]).reshape(operand["shape"])

    def convert(self, values, dtype):
        return values.astype(DTYPES[dtype])

    def operand(self, described):
        if "data" in described:
            return self.described(described)

        def one():
            values = self.random(math.prod(described["shape"]), described["dtype"]).reshape(described["shape"])
            return values / 255 if described.get("unit") else values

        return [one() for _ in range(described["count"])] if "count" in described else one()

    def ways(self, f, job):
        return [f]

    def finish(self, result):
        self.synchronize()

    def prepare(self, job):
        operands = [self.operand(described) for described in job.get("operands", [])]
        if "setup" in job:
            operands = self.function(job["setup"], operands)(*operands)
        return self.function(job.get(self.name, job["code"]), operands), operands

    def function(self, code, operands):
        return eval("lambda %s: %s" % (", ".join("xyz"[:len(operands)]), code), {"xp": self.xp, "peer": self})

    @functools.cached_property
    def sparse(self):
        return importlib.import_module({"numpy": "scipy.sparse", "cupy": "cupyx.scipy.sparse"}[self.name])

    def peak(self, job):
        """The MiB that a call takes at most, with its result."""
        return round(self.peak_bytes(*self.prepare(job)) / 2**20) if job["only"] == self.name else None

    def evaluate(self, job):
        """Milliseconds for the job's code of x, y and z, in the peer's fastest way. Code that gives None has none."""
        function, operands = self.prepare(job)

        def sample(f, calls):
            began = time.perf_counter()
            for _ in range(calls - 1):
                f(*operands)
            self.finish(f(*operands))
            return (time.perf_counter() - began) / calls * 1e3

        def duration(f):
            result = f(*operands)
            if result is None:
                return None
            self.finish(result)
            del result
            once = sample(f, 1)
            if once > FAR_BEHIND_MS and not job.get("on_cpu"):
                return once
            calls = max(1, min(DURATION_CALLS, int(SAMPLE_MS / once)))
            return median(lambda: sample(f, calls), 5)

        return min(filter(None, map(duration, self.ways(function, job))), default=None)

    def fused_call(self, job):
        """Microseconds of the host's time."""
        f, x = self.fuse(eval("lambda x: " + job["code"], {"xp": self.xp})), self.random(256, "f32")

        def sample():
            self.finish(f(x))
            return timeit.timeit(lambda: f(x), number=CALLS) / CALLS * 1e6

        return median(sample, 4 * SAMPLES + 1)

    def first_fused_call(self, job):
        """Milliseconds, in a new process whose device is ready and whose caches are empty."""
        def sample():
            with tempfile.TemporaryDirectory() as folder:
                caches = dict.fromkeys(("CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"), folder)
                code = "import peers; print(peers.%s().time_first_call(%r))" % (type(self).__name__, job["code"])
                environment = dict(os.environ, CUDA_CACHE_DISABLE="1", **caches)
                return float(subprocess.check_output([sys.executable, "-B", "-c", code], env=environment,
                                                     cwd=os.path.dirname(os.path.abspath(__file__))))

        first = sample()
        return first if first > 1000 else statistics.median([first, sample(), sample()])

    def time_first_call(self, code):
        x = self.upload_array(importlib.import_module("numpy").ones(256, "f"))
        self.finish(x)
        f = self.fuse(eval("lambda x: " + code, {"xp": self.xp}))
        return timeit.timeit(lambda: self.finish(f(x)), number=1) * 1e3


class JAX(Evaluator):
    name = "jax"

    def __init__(self):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.xp, self.key = self.jax.numpy, self.jax.random.key(1)

    def random(self, count, dtype):
        return (self.jax.random.uniform(self.key, (count,), "float32") * 255).astype(DTYPES[dtype])

    def uniform(self, count):
        self.key = self.jax.random.split(self.key)[0]
        return self.jax.random.uniform(self.key, (count,), "float64")

    def described(self, operand):
        """From CuPy where it is installed, since JAX would compile each step for each shape."""
        if not importlib.util.find_spec("cupy"):
            return super().described(operand)
        return self.xp.from_dlpack(CuPy().described(operand))

    def ways(self, f, job):
        return [self.fuse(f)]

    def fuse(self, f):
        return self.jax.jit(f)

    def upload_array(self, host):
        return self.jax.device_put(host)

    def peak_bytes(self, f, operands):
        needs = self.jax.jit(f).lower(*operands).compile().memory_analysis()
        return needs.temp_size_in_bytes + needs.output_size_in_bytes

    def finish(self, result):
        self.jax.block_until_ready(result)

    def evaluate(self, job):
        if "operands" not in job:  # jit would fold a key that is not an argument
            job = dict(job, operands=[None])
        return super().evaluate(job)

    def operand(self, described):
        return super().operand(described) if described else self.key


class Peer(Evaluator):
    def seconds(self, f, batch=BATCH):
        def sample():
            self.synchronize()
            began = time.perf_counter()
            for _ in range(batch):
                f()
            self.synchronize()
            return (time.perf_counter() - began) / batch

        return median(sample)

    def rate(self, job, f):
        return job["bytes"] / self.seconds(f) / 1e9

    def once(self, f, tidy=lambda: None, samples=5):
        def sample():
            seconds = timeit.timeit(lambda: (f(), self.synchronize()), number=1)
            tidy()
            return seconds

        return median(sample, samples)

    def call(self, job):
        if job["call"] not in self.CALLS:
            return None
        names = {"xp": self.xp, "peer": self, "x": self.random(256, "f32"), "y": self.random(256, "f32"),
                 "m": self.random(32 * 32, "f32").reshape(32, 32)}
        timer = timeit.Timer(self.CALLS[job["call"]], globals=names)

        def sample():
            self.synchronize()
            return timer.timeit(CALLS) / CALLS * 1e6

        return median(sample, 4 * SAMPLES + 1)

    def start(self, _):
        command = [sys.executable, "-c", self.FIRST_RESULT]
        return median(lambda: timeit.timeit(lambda: subprocess.run(command, check=True), number=1), 5)

    def sum(self, job):
        x = self.random(COUNT, "f32").reshape(16384, 16384)
        return self.rate(job, (lambda: x.sum(job["axis"])) if "axis" in job else x.sum)


class NumPy(Peer):
    name = "numpy"

    def synchronize(self):
        pass

    def random(self, count, dtype):
        return (self.xp.random.default_rng(1).random(count, dtype="float32") * 255).astype(DTYPES[dtype])

    def uniform(self, count):
        return self.xp.random.random(count)

    def to_host(self, array):
        return array

    def read_csv(self, job):
        return formats.csv_by_pandas(self, job["path"])

    def encode(self, job):
        return formats.encode(self, job["path"])

    def decode(self, job):
        return formats.decode(self, job["path"])

    def strided(self, base, job, strides):
        return self.xp.ndarray(job["shape"], base.dtype, base, job["offset"] * base.itemsize, strides)

    def layout(self, job):
        base = self.random(job["count"], job["dtype"])
        view = self.strided(base, job, [stride * base.itemsize for stride in job["strides"]])
        if isinstance(job.get("fill"), list):
            colour = self.xp.array(job["fill"], base.dtype)
            return self.rate(job, lambda: self.xp.copyto(view, colour))
        if "fill" in job:
            return self.rate(job, lambda: view.fill(job["fill"]))
        dense = self.random(view.size, job["to"]).reshape(job["shape"])
        dst, src = (view, dense) if job.get("into_view") else (dense, view)
        return self.rate(job, lambda: self.xp.copyto(dst, src, casting="unsafe"))


class CuPy(NumPy):
    name = "cupy"
    FIRST_RESULT = "import cupy; assert cupy.ones(256, 'f').astype('i')[0].item() == 1"
    CALLS = {"fill": "y.fill(1.5)", "copy": "xp.copyto(y, x)", "allocate": "xp.empty(256, xp.float32)",
             "slice": "x[10:20]", "read": "x[5].item()", "add": "x + y", "matmul": "m @ m",
             "dlpack": "xp.from_dlpack(x)", "launch": "peer.saxpy((1,), (256,), (y, x, peer.a, peer.n))"}

    def __init__(self):
        super().__init__()
        self.a, self.n = self.xp.float32(0.5), self.xp.int32(256)
        self.saxpy = self.xp.RawKernel("""extern "C" __global__ void saxpy(float *y, const float *x, float a, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) y[i] += a * x[i];
        }""", "saxpy")

    def fuse(self, f):
        return self.xp.fuse(kernel_name="fused")(f)

    def upload_array(self, host):
        return self.xp.asarray(host)

    def to_host(self, array):
        return array.get()

    def load(self, job):
        ways = (lambda: self.xp.load(job["path"]), lambda: self.xp.asarray(mapped(job["path"])),
                lambda: self.in_pieces(mapped(job["path"]), self.xp.empty(mapped(job["path"]).size, "f")))
        return min(self.once(way, samples=3) for way in ways)

    def read_csv(self, job):
        return formats.csv_by_pyarrow(self, job["path"])

    def read_parquet(self, job):
        return formats.parquet_by_pyarrow(self, job["path"])

    def load_table(self, job):
        return formats.table_by_pyarrow(self, job["path"])

    def load_exact_jpegs(self, job):
        return formats.jpegs_by_pillow(self, job["paths"])

    def in_pieces(self, host, device):
        """Fills one pinned buffer while the other is on the bus."""
        pinned = [importlib.import_module("cupyx").empty_pinned(PIECE, "f") for _ in range(2)]
        streams = [self.xp.cuda.Stream(non_blocking=True) for _ in pinned]
        for turn, first in enumerate(range(0, host.size, PIECE)):
            streams[turn % 2].synchronize()
            pinned[turn % 2][:] = host[first:first + PIECE]
            device[first:first + PIECE].set(pinned[turn % 2], streams[turn % 2])
        self.synchronize()

    def staged_upload(self, job):
        device, host = self.transfer(job)
        return max(self.rate(job, lambda: self.xp.asarray(host)), self.rate(job, lambda: self.in_pieces(host, device)))

    def staged_download(self, job):
        device, pinned = self.transfer(dict(job, pinned=True))
        host = pinned.copy()
        return self.rate(job, lambda: host.__setitem__(..., device.get(out=pinned)))

    def standardise(self, job):
        numpy = importlib.import_module("numpy")

        def run():
            data = numpy.load(job["path"], mmap_mode="r")
            parts = [slice(first, first + job["rows"]) for first in range(0, len(data), job["rows"])]
            total = squares = 0
            for part in parts:
                chunk = self.xp.asarray(data[part])
                total += chunk.sum(0, dtype="float64")
                squares += (chunk * chunk).sum(0, dtype="float64")
            mean = total / len(data)
            mean, scale = mean.astype("f"), (1 / self.xp.sqrt(squares / len(data) - mean * mean)).astype("f")
            out = numpy.lib.format.open_memmap(job["out"], "w+", data.dtype, data.shape)
            for part in parts:
                ((self.xp.asarray(data[part]) - mean) * scale).get(out=out[part])

        return self.once(run, lambda: os.remove(job["out"]))

    def fused(self, job):
        x, y, out = (self.random(COUNT, "f32") for _ in range(3))
        kernel = self.xp.ElementwiseKernel("T x, T y", "T out", "out = 2 * x + y")
        return self.rate(job, lambda: kernel(x, y, out))

    def normalise(self, job):
        planes = self.random(8192 * 8192 * 3, "u8").reshape(8192, 8192, 3).transpose(2, 0, 1)
        mean, scale = (self.random(3, "f32").reshape(3, 1, 1) for _ in range(2))
        kernel = self.xp.ElementwiseKernel("uint8 x, float32 mean, float32 scale", "float16 y", "y = (x - mean) * scale")
        return self.rate(job, lambda: kernel(planes, mean, scale))

    def synchronize(self):
        self.xp.cuda.runtime.deviceSynchronize()

    def peak_bytes(self, f, operands):
        pool = self.xp.cuda.MemoryPool()
        with self.xp.cuda.using_allocator(pool.malloc):
            f(*operands)
        return pool.total_bytes()

    def strided(self, base, job, strides):
        return self.xp.ndarray(job["shape"], base.dtype, base.data + job["offset"] * base.itemsize, strides)

    def transfer(self, job):
        device = self.random(job["bytes"] // 4, "f32")
        host = importlib.import_module("cupyx").empty_pinned(device.shape, "f") if job["pinned"] else None
        return device, device.get(out=host)

    def upload(self, job):
        device, host = self.transfer(job)
        return self.rate(job, lambda: device.set(host))

    def download(self, job):
        device, host = self.transfer(job)
        return self.rate(job, lambda: device.get(out=host))


class PyTorch(Peer):
    name = "torch"
    FIRST_RESULT = "import torch; assert torch.ones(256, device='cuda').int()[0].item() == 1"
    CALLS = {"fill": "y.fill_(1.5)", "copy": "y.copy_(x)", "allocate": "xp.empty(256, device='cuda')",
             "slice": "x[10:20]", "read": "x[5].item()", "add": "x + y", "dlpack": "xp.from_dlpack(x)"}

    def fused(self, job):
        x, y, out = (self.random(COUNT, "f32") for _ in range(3))
        return self.rate(job, lambda: self.xp.add(y, x, alpha=2, out=out))

    def normalise(self, job):
        planes = self.random(8192 * 8192 * 3, "u8").reshape(8192, 8192, 3).permute(2, 0, 1)
        mean, scale = (self.random(3, "f32").reshape(3, 1, 1) for _ in range(2))
        packed = self.xp.contiguous_format
        fused = self.xp.compile(lambda: ((planes - mean) * scale).to(self.xp.float16, memory_format=packed))
        return self.rate(job, fused)

    def load(self, job):
        def tensor():
            return self.xp.from_numpy(mapped(job["path"]))

        ways = (lambda: tensor().cuda(), lambda: self.in_pieces(tensor(), self.xp.empty_like(tensor(), device="cuda")))
        return min(self.once(way, samples=3) for way in ways)

    def load_jpegs(self, job):
        return formats.jpegs_by_torchvision(self, job["paths"])

    def load_safetensors(self, job):
        return formats.safetensors_by_its_loader(self, job["path"])

    def in_pieces(self, host, device):
        """pin_memory copies on all cores, and its buffers are reused once their uploads have run."""
        for source, target in zip(host.split(PIECE), device.split(PIECE)):
            target.copy_(source.pin_memory(), non_blocking=True)

    def staged_upload(self, job):
        device, host = self.transfer(job)
        return self.rate(job, lambda: self.in_pieces(host, device))

    def staged_download(self, job):
        device, host = self.transfer(job)
        pinned = host.pin_memory()

        def run():
            arrivals = []
            for source, middle in zip(device.split(PIECE), pinned.split(PIECE)):
                middle.copy_(source, non_blocking=True)
                arrivals.append(self.xp.cuda.current_stream().record_event())
            for arrival, middle, target in zip(arrivals, pinned.split(PIECE), host.split(PIECE)):
                arrival.synchronize()
                target.copy_(middle)

        return self.rate(job, run)

    def ways(self, f, job):
        if not job.get("compiles"):
            return [f]
        self.xp.compiler.reset()
        return [f, self.fuse(f)]

    def fuse(self, f):
        return self.xp.compile(f, dynamic=False)

    def explore(self, job):
        """Seconds for the exploring script, in a new process whose caches are empty."""
        script = pathlib.Path(__file__).parent / "everyday" / "pytorch.py"

        def sample():
            with tempfile.TemporaryDirectory() as folder:
                environment = dict(os.environ, CUDA_CACHE_DISABLE="1", PYTORCH_KERNEL_CACHE_PATH=folder)
                return float(subprocess.check_output([sys.executable, "-B", script], env=environment))

        return median(sample, 3)

    def small_call(self, job):
        return importlib.import_module("everyday.pytorch").time_small_call(job["code"], job["count"])

    def upload_array(self, host):
        return self.xp.from_numpy(host).cuda()

    def synchronize(self):
        self.xp.cuda.synchronize()

    def peak_bytes(self, f, operands):
        self.xp.cuda.reset_peak_memory_stats()
        before = self.xp.cuda.memory_allocated()
        f(*operands)
        return self.xp.cuda.max_memory_allocated() - before

    def random(self, count, dtype):
        return (self.xp.rand(count, device="cuda") * 255).to(getattr(self.xp, DTYPES[dtype]))

    def uniform(self, count):
        return self.xp.rand(count, dtype=self.xp.float64, device="cuda")

    def convert(self, values, dtype):
        return values.to(getattr(self.xp, DTYPES[dtype]))

    def layout(self, job):
        base = self.random(job["count"], job["dtype"])
        shape, strides = job["shape"], job["strides"]
        flipped = [axis for axis, stride in enumerate(strides) if stride < 0]
        offset = job["offset"] + sum((shape[axis] - 1) * strides[axis] for axis in flipped)
        view = base.as_strided(shape, [abs(stride) for stride in strides], offset)
        if isinstance(job.get("fill"), list):
            colour = base.new_tensor(job["fill"])
            return self.rate(job, lambda: view.copy_(colour))
        if "fill" in job:
            return self.rate(job, lambda: view.fill_(job["fill"]))
        dense = self.random(view.numel(), job["to"]).reshape(shape)
        dst, src = (view, dense) if job.get("into_view") else (dense, view)
        if flipped:  # PyTorch has no negative strides: its flip is itself the copy
            return self.rate(job, lambda: src.flip(flipped).to(dst.dtype))
        return self.rate(job, lambda: dst.copy_(src))

    def transfer(self, job):
        device = self.random(job["bytes"] // 4, "f32")
        return device, device.cpu().pin_memory() if job["pinned"] else device.cpu()

    def upload(self, job):
        device, host = self.transfer(job)
        return self.rate(job, lambda: device.copy_(host, non_blocking=job["pinned"]))

    def download(self, job):
        device, host = self.transfer(job)
        return self.rate(job, lambda: host.copy_(device, non_blocking=job["pinned"]))


PEERS = {kind.name: kind for kind in (NumPy, CuPy, PyTorch, JAX)}


def list_peers():
    sources = sorted(pathlib.Path(__file__).parent.rglob("*.py"))
    code = hashlib.sha1(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    packages = importlib.metadata.packages_distributions()
    for name, kind in PEERS.items():
        versions = "+".join(importlib.metadata.version(package) for package in packages.get(name, []))
        print(name, f"{versions}:{code}" if importlib.util.find_spec(name) else "missing", *dir(kind))


def run_jobs(name, path):
    peer = PEERS[name]()
    for number, line in enumerate(pathlib.Path(path).read_text("utf-8").splitlines(), 1):
        job = json.loads(line)
        try:
            print("job", number, getattr(peer, job["job"])(job), flush=True)
        except Exception:  # The report shows this figure as missing, and the other jobs still run.
            traceback.print_exc()


if __name__ == "__main__":
    if sys.argv[1] == "--list":
        list_peers()
    else:
        run_jobs(*sys.argv[1:])
