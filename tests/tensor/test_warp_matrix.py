"""mma against a host computation, with the fragments of the PTX manual, and CuTe's layouts of metadata and scales."""

import random
import re

import pytest
from warp_programs import BITS, braces, encode, in_registers, isa_options, pack, write_launches, write_pieces

ISAS = pytest.mark.parametrize("isa", ["sass", "ptx"])
LANES = [divmod(lane, 4) for lane in range(32)]
AMPERE = """
    m16n8k8.f16.f16.f16.f16  m16n8k16.f32.f16.f16.f32  m16n8k8.f32.bf16.bf16.f32  m16n8k16.f32.bf16.bf16.f32
    m16n8k4.f32.tf32.tf32.f32  m16n8k8.f32.tf32.tf32.f32  m8n8k4.f64.f64.f64.f64
    m8n8k16.s32.s8.u8.s32  m16n8k16.s32.s8.s8.s32  m16n8k32.s32.u8.s8.s32.satfinite
    m8n8k32.s32.s4.s4.s32  m16n8k32.s32.s4.u4.s32  m16n8k64.s32.u4.s4.s32
    m8n8k128.s32.b1.b1.s32.and.popc  m16n8k128.s32.b1.b1.s32.xor.popc  m16n8k256.s32.b1.b1.s32.and.popc
    m16n8k16.f32.f16.f16.f32/3  m16n8k32.f16.f16.f16.f16/1  m16n8k32.f32.bf16.bf16.f32/0
    m16n8k8.f32.tf32.tf32.f32/2  m16n8k16.f32.tf32.tf32.f32/1
    m16n8k32.s32.s8.s8.s32/1  m16n8k64.s32.u8.s8.s32/0  m16n8k64.s32.s4.s4.s32/1  m16n8k128.s32.s4.u4.s32/0
"""
# A slash gives a sparse form's selector.
# Where a GPU lacks a type, ptxas builds it of others, and so checks our layouts.
FORMS = {
    "sm_80": AMPERE,
    "sm_90a": """m16n8k4.f64.f64.f64.f64  m16n8k8.f64.f64.f64.f64  m16n8k16.f64.f64.f64.f64  m16n8k16.f32.f16.f16.f32
        m16n8k32.f32.e4m3.e5m2.f32  m16n8k16.f16.e5m2.e4m3.f16  m16n8k64.f32.e4m3.e4m3.f32/0  m16n8k64.s32.s4.s4.s32/1
        m16n8k256.s32.b1.b1.s32.xor.popc""",
    "sm_100a": """m16n8k16.f32.bf16.bf16.f32  m16n8k8.f64.f64.f64.f64  m8n8k16.s32.s8.u8.s32  m16n8k64.s32.u4.s4.s32
        m16n8k128.s32.b1.b1.s32.and.popc  m16n8k128.s32.s4.u4.s32/0""",
    "sm_120a": """m16n8k16.f32.f16.f16.f32  m16n8k32.f32.e4m3.e5m2.f32  m16n8k16.f16.e4m3.e4m3.f16
        m16n8k32.s32.s8.s8.s32
        m8n8k4.f64.f64.f64.f64  m16n8k32.f32.e3m2.e2m1.f32.kind::f8f6f4  m16n8k64.f16.e2m3.e2m1.f16.kind::f8f6f4/0
        m16n8k32.f32.e2m1.e4m3.f32.kind::mxf8f6f4.block_scale.scale_vec::1X.ue8m0
        m16n8k64.f32.e2m1.e2m1.f32.kind::mxf4.block_scale.scale_vec::2X.ue8m0
        m16n8k64.f32.e2m1.e2m1.f32.kind::mxf4nvf4.block_scale.scale_vec::4X.ue4m3
        m16n8k64.f32.e5m2.e3m2.f32.kind::mxf8f6f4.block_scale.scale_vec::1X.ue8m0/0
        m16n8k128.f32.e2m1.e2m1.f32.kind::mxf4nvf4.block_scale.scale_vec::4X.ue4m3/0""",
}


def random_matrix(kind, rows, columns):
    ranges = {"b1": (0, 1), "u4": (0, 15), "s4": (-8, 7), "u8": (0, 255), "s8": (-128, 127)}
    return [[random.randint(*ranges.get(kind, (-4, 4))) for _ in range(columns)] for _ in range(rows)]


def fragments(matrix, kind, bits, neighbours):
    """Each lane's words: 8 rows at a time, and then the next columns."""
    shift = 2 if kind == "e2m1" and bits == 8 else 0
    starts = [(row, at) for at in range(0, len(matrix[0]), 4 * neighbours) for row in range(0, len(matrix), 8)]
    places = [(row, at + index) for row, at in starts for index in range(neighbours)]
    return [
        pack([encode(kind, matrix[row + g][at + q * neighbours]) << shift for row, at in places], bits)
        for g, q in LANES
    ]


def thin_out(a, bits, selector):
    """Zeros half of `a`. Returns the rest, and each lane's metadata."""
    unit = 2 if bits == 4 else 1
    size = 2 if bits == 32 else 4 * unit
    groups = len(a[0]) // size
    stored, metadata = [[] for _ in a], [0] * 32
    for row, values in enumerate(a):
        for group in range(groups):
            low, high = random.choice([(0, 1), (2, 3)]) if bits == 32 else sorted(random.sample(range(4), 2))
            kept = [low // 2] if bits == 32 else [place * unit + each for place in (low, high) for each in range(unit)]
            stored[row] += [values[group * size + place] for place in kept]
            for place in set(range(size)) - set(kept):
                values[group * size + place] = 0
            if bits >= 16:
                thread, shift = selector * groups // 4 + group // 4, row // 8 * 16 + group % 4 * 4
            else:
                thread, shift = 2 * selector + row // 8 + group // 8 * 2, group % 8 * 4
            metadata[row % 8 * 4 + thread] |= (low | high << 2) << shift
    return stored, metadata


def scale(matrix, kind, blocks, lane_of, first_byte):
    """Multiplies blocks of each row by factors, and returns each lane's word of them. Unused bytes are NaN."""
    data = [[0xFF] * 4 for _ in range(32)]
    for row, values in enumerate(matrix):
        factors = [random.choice([0.5, 1, 2, 4 if kind == "ue8m0" else 1.5]) for _ in range(blocks)]
        values[:] = [value * factors[k * blocks // len(values)] for k, value in enumerate(values)]
        for block, factor in enumerate(factors):
            pattern = encode("f32", factor) >> 23 if kind == "ue8m0" else encode("e4m3", factor)
            data[lane_of(row)][first_byte + block] = pattern
    return [pack(each, 8)[0] for each in data]


def instruction(form, counts, tail=""):
    """D is in o, and A, B and C follow each other in r."""
    shape, rest = form.split(".", 1)
    a, b, c = counts
    if "f64" not in form:
        operands = f"{braces('o', c)}, {braces('r', a)}, {braces('r', b, a)}, {braces('r', c, a + b)}"
        return f"sync.aligned.{shape}.row.col.{rest} {operands}{tail};"
    a, b, c = a // 2, b // 2, c // 2
    operands = f"{braces('e', c)}, {braces('d', a)}, {braces('d', b, a)}, {braces('d', c, a + b)}"
    return f"sync.aligned.{shape}.row.col.{rest} {operands};" + "".join(
        f"mov.b64 {braces('o', 2, 2 * index)}, e{index};" for index in range(c)
    )


def assemble(form, matrices, d, extras=(), tail="", opcode="mma"):
    counts = [len(matrix[0]) for matrix in matrices]
    joins = "".join(f"mov.b64 d{index}, {braces('r', 2, 2 * index)};" for index in range(sum(counts) // 2))
    inputs = [
        [word for matrix in matrices for word in matrix[lane]] + [each[lane] for each in extras] for lane in range(32)
    ]
    return in_registers(form, f"{joins * ('f64' in form)} {opcode}.{instruction(form, counts, tail)}", inputs, d)


def product(form):
    random.seed(form)
    form, sparse, selector = form.partition("/")
    shape, d_kind, a_kind, b_kind = form.split(".")[:4]
    m, _, k = map(int, re.findall(r"\d+", shape))
    bits = 4 if "kind::mxf4" in form else BITS.get(a_kind, 8)
    neighbours = max(32 // bits, 1)
    a, b, c = random_matrix(a_kind, m, k), random_matrix(b_kind, 8, k), random_matrix(d_kind, m, 8)
    if "satfinite" in form:
        c[0], c[1] = [2**31 - 1] * 8, [-(2**31)] * 8
    stored, extras, tail = a, [], ""
    if sparse:
        stored, metadata = thin_out(a, bits, int(selector))
        extras.append(metadata)
    matrices = [fragments(stored, a_kind, bits, neighbours), fragments(b, b_kind, bits, neighbours)]
    matrices.append(fragments(c, d_kind, BITS[d_kind], 2))
    first_extra = sum(len(matrix[0]) for matrix in matrices)
    if sparse:
        tail = f", r{first_extra}, {selector}"
    if scaling := re.search(r"(\d)X\.(\w+)", form):
        blocks = int(scaling[1])
        at = first_extra + len(extras)
        tail += f", {{r{at}}}, {{{4 - blocks}, 1}}, r{at + 1}, {{{blocks % 4}, 2}}"
        extras.append(scale(a, scaling[2], blocks, lambda row: row % 8 * 4 + 2 + row // 8, 4 - blocks))
        extras.append(scale(b, scaling[2], blocks, lambda column: 4 * column + 2, blocks % 4))
    for row, sums in zip(a, c, strict=True):
        for column, factors in enumerate(b):
            terms = (x ^ y if "xor" in form else x * y for x, y in zip(row, factors, strict=True))
            sums[column] = max(min(sums[column] + sum(terms), 2**31 - 1), -(2**31))
    opcode = "mma.sp::ordered_metadata" if sparse else "mma"
    return assemble(form, matrices, fragments(c, d_kind, BITS[d_kind], 2), extras, tail, opcode)


def rounded_upward():
    """Each of four tiny products moves the sum to the next double."""
    a, b, c, d = ([[value] * width] * 8 for value, width in ((2.0**-60, 4), (1, 4), (1, 8), (1 + 4 * 2.0**-52, 8)))
    matrices = [fragments(a, "f64", 64, 1), fragments(b, "f64", 64, 1), fragments(c, "f64", 64, 2)]
    return assemble("m8n8k4.f64.f64.f64.f64.rp", matrices, fragments(d, "f64", 64, 2))


@ISAS
@pytest.mark.parametrize("target", FORMS)
def test_every_shape_and_type_gives_the_hosts_product(warpsim, request, isa, target):
    arguments = write_pieces(warpsim, target, [*map(product, FORMS[target].split()), rounded_upward()])
    checks = ["--check-reads"] * (isa == "sass")
    assert "undefined" not in warpsim.run(*isa_options(request, isa), *checks, *arguments).stderr


def looping(name, k, chains, rest="f32.f16.f16.f32"):
    a, b = braces("r", k // 4), braces("r", k // 8, 4)
    sums = [braces("c", 4, 4 * (index % chains)) for index in range(32)]
    return f"""
.entry {name}(.param .u32 trips, .param .u64 out) {{
  .reg .b32 left, r<6>, c<{4 * chains}>; .reg .b64 O; .reg .pred p;
  ld.param.u32 left, [trips]; ld.param.u64 O, [out];
  {"".join(f"ld.global.b32 r{index}, [O+{4 * index}];" for index in range(6))}
  {"".join(f"ld.global.b32 c{index}, [O+{4 * index + 32}];" for index in range(4 * chains))}
again: .pragma "nounroll";
  {"".join(f"mma.sync.aligned.m16n8k{k}.row.col.{rest} {each}, {a}, {b}, {each};" for each in sums)}
  sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra again;
  {"".join(f"st.global.b32 [O+{4 * index}], c{index};" for index in range(4 * chains))}
}}"""


def cycles_for_each(warpsim, target, loops, *options):
    """`loops` are the depth, the number of independent chains, and the threads."""
    code = "".join(looping(f"k{number}", k, chains) for number, (k, chains, _) in enumerate(loops))
    launches = [
        {"kernel": f"k{number}", "grid": 1, "block": threads, "args": [{"u32": trips}, "out"]}
        for number, (_, _, threads) in enumerate(loops)
        for trips in (2, 2, 42)
    ]
    arguments = write_launches(warpsim, target, code, launches, {"out": {"type": "u32", "count": 64}})
    done = warpsim.run(*options, *arguments).launches
    cycles = [each["metrics"]["sm__cycles_active.avg"] * 2 for each in done]
    warps = [max(threads // 128, 1) for _, _, threads in loops]
    return [
        (long - short) / (40 * 32 * each) for short, long, each in zip(cycles[1::3], cycles[2::3], warps, strict=True)
    ]


LOOPS = [(16, 1, 32), (16, 8, 256), (8, 1, 32)]


@ISAS
@pytest.mark.parametrize(
    ("target", "measured"),
    # Latency and interval of m16n8k16, and latency of m16n8k8: from nvgpu-lean, FlashGPU-Sim and sass-king.
    [("sm_80", [26, 8, 18]), ("sm_90a", [24, 6, 16]), ("sm_100a", [19, 8]), ("sm_120a", [35, 32])],
)
def test_latency_and_interval_are_those_published(warpsim, request, isa, target, measured):
    cycles = cycles_for_each(warpsim, target, LOOPS[: len(measured)], *isa_options(request, isa))
    assert cycles == pytest.approx(measured, rel=0.07)


@ISAS
@pytest.mark.parametrize(("rate", "latency"), [(4096, 6), (512, 40)])
def test_waits_follow_the_configuration(warpsim, request, isa, rate, latency):
    options = ["--set", f"tensor.fp16_rate={rate}", "--set", f"tensor.warp_latency={latency} cycles"]
    interval = 16 * 8 * 16 * 4 / rate
    cycles = cycles_for_each(warpsim, "sm_80", LOOPS, *isa_options(request, isa), *options)
    assert cycles[:2] == pytest.approx([interval + latency, interval], rel=0.1)


def test_in_ptx_loads_move_up_past_matrix_instructions(warpsim):
    step = """ld.global.b32 r0, [O+{}]; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{r1, r2}}, [memory];
  mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {{c0, c1}}, {{r1, r2}}, {{r0}}, {{c0, c1}};"""
    code = "".join(
        f""".entry k{count}(.param .u64 out) {{ .shared .align 16 .b8 memory[16]; .reg .b32 c<2>; .reg .b64 O;
  ld.param.u64 O, [out]; {"".join(f"{{ .reg .b32 r<3>; {step.format(4096 * (count + at))} }}" for at in range(count))}
  st.global.b32 [O], c0; }}"""
        for count in (1, 4)
    )
    launches = [{"kernel": f"k{count}", "grid": 1, "block": 32, "args": ["out"]} for count in (1, 4)]
    arguments = write_launches(warpsim, "sm_80", code, launches, {"out": {"type": "u32", "count": 8192}})
    done = warpsim.run("--isa", "ptx", *arguments, env={"WARPSIM_CUDA": "none"})
    one, four = (each["metrics"]["sm__cycles_active.avg"] for each in done.launches)
    assert four < 1.5 * one  # The misses overlap.


@ISAS
def test_undefined_results_are_named(warpsim, request, isa):
    piece = product("m16n8k16.f32.f16.f16.f32/0")
    piece.before[2 + 2 + 4] = 0x55555555
    options = [*isa_options(request, isa), "--mode", "functional"]
    assert "metadata has 0b0101 for row 0" in warpsim("run", *options, *write_pieces(warpsim, "sm_80", [piece])).stderr
    arguments = write_pieces(warpsim, "sm_80", [piece], threads=16)
    assert "without some of its warp's 32 threads" in warpsim("run", *options, *arguments).stderr


@pytest.mark.parametrize(
    ("form", "counts", "words"),
    [
        ("m8n8k4.f32.f16.f16.f32", (2, 2, 8), "Volta's shape m8n8k4 of f16 is not supported"),
        ("m16n8k32.f32.e4m3.e4m3.f32", (4, 2, 4), "sm_80 lacks this instruction; compile for sm_89"),
        ("m16n8k32.f32.e2m1.e2m1.f32.kind::f8f6f4", (4, 2, 4), "sm_80 lacks this instruction; compile for sm_120a"),
        ("m16n8k32.f32.f16.f16.f32", (8, 4, 4), "do not go together"),
        ("m16n8k16.f32.f16.f16.f32", (2, 2, 4), "write 4 in braces"),
    ],
)
def test_what_the_target_lacks_is_refused(warpsim, form, counts, words):
    piece = in_registers("refused", "mma." + instruction(form, counts), [[0]] * 32, [[0]] * 32)
    done = warpsim("run", "--isa", "ptx", *write_pieces(warpsim, "sm_80", [piece]), env={"WARPSIM_CUDA": "none"})
    assert done.returncode != 0
    assert words in done.stderr
