"""The public reports that accuracy is measured on, read out of git clones.

Run it to list the repositories. Clone each, with its history, as CLONES/owner+name.
"""

import argparse
import posixpath
import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from loopsight.analysis import Analysis, analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.targets.resources import Area, total
from loopsight.vendor.embedded import EmbeddedFiles
from loopsight.vendor.names import base_name
from loopsight.vendor.pairing import copies_of_kernels
from loopsight.vendor.report.locate import SCRIPTS
from loopsight.vendor.report.model import Report, ReportedKernel
from loopsight.vendor.report.read import read_report

REPOSITORIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["repositories"]


@dataclass(frozen=True)
class KernelPair:
    vendor: ReportedKernel
    """The first of its compute units."""
    vendor_area: Area
    """Of all of them."""
    ours: KernelEstimate | None


@dataclass(frozen=True)
class VendorDesign:
    id: str
    project: str
    tuned: bool
    report: Report
    inputs: tuple[str, ...]
    settings: Settings

    def analyse(self) -> Analysis:
        files = EmbeddedFiles(self.report)
        paths = {base_name(path): path for path in self.report.sources}
        inputs = [paths[name] for name in self.inputs]
        return analyse(inputs, replace(self.settings, include_dirs=files.folders), files.reader(()))

    def pairs(self, analysis: Analysis) -> list[KernelPair]:
        return [
            KernelPair(copies[0], total(copy.area for copy in copies), ours)
            for ours, copies in copies_of_kernels(self.report.kernels, analysis.estimate.kernels)
        ]


def design_ids(only: str = "") -> list[str]:
    return [row["id"] for repository in REPOSITORIES for row in repository["designs"] if only in row["id"]]


def load_design(clones: Path, wanted: str) -> VendorDesign:
    repository, row = next((r, row) for r in REPOSITORIES for row in r["designs"] if row["id"] == wanted)
    with TemporaryDirectory() as scratch:
        report = _report(_clone(clones, repository["name"]), row, Path(scratch))
        settings = _settings(row["options"], scratch)
    return VendorDesign(
        wanted, repository["project"], row.get("tuned", False), report, row["inputs"], settings
    )


def load_designs(clones: Path, only: str = "") -> Iterator[VendorDesign]:
    """Those whose id contains `only`."""
    return (load_design(clones, each) for each in design_ids(only))


def _clone(clones: Path, name: str) -> Path:
    folder = clones / name.replace("/", "+")
    if not folder.is_dir():
        sys.exit(f"clone https://github.com/{name} as {folder}")
    return folder


def _blob(clone: Path, commit: str, path: str) -> bytes | None:
    command = ["git", "-C", str(clone), "cat-file", "blob", f"{commit}:{path}"]
    done = subprocess.run(command, capture_output=True, check=False)
    return None if done.returncode else done.stdout


def _report(clone: Path, row: dict, scratch: Path) -> Report:
    is_file = row["report"].endswith((".aoco", ".aocx", ".zip"))
    for path in [row["report"]] if is_file else [f"{row['report']}/{name}" for name in SCRIPTS]:
        if data := _blob(clone, row["commit"], path):
            (scratch / PurePosixPath(path).name).write_bytes(data)
    if not (first := next(scratch.iterdir(), None)):
        sys.exit(f"{clone} lacks {row['report']} at commit {row['commit']}")
    report = read_report(first)
    headers = {
        _as_included(report, path): (_blob(clone, row["commit"], path) or b"").decode(errors="replace")
        for path in row.get("headers", [])
    }
    return replace(report, sources=report.sources | headers)


def _as_included(report: Report, header: str) -> str:
    """Where the first file that includes it looks for it."""
    include = re.compile(rf'#\s*include\s*"([^"]*\b{re.escape(base_name(header))})"')
    found = ((path, include.search(text)) for path, text in report.sources.items())
    places = (posixpath.join(posixpath.dirname(path), match[1]) for path, match in found if match)
    return posixpath.normpath(next(places, header))


def _settings(options: str, folder: str) -> Settings:
    parser = argparse.ArgumentParser()
    add_settings_options(parser)
    return resolve_settings(parser.parse_args(shlex.split(options)), folder).settings


if __name__ == "__main__":
    print(*(repository["name"] for repository in REPOSITORIES), sep="\n")
