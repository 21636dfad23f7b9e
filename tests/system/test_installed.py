"""The installed copy and the Debian package, used away from the checkout."""

import contextlib
import re
import shutil

import pytest
from conftest import ROOT, Program
from installing import build_against, call
from runs import mock_commands

SMALL = ("--set", "N=100", "--set", "replicas=4")


def expect_a_sweep_to_run(prefix, folder):
    with contextlib.closing(Program(prefix / "bin/learnsweep", folder)) as program:
        program("run", prefix / "share/learnsweep/sweeps/demo.yaml", *SMALL, ranks=2)
        assert program.status("demo.h5")["done"] == 16


def test_the_installed_program_runs_an_installed_sweep(prefix, tmp_path):
    expect_a_sweep_to_run(prefix, tmp_path)


def test_the_installed_program_uses_the_level_of_the_built_one(prefix, learnsweep, tmp_path):
    built = {path.name for path in learnsweep.path.parent.glob("learnsweep-x86-64-*")}
    assert {path.name for path in (prefix / "bin").iterdir()} == {"learnsweep", *built}
    with contextlib.closing(Program(prefix / "bin/learnsweep", tmp_path)) as program:
        assert program.level() == learnsweep.level()


def test_all_sweeps_job_scripts_and_pages_are_installed(prefix):
    places = {"jobs": "share/learnsweep", "docs": "share/doc/learnsweep"}
    kinds = {".yaml", ".sbatch", ".sh", ".md", ".png"}
    for source, target in places.items():
        for path in (ROOT / source).rglob("*"):
            if path.suffix in kinds:
                assert (prefix / target / path.relative_to(ROOT / source)).is_file(), path


def test_only_the_headers_for_adding_models_are_installed(prefix):
    headers = prefix / "include/learnsweep"
    assert {folder.name for folder in headers.iterdir()} == {"cli", "models", "numerics"}
    for path in (ROOT / "include/learnsweep/models").iterdir():
        assert (headers / "models" / path.name).is_file(), path


def test_the_package_and_headers_refer_to_nothing_in_the_checkout(prefix):
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text(), path
    for header in prefix.rglob("*.hpp"):
        for included in re.findall(r'#include "(.*)"', header.read_text()):
            assert (prefix / "include" / included).is_file(), f"{header} includes {included}"


def test_submit_and_the_job_script_start_the_installed_program(prefix, tmp_path):
    sweep = prefix / "share/learnsweep/sweeps/demo.yaml"
    with contextlib.closing(Program(prefix / "bin/learnsweep", tmp_path)) as program:
        mock_commands(program, sbatch='bash "${@: -1}" && echo 7')
        program.environment |= {
            "LEARNSWEEP_LAUNCHER": "mpirun --oversubscribe -n 2",
            "XDG_CONFIG_HOME": str(tmp_path),
            "PATH": f"{prefix / 'bin'}:{program.environment['PATH']}",
        }
        assert program("submit", sweep, *SMALL).stdout == "7\n"
        assert str(program.path) in (tmp_path / "demo.sbatch").read_text()
        assert program.status("demo.h5")["done"] == 16

        script = prefix / "share/learnsweep/slurm/sweep.sbatch"
        call("bash", script, sweep, *SMALL, "-o", "b.h5", cwd=tmp_path, env=program.environment)
        assert program.status("b.h5")["done"] == 16


@pytest.mark.slow
def test_each_header_compiles_alone(prefix, program_path, tmp_path):
    for header in (prefix / "include").rglob("*.hpp"):
        source = tmp_path / f"{header.parent.name}_{header.stem}.cpp"
        source.write_text(f"#include <{header.relative_to(prefix / 'include')}>\n")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(headers LANGUAGES CXX)
        find_package(learnsweep REQUIRED)
        file(GLOB sources *.cpp)
        add_library(headers OBJECT ${sources})
        target_link_libraries(headers PRIVATE learnsweep::learnsweep)
    """)
    build_against(prefix, tmp_path, tmp_path / "build", program_path.parent)
    assert len(list(tmp_path.glob("build/CMakeFiles/headers.dir/*.o"))) > 30


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_debian_package_names_its_dependencies_and_works(program_path, tmp_path):
    call("cpack", "--config", program_path.with_name("CPackConfig.cmake"), "-B", tmp_path)
    (package,) = tmp_path.glob("learnsweep_*.deb")
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"

    field = call("dpkg-deb", "--field", package, "Depends")
    depends = {entry.split()[0] for entry in field.split(",")}
    headers = call("objdump", "--private-headers", prefix / "bin/learnsweep")
    for library in re.findall(r"NEEDED\s+(\S+)", headers):
        owners = re.findall(r"^([^:\s]+):", call("dpkg", "--search", f"*/{library}"), re.M)
        assert depends & set(owners), library
    assert "openmpi-bin" in depends
    assert "Inst learnsweep" in call("apt-get", "install", "--simulate", "--reinstall", package)

    expect_a_sweep_to_run(prefix, tmp_path)
    examples = prefix / "share/doc/learnsweep/examples"
    build_against(prefix, examples, tmp_path / "build", program_path.parent, "margin")
    assert "kappa" in call(tmp_path / "build/margin", "models")
