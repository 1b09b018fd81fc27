"""What the kit measures. Sizes are ones that the simulator can run again."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Job:
    """A workload's sweeps for each kind of measurement. A sweep is its KEY=VALUE arguments, separated by spaces."""

    workload: str
    warm: tuple[str, ...] = ()
    cold: tuple[str, ...] = ()
    traced: tuple[str, ...] = ()
    profiled: tuple[str, ...] = ()
    """These must not batch their launches, nor set `cache` or `hold_us`."""
    capabilities: range = range(1000)
    """Of the GPUs that have its instructions, as major * 10 + minor."""
    specific: bool = False
    """Whether it is built for a target such as sm_90a."""

    def sweeps(self, stage: str) -> tuple[str, ...]:
        return {"warm": self.warm, "cold": self.cold, "trace": self.traced}.get(stage, self.profiled)


def _application(workload: str, *sweeps: str, other_sizes: tuple[str, ...] = ()) -> Job:
    return Job(workload, warm=sweeps + other_sizes, cold=sweeps + other_sizes, traced=sweeps, profiled=sweeps)


def _kib(*sizes: int) -> str:
    return ",".join(str(1024 * size) for size in sizes)


def _mib(*sizes: int) -> str:
    return _kib(*(1024 * size for size in sizes))


_APPLICATIONS = (
    _application(
        "matmul",
        "kernel=naive,coalesced,tiled m=512 n=512 k=512",
        "kernel=register_tiled,vectorised m=2048 n=1024 k=256",
        other_sizes=("m=256 n=256 k=1024", "m=1024 n=1024 k=128"),
    ),
    _application("transpose", "n=2048", other_sizes=("n=4096",)),
    _application(
        "reduction",
        "kernel=interleaved,sequential n=2097152",
        "kernel=shuffle n=16777216",
        other_sizes=("kernel=sequential,shuffle n=4194304",),
    ),
    _application("scan", "n=8388608", other_sizes=("n=2097152",)),
    _application("softmax", "rows=4096 columns=1024", other_sizes=("rows=512 columns=8192",)),
    _application("layernorm", "rows=4096 columns=1024", other_sizes=("rows=1024 columns=8192 block=512",)),
    _application("attention", "heads=64 length=256", other_sizes=("heads=8 length=1024",)),
    _application("stencil", "n=192", other_sizes=("n=128,256",)),
    _application("convolution", "n=1536", other_sizes=("n=1024,2048",)),
    _application(
        "histogram",
        "kernel=global n=1048576",
        "kernel=shared n=33554432",
        other_sizes=("kernel=global n=1048576 values=4", "kernel=shared n=16777216 values=4"),
    ),
    _application("spmv", "rows=131072 band=131072", other_sizes=("rows=262144 row_length=8 band=1024",)),
    _application("bfs", "vertices=524288 degree=16", other_sizes=("vertices=1048576 degree=4",)),
    _application("nbody", "type=float bodies=6144", "type=double bodies=4096", other_sizes=("bodies=2048",)),
)

_ONCE = "warmups=0 repeats=1"  # For kernels that warm themselves up and count their own cycles.
_OPERATIONS = "fadd,ffma,dadd,dfma,hadd2,iadd,imad,shift,popc,convert,rsqrt,shuffle"
_FOOTPRINTS = f"{_kib(16, 128, 192, 224, 256, 320, 512)},{_mib(1, 4, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 128, 256)}"
_STREAM = "elements=33554434"

_CORE = (
    Job(
        "pipes",
        warm=(f"op={_OPERATIONS} chains=1,2,8 warps=1,4,16 {_ONCE}",),
        profiled=(f"op={_OPERATIONS} chains=8 warps=16",),
    ),
    Job("loop_ilp", warm=("op=fadd,fmul,fma,iadd,imul,rcp,sqrt,sin,log,exp ilp=1,2,4,8,16,32,64,128 repeats=1",)),
    Job("issue_order", warm=("chains=1,8 warps=1,8,16,32 repeats=1",)),
    Job("branches", warm=("warps=1,4,16 repeats=1",)),
    Job(
        "code_size",
        warm=("kib=4,16,28,40,64,112,160 warps=1,4,16 blocks=1,132 repeats=1",),
        cold=("kib=4,40 repeats=1",),
    ),
    Job("barriers", warm=("kind=sync,count block=32,64,128,256,512,1024 repeats=1",)),
    Job("fences", warm=("repeats=1",)),
    Job("bank_conflicts", warm=("access=load,store width=4,8,16 stride=0,1,2,3,4,8,16,32 warps=1,16 repeats=1",)),
    Job(
        "table_chase",
        warm=("space=shared repeats=1", f"space=constant bytes={_kib(1, 2, 3, 4, 8, 16, 32, 48)} repeats=1"),
    ),
)

_MEMORY = (
    Job(
        "pointer_chase",
        warm=(
            f"bytes={_FOOTPRINTS} loads=50000 {_ONCE}",
            f"bytes={_kib(16, 1024)} l1=bypass {_ONCE}",
            f"bytes={_kib(16, 1024, 32768)} spacing=64 slots=1 threads=64 carveout=-1 {_ONCE}",
            f"bytes={_mib(16, 64, 256, 1024, 4096, 8192)} spacing=2097280 slots=1 l1=bypass {_ONCE}",
            f"bytes={_mib(16, 64, 256, 1024)} spacing=65664 slots=1 l1=bypass {_ONCE}",
        ),
    ),
    Job("index_chase", warm=(f"bytes={_kib(16, 192, 256, 512)},{_mib(4, 24, 40, 64, 128)} loads=50000 {_ONCE}",)),
    Job(
        "line_latency",
        cold=("lines=256 other_sm=1,2,4,6,8,10,12,14 repeats=1", "lines=512 spacing=128,1024 repeats=1"),
    ),
    Job(
        "strides",
        warm=(
            "type=float,double stride=0,1,2,3,4,5,6,7,8,9,12,15,16,17,24,31,32,33,64 repeats=1",
            "type=float,double stride=1 width=1,2,4,8,16,32,64 pitch=4098 repeats=1",
        ),
    ),
    Job(
        "l1_reread",
        warm=(
            "version=v1,v2 kib=4,16,64,128,204,236 passes=64",
            "version=v1,v2 kib=280,524,2160 passes=8",
            "version=v2 kib=16628,31160 passes=1",
        ),
    ),
    Job(
        "l2_reread",
        warm=("version=v1,v2 kib=1024,4096,16384,24576,32768,49152,65536,131072,524288 blocks=2112",),
        profiled=("kib=16384,49152 blocks=1056",),
    ),
    Job("l2_staggered", warm=("kib=16384,49152,65536,131072 blocks=1056",)),
    Job(
        "bandwidth",
        warm=(
            "kib=4224,8448,16896,25344,33792,50688 passes=8",
            "kib=270336 passes=1",
            "kib=4096 blocks=1,2,8,16,32,64 block=1024 passes=2",
        ),
        traced=("access=read kib=8448 passes=8",),
        profiled=("kib=8448 passes=8", "kib=270336 passes=1"),
    ),
    Job(
        "stream",
        warm=(
            f"kernel=init,read,scale,triad,5pt {_STREAM} block=32,64,128,256,512,768,1024 repeats=5",
            f"kernel=read,scale {_STREAM} block=64,256,1024 blocks_per_sm=0,1 repeats=5",
            "kernel=init,read,scale,triad elements=255296 threads=16777218 block=128,512,1024 carveout=20 repeats=5",
        ),
        traced=("kernel=scale elements=524286 block=256",),
        profiled=(f"kernel=read,scale {_STREAM} block=256,1024",),
    ),
    Job("roofline", warm=("version=v1,v2 fma_iters=0,8,32,48,64,128,256 elements=32",)),
    Job("roofline_fixed", warm=("version=v1,v2 elements=32",)),
    Job(
        "atomics",
        warm=(
            "type=int,float result=chain addresses=1,32 blocks=1 block=1,32 trips=256",
            "space=global type=int,float addresses=1,32,1024,65536 spacing=1,32 blocks=256 trips=16",
            "space=shared type=int,float addresses=1,8,32,256 spacing=1,32 blocks=1 trips=64",
        ),
    ),
)

_LAUNCH = (
    Job("uneven_blocks", warm=("blocks=4096",)),
    Job(
        "block_turnover",
        warm=(
            "blocks=1,132,1056 block=32,1024 blocks_per_sm=0",
            "blocks=32768 block=32,128,256,1024 blocks_per_sm=0,1,2 cycles=0,1000",
        ),
        traced=("blocks=1024 block=32,256,1024 blocks_per_sm=0,1 cycles=2000",),
        profiled=("blocks=1,32768 block=32,1024 blocks_per_sm=0",),
    ),
    Job(
        "small_kernels",
        warm=(
            # A long hold queues the whole batch first, which takes the host's launch rate out.
            "kernel=empty elements=1,262144 launches=1,100 hold_us=1000",
            "elements=4096,65536,262144,1048576,4194304 block=64,256,1024 launches=100 hold_us=0,1000 repeats=5",
        ),
    ),
)

_SINCE_AMPERE, _SINCE_HOPPER = range(80, 1000), range(90, 1000)

_COPIES = (
    Job(
        "async_copy",
        cold=(
            "kernel=stream bytes=4,16 stages=1,4 block=64,256 blocks_per_sm=1,4 trips=24 repeats=3",
            "kernel=single bytes=4,16 block=32,256 repeats=1",
        ),
        capabilities=_SINCE_AMPERE,
    ),
    Job(
        "tensor_copy",
        warm=("kernel=repeated bytes=16,1024,4096,16384,65536 repeats=1",),
        cold=(
            "kernel=stream bytes=512,4096,16384 stages=1,2,4 trips=32 repeats=3",
            "kernel=fresh bytes=16,1024,4096,16384,65536 repeats=1",
        ),
        capabilities=_SINCE_HOPPER,
    ),
)

_HOPPER = range(90, 91)

_MATRICES = (
    replace(
        _application("matmul_mma", "m=2048 n=2048 k=512", other_sizes=("m=1024 n=1024 k=2048",)),
        capabilities=_SINCE_AMPERE,
    ),
    replace(
        _application("flash_attention", "heads=32 length=1024", other_sizes=("heads=4 length=2048",)),
        capabilities=_SINCE_AMPERE,
    ),
    replace(
        _application("matmul_wgmma", "m=2048 n=2048 k=1024", other_sizes=("m=1024 n=1024 k=4096",)),
        capabilities=_HOPPER,
        specific=True,
    ),
    Job("warp_matrix", warm=("chains=1,8 block=32,128,256,512 repeats=1",), capabilities=_SINCE_AMPERE),
    Job("group_matrix", warm=("n=8,32,128 depth=1,32 block=128,256 repeats=1",), capabilities=_HOPPER, specific=True),
    Job("clusters", warm=("cluster=1,2,4,8 block=1,32,256,1024 repeats=1",), capabilities=_SINCE_HOPPER),
)

_WITH_TENSOR_MEMORY = range(100, 120)

_TENSOR_MEMORY = (
    replace(
        _application("matmul_tcgen05", "m=2048 n=2048 k=1024", other_sizes=("m=1024 n=1024 k=4096",)),
        capabilities=_WITH_TENSOR_MEMORY,
        specific=True,
    ),
    Job(
        "block_matrix",
        warm=("type=bf16,e4m3 rows=64,128 n=16,64,128,256 depth=1,64 trips=9 repeats=1",),
        capabilities=_WITH_TENSOR_MEMORY,
        specific=True,
    ),
)

FULL = _APPLICATIONS + _CORE + _MEMORY + _COPIES + _MATRICES + _TENSOR_MEMORY + _LAUNCH

SMOKE = (
    _application("reduction", "kernel=sequential n=4096 warmups=0 repeats=2"),
    Job("pointer_chase", warm=(f"bytes=4096 loads=256 {_ONCE}",)),
)
