"""What this processor can run, and a build for ARM that runs under qemu."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from installing import call

WIDE = "x86-64-v4"
ARM_COMPILER = "aarch64-linux-gnu-g++"


def has_avx512():
    flags = Path("/proc/cpuinfo").read_text().split()
    return all(f"avx512{part}" in flags for part in ("f", "vl", "bw", "dq", "cd"))


def can_emulate_arm():
    return all(map(shutil.which, (ARM_COMPILER, "qemu-aarch64", "ninja")))


def jobs():
    return os.environ.get("LEARNSWEEP_JOBS", "2")


def build_probe_for_arm(build):
    """Repeats the build's own commands with the cross-compiler. The libraries for data files are
    left unresolved."""
    folder = build / "aarch64"
    folder.mkdir(exist_ok=True)
    rules = [
        "rule compile",
        f"  command = {ARM_COMPILER} $options -DFMT_HEADER_ONLY -w -MD -MF $out.d -c $in -o $out",
        "  depfile = $out.d",
        "  deps = gcc",
        "rule link",
        f"  command = {ARM_COMPILER} -static -Wl,--unresolved-symbols=ignore-all $in -o $out",
    ]
    targets = r"CMakeFiles/(bits_probe|learnsweep_(text|os|numerics|formula|models|engines))\.dir/"
    objects = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words[words.index("-o") + 1]
        if re.search(targets, output):
            given = words[1 : words.index("-o")]
            options = [word for word in given if not word.startswith(("-m", "-DFMT_SHARED"))]
            objects.append(output.replace("/", "_"))
            rules.append(f"build {objects[-1]}: compile {entry['file'].replace(' ', '$ ')}")
            rules.append(f"  options = {shlex.join(options)}")
    rules.append(f"build bits_probe: link {' '.join(objects)}")
    (folder / "build.ninja").write_text("\n".join(rules) + "\n")
    call("ninja", "-C", folder, "-j", jobs())
    return folder / "bits_probe"
