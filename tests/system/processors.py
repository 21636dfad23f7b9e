"""Runs programs on processors that this machine lacks: ARM under qemu, and AVX-512 under Bochs."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from installing import call

WIDE = "x86-64-v4"
ARM_COMPILER = "aarch64-linux-gnu-g++"
#: The installer's kernel, since a package of a kernel proper would change how this machine boots.
KERNELS = sorted(Path("/usr/lib/debian-installer/images").glob("*/amd64/text/*/amd64/linux"))
LOADER = ["/usr/lib/ISOLINUX/isolinux.bin", "/usr/lib/syslinux/modules/bios/ldlinux.c32"]

# Bochs 2.7 misreports the size of compacted register state, and Linux would then turn AVX off.
BOOT = """default linux
label linux
kernel /linux
append initrd=/initrd console=ttyS0,115200 loglevel=1 panic=-1 reboot=t mitigations=off \
clearcpuid=xsaves,xsavec cryptomgr.notests
"""
# There is no network card. The screen goes to a terminal that nobody reads.
MACHINE = """memory: guest=1024, host=1024
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
romimage: file=/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.txt
display_library: term
sound: driver=dummy
speaker: enabled=0
log: bochs.log
panic: action=fatal
error: action=ignore
"""
INIT = """#!/bin/sh
export PATH=/bin HOME=/work LEARNSWEEP_NOMINAL_RATES=1
mount -t proc proc /proc
mount -t devtmpfs dev /dev
cd /work
sh script >/output 2>&1
echo BEGIN; cat /output; echo END
sleep 1
"""


def has_avx512():
    flags = Path("/proc/cpuinfo").read_text().split()
    return all(f"avx512{part}" in flags for part in ("f", "vl", "bw", "dq", "cd"))


def can_emulate_avx512():
    tools = all(map(shutil.which, ("bochs", "xorriso", "cpio")))
    return tools and bool(KERNELS) and all(map(os.path.exists, LOADER))


def can_emulate_arm():
    return all(map(shutil.which, (ARM_COMPILER, "qemu-aarch64", "ninja")))


def jobs():
    return os.environ.get("LEARNSWEEP_JOBS", "2")


def build_probe_for_arm(build):
    """Repeats the build's own commands with the cross-compiler. Data files need HDF5 and zlib,
    which are left unresolved."""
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


def copy_libraries(program, root):
    for library in re.findall(r"(/\S+) \(0x", call("ldd", program)):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def run_with_avx512(script, files, folder):
    """Runs a shell script beside copies of `files`, and gives all that it printed."""
    root = folder / "root"
    for name in ("work", "bin", "proc", "dev", "tmp"):
        (root / name).mkdir(parents=True)
    for file in files:
        shutil.copy(file, root / "work")
    (root / "work/script").write_text(script)
    if has_avx512():
        return call("sh", "script", cwd=root / "work")

    tools = [shutil.which(name) for name in ("sh", "mount", "cat", "sleep", "cp", "mv")]
    for tool in tools:
        shutil.copy(tool, root / "bin")
    for program in [*tools, *(file for file in files if os.access(file, os.X_OK))]:
        copy_libraries(program, root)
    shutil.copytree("/etc", root / "etc", ignore=lambda _, names: set(names) - {"ld.so.cache"})
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)

    disc = folder / "disc"
    disc.mkdir()
    for file in [KERNELS[-1], *LOADER]:
        shutil.copy(file, disc)
    (disc / "isolinux.cfg").write_text(BOOT)
    names = "\n".join(str(path.relative_to(root)) for path in root.rglob("*"))
    call("cpio", "-o", "-H", "newc", "-O", disc / "initrd", input=names, cwd=root)
    bootable = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    call("xorriso", "-as", "mkisofs", "-o", folder / "disc.iso", *bootable, disc)

    # When the script ends the kernel resets the processor, and that ends Bochs.
    (folder / "machine").write_text(MACHINE)
    subprocess.run(
        ["bochs", "-q", "-f", "machine"],
        input=b"continue\nquit\n",  # for its debugger
        cwd=folder,
        env=os.environ | {"TERM": "vt100"},
        capture_output=True,
        timeout=3600,
        check=False,
    )
    serial = (folder / "serial.txt").read_text(errors="replace")
    printed = re.search(r"BEGIN\n(.*)END\n", serial, re.S)
    assert printed, serial
    return printed[1]
