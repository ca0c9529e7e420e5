"""Builds the wheel, for ``./build wheel`` and for pip. It needs a JDK and Maven, and no Python package."""

from __future__ import annotations

import base64
import hashlib
import platform
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

# The engine needs the first. The command compiles and runs Java ranks, which get the others.
MODULES = "java.base,java.logging,java.net.http,java.sql,jdk.compiler,jdk.jfr,jdk.management,jdk.unsupported,jdk.zipfs"

MODULE_INFO = """\
module io.rankwire.python {
    requires java.logging;
    requires jdk.jfr;
    uses io.rankwire.internal.backend.Backend;
    uses io.rankwire.internal.device.DeviceProvider;
    provides io.rankwire.internal.backend.Backend with io.rankwire.cuda.NcclBackend;
    provides io.rankwire.internal.device.DeviceProvider with io.rankwire.cuda.CudaProvider;
}
"""

METADATA = """\
Metadata-Version: 2.1
Name: rankwire
Version: {version}
Summary: A backend for torch.distributed that is fast, and names the cause where others hang
Requires-Python: >=3.10
"""

WHEEL = """\
Wheel-Version: 1.0
Generator: rankwire
Root-Is-Purelib: false
Tag: {tag}
"""

ENTRY_POINTS = """\
[console_scripts]
rankwire = rankwire.__main__:main

[torch.backends]
rankwire = rankwire:register
"""


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    if sys.platform != "linux":
        raise SystemExit(f"rankwire: the Python package needs Linux, and this is {sys.platform}")
    version = _version()
    tag = f"py3-none-linux_{platform.machine()}"
    wheel = Path(wheel_directory, f"rankwire-{version}-{tag}.whl")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "wheel")
        package = tree / "rankwire"
        shutil.copytree(ROOT / "rankwire-python/rankwire", package, ignore=shutil.ignore_patterns("__pycache__"))
        _add_command(package / "_java")
        _add_runtime(package, tree.parent)
        info = tree / f"rankwire-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(METADATA.format(version=version))
        (info / "WHEEL").write_text(WHEEL.format(tag=tag))
        (info / "entry_points.txt").write_text(ENTRY_POINTS)
        _pack(tree, info / "RECORD", wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    raise UnsupportedOperation("rankwire's source is its git repository; build the wheel from that")


class UnsupportedOperation(Exception):
    """Tells a front end to build the wheel without a source archive."""


def _version() -> str:
    found = re.search(r"<version>(.*?)</version>", (ROOT / "pom.xml").read_text())
    assert found is not None
    return found[1].replace("-SNAPSHOT", ".dev0")


def _add_command(home: Path) -> None:
    """Lays the jars and the scripts out as the package for Java does."""
    # This builds the jars if they are stale.
    subprocess.run([ROOT / "rankwire", "classpath"], check=True, stdout=subprocess.DEVNULL)
    for name in ("bin", "lib", "libexec"):
        (home / name).mkdir(parents=True)
    for jar in (ROOT / "target/dist").glob("*.jar"):
        is_library = re.match(r"rankwire-(core|gloo|cuda)|jspecify", jar.name)
        shutil.copy(jar, home / ("lib" if is_library else "libexec"))
    shutil.copy(ROOT / "rankwire-dist/src/main/bin/rankwire", home / "bin")
    for script in ("toolchain.sh", "command.sh"):
        shutil.copy(ROOT / "scripts" / script, home / "libexec")


def _add_runtime(package: Path, scratch: Path) -> None:
    """Links the engine into the runtime, as a start-up cache of jars would not survive their installation.

    That module exports nothing, so the command and its ranks use the jars. The licence notices are in ``legal``.
    """
    find = 'source scripts/toolchain.sh && require_jdk && echo "$JAVA_HOME"'
    tools = Path(subprocess.check_output(["bash", "-c", find], cwd=ROOT, text=True).strip(), "bin")
    jvm = runpy.run_path(str(package / "_jvm.py"))
    module, source = scratch / "module", scratch / "module-info.java"
    for name in ("core", "cuda", "python"):
        with zipfile.ZipFile(next(package.glob(f"_java/*/rankwire-{name}-*.jar"))) as jar:
            jar.extractall(module, [entry for entry in jar.namelist() if entry.startswith("io/")])
    source.write_text(MODULE_INFO)
    quick = "-J-XX:TieredStopAtLevel=1"
    _run(tools / "javac", quick, "--patch-module", f"io.rankwire.python={module}", "-d", module, source)
    link = ["--no-header-files", "--no-man-pages", "--strip-java-debug-attributes", "--output", jvm["RUNTIME"]]
    _run(tools / "jlink", quick, *link, "--module-path", module, "--add-modules", f"{MODULES},io.rankwire.python")
    java = jvm["RUNTIME"] / "bin/java"
    _run(java, "-Xshare:dump")
    _run(java, *jvm["CACHED_OPTIONS"], f"-XX:AOTCacheOutput={jvm['CACHE']}", "io.rankwire.python.AotTraining", scratch)


def _run(*command: Any) -> None:
    """Runs a program without the user's options for Java, and shows its output only if it fails."""
    result = subprocess.run(
        command, env={"LC_ALL": "C.UTF-8"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode:
        raise SystemExit(f"{result.stdout}\nrankwire: {command[0]} failed with the code {result.returncode}")


def _pack(tree: Path, record: Path, wheel: Path) -> None:
    files = sorted(
        (path for path in tree.rglob("*") if path.is_file()), key=lambda path: (path.parent == record.parent, path)
    )
    lines = []
    for path in files:
        content = path.read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        lines.append(f"{path.relative_to(tree)},sha256={digest},{len(content)}\n")
    record.write_text("".join(lines) + f"{record.relative_to(tree)},,\n")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in (*files, record):
            archive.write(path, path.relative_to(tree))


if __name__ == "__main__":
    for old in ROOT.glob("target/rankwire-*.whl"):
        old.unlink()
    print(Path("target", build_wheel(str(ROOT / "target"))))
