"""Copies the licences of the libraries in the wheel: licences.py CONDA_PREFIX FOLDER."""

import json
import shutil
import sys
from pathlib import Path

#: conda-forge's names of all that is compiled into the program or shipped beside it.
BUNDLED = (
    "cli11",
    "eigen",
    "fmt",
    "hdf5",
    "libaec",
    "libboost-headers",
    "libdeflate",
    "nlohmann_json",
    "nlopt",
    "xsimd",
    "yaml-cpp-static",
)
HEADING = """\
learnsweep's program holds these libraries, unchanged, as conda-forge built them. conda-forge's
recipe of each name and version says where its source is. NLopt is a shared library in the folder
learnsweep.libs, which you may replace.

"""


def main(prefix: Path, folder: Path) -> None:
    records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
    by_name = {record["name"]: record for record in records}
    texts = {name: Path(one["link"]["source"], "info/licenses") for name, one in by_name.items()}
    shutil.rmtree(folder, ignore_errors=True)
    for name in BUNDLED:
        shutil.copytree(texts[name], folder / name)
    shutil.copy(texts["keyutils"] / "LICENCE.LGPL", folder / "nlopt")
    runtime = "libstdcxx-devel_linux-64"
    shutil.copytree(prefix / "share/licenses/libstdc++", folder / runtime)
    lines = [
        "{name} {version}: {license}\n".format(**by_name[name]) for name in (*BUNDLED, runtime)
    ]
    (folder / "README").write_text(HEADING + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
