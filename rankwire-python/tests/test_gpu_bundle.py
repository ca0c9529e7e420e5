"""The bundle of scripts/check-gpu, on a machine that has the doubles for a GPU, and no JDK."""

import os
import shutil
import subprocess
import sys

import cuda_double
import pytest
from ranks import CHECKOUT, run

TOOLS = "bash cat cksum date dirname env grep ln ls mkdir mktemp readlink rm tail tee timeout uname".split()


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Gives a function that runs the unpacked bundle, and returns how it ended and its report."""
    folder = tmp_path_factory.mktemp("machine")
    (wheel,) = CHECKOUT.glob("target/rankwire-*.whl")
    run(CHECKOUT / "scripts/check-gpu", "--bundle", wheel).succeeded()
    archive = CHECKOUT / "target/gpu-bundle.tar.gz"
    assert archive.stat().st_size < 64 << 20
    subprocess.run(["tar", "-xzf", archive, "-C", folder], check=True)
    # This makes a step fail.
    (folder / "gpu-bundle/tests/classes/io/rankwire/cuda/MessageTest.class").unlink()

    tools, driver, packages = folder / "bin", folder / "driver", folder / "packages"
    nccl = packages / "nvidia/nccl/lib"
    for made in (tools, driver, nccl):
        made.mkdir(parents=True)
    for tool in TOOLS:
        (tools / tool).symlink_to(shutil.which(tool))
    cuda_double.build(nccl)
    (driver / "libcuda.so.1").symlink_to(nccl / "libcuda.so.1")
    (packages / "with_double.py").write_text(f"import cuda_double\ncuda_double.install({str(nccl)!r})\n")
    variables = {
        "PATH": tools,
        "LD_LIBRARY_PATH": driver,
        "PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(map(str, (packages, folder / "gpu-bundle/rankwire-python/tests"))),
        "PYTEST_ADDOPTS": "-p with_double -k program_1",
    }

    def run_check(*arguments):
        report = folder / "report.txt"
        report.write_text("")
        bare = ("env", "-i", *(f"{name}={value}" for name, value in variables.items()))
        return run(*bare, folder / "gpu-bundle/check", "--report", report, *arguments), report.read_text()

    return run_check


def outcomes(report):
    return {line.split()[0]: line.partition(" s  ")[2] for line in report.split("\n\n")[1].splitlines()}


def test_it_finds_nccl_and_goes_on_past_a_failure(check):
    ended, report = check("machine", "tensors", "messages", "pytorch")
    assert outcomes(report) == dict(machine="passed", tensors="passed", messages="FAILED", pytorch="passed"), report
    assert ended.code == 1
    for text in ("nvidia/nccl/lib/libnccl.so.2", "Test double 0", "readingWaitsForTheProgramsStream", "1 passed"):
        assert text in report


def test_it_keeps_to_its_time(check):
    # It keeps ten seconds in hand.
    ended, report = check("--seconds", 13, "collectives", "programs")
    assert outcomes(report) == dict(collectives="FAILED, out of time", programs="NOT RUN, out of time"), report
    assert ended.code == 1


def test_it_refuses_bad_arguments(check):
    for arguments, complaint in ((["tensor"], "no step 'tensor'"), (["--seconds", "soon"], "got 'soon'")):
        ended, _ = check(*arguments)
        assert ended.code == 2 and complaint in ended.output
