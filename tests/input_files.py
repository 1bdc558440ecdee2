"""Small simulated input files, written without the package's own writers."""

import io
import tarfile
import zipfile

import numpy as np

PLATE = "SIM001_A375_24H_X1_B20"
OTHER = "SIM002_MCF7_6H_X1_B20"
MAP = b"well\tpert_type\tpert_iname\nA01\tctl_vehicle\tDMSO\nA02\ttrt_cp\tsimulin\n"


def beads(seed=0, count=120):
    """Colours and linear intensities, with every calibrator and some unassigned beads."""
    rng = np.random.default_rng(seed)
    colors = rng.permutation(np.concatenate([np.arange(11), rng.integers(0, 501, count - 11)]))
    return colors, rng.integers(1, 30_000, count)


def fcs(fields, *, order="<", kind="I", mark="/", **keywords):
    """An FCS file of `fields`: name -> (NumPy type, values). A keyword set to None is left out."""
    rows = np.rec.fromarrays(
        [values for _, values in fields.values()],
        np.dtype([(name, order + code) for name, (code, _) in fields.items()]),
    )
    start, end = 1500, 1500 + rows.nbytes - 1
    keys = {"TOT": len(rows), "PAR": len(fields), "BEGINDATA": start, "ENDDATA": end, "MODE": "L"}
    keys |= {"DATATYPE": kind, "BYTEORD": "1,2,3,4" if order == "<" else "4,3,2,1"}
    for number, (name, (code, _)) in enumerate(fields.items(), 1):
        keys |= {f"P{number}N": name, f"P{number}B": 8 * int(code[1])}
    pairs = [(key, value) for key, value in (keys | keywords).items() if value is not None]
    text = mark + "".join(f"${key}{mark}{value}{mark}" for key, value in pairs)
    header = "FCS3.0    " + "".join(f"{n:8}" for n in (58, 57 + len(text), start, end, 0, 0))
    return (header + text).ljust(start).encode() + rows.tobytes()


def lxb(seed=0, well=None, content=None):
    colors, intensities = content or beads(seed)
    fields = {"RID": ("u4", colors), "DD": ("u4", colors + 7), "RP1": ("u4", intensities)}
    return fcs(fields, SMNO=well)


def plate_files(name=PLATE, wells=("A01", "A02", "B03"), *, seed=0, folder=None, with_map=True):
    """Path -> bytes, in Broad's layout."""
    folder = f"{name}/" if folder is None else folder
    files = {f"{folder}{name}_{well}.lxb": lxb(seed + at, well) for at, well in enumerate(wells)}
    return files | ({f"{folder}{name}.map": MAP} if with_map else {})


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def tarred(files, compression="gz"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def holds(plate, well, content):
    """Whether the plate's well has exactly the assigned beads of `content`."""
    colors, intensities = content
    expected = sorted((c, i) for c, i in zip(colors, intensities, strict=True) if c and i > 0)
    index = plate.well_index(well)
    present = np.flatnonzero(plate.counts[:, index])
    found = [(c, 2.0 ** float(read)) for c in present for read in plate.reads(well, c)]
    return len(found) == len(expected) and np.allclose(found, expected, rtol=1e-5)


def damaged(content, rng, faults=3):
    """`content` with a few bytes changed, cut, dropped, doubled or inserted."""
    data = bytearray(content)
    for _ in range(rng.integers(1, faults + 1)):
        at, length = int(rng.integers(len(data) + 1)), int(rng.integers(1, 12))
        junk = [rng.bytes(length), b"9" * length, b'"', b"\n", b"\t", b",", b"\0", b"-", b"e9"]
        piece = junk[rng.integers(len(junk))]
        match rng.integers(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = data[at : at + 10 * length]
            case 3:
                data[at:at] = piece
            case _:
                data[at : at + len(piece)] = piece
    return bytes(data)
