"""Every setting, defined once. The command line, `loopsight.toml` and editors all derive from here."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from loopsight.settings import values
from loopsight.settings.values import Kind


class Option(NamedTuple):
    field: str
    kind: Kind
    flag: str  # empty if only editors use the setting
    placeholder: str
    help: str

    @property
    def key(self) -> str:
        """Its name in `loopsight.toml`."""
        return self.field.replace("_", "-")


def _setting(default: object, kind: Kind, usage: str, description: str) -> Any:
    flag, _, placeholder = usage.partition(" ")
    return field(default=default, metadata={"option": (kind, flag, placeholder, description)})


@dataclass(frozen=True)
class Settings:
    """Hashable, so that it can key caches; mappings are therefore tuples of pairs."""

    defines: tuple[tuple[str, str], ...] = _setting(
        (), values.MACROS, "-D NAME[=VALUE]", "Macros, as for a C compiler."
    )
    include_dirs: tuple[str, ...] = _setting((), values.PATHS, "-I DIR", "Folders to search for headers.")
    include_files: tuple[str, ...] = _setting(
        (), values.HEADERS, "--include FILE", "Headers that are read before the source, as with `-include`."
    )
    skip_headers: tuple[str, ...] = _setting(
        (),
        values.NAMES,
        "--skip-header NAME",
        "Headers that are neither read nor missed, such as one that the build generates.",
    )
    templates: bool = _setting(
        False, values.SWITCH, "--templates", "Read Jinja templates, with one copy of each repeated part."
    )
    board: str = _setting(
        "a10gx",
        values.BOARD,
        "--board BOARD",
        "a10gx (the default), another board as aoc names it, a family or part, or a board_spec.xml.",
    )
    compiler: str | None = _setting(
        None,
        values.RELEASE,
        "--compiler VERSION",
        "16.1 to 22.4 for aoc, 2021.1 to 2025.0 for oneAPI. "
        "By default, the newest release that accepts the file's pragmas and attributes.",
    )
    flags: tuple[str, ...] = _setting(
        (),
        values.FLAGS,
        "--flags FLAGS",
        "The vendor compiler's flags, or a whole aoc or icpx command line. "
        "Its macros, include folders and board are used too.",
    )
    unresolved: tuple[tuple[str, str], ...] = _setting(
        (),
        values.REASONS,
        "",
        "What `init` could not work out, and why. Each is a warning until it is defined or deleted.",
    )
    host_files: tuple[str, ...] = _setting(
        (),
        values.PATHS,
        "--host FILE",
        "The sources of the host program, which gives the kernels their sizes.",
    )
    params: tuple[tuple[str, int], ...] = _setting(
        (),
        values.INTEGERS,
        "--param NAME=VALUE",
        "Run-time values of kernel arguments and captured variables.",
    )
    banks: tuple[tuple[str, int], ...] = _setting(
        (), values.INDICES, "--bank ARG=N", "The DDR bank that the host puts each buffer in."
    )
    global_size: tuple[int, ...] = _setting(
        (), values.SIZES, "--global-size N[,N,N]", "The NDRange size that kernels are launched with."
    )
    local_size: tuple[int, ...] = _setting(
        (), values.SIZES, "--local-size N[,N,N]", "The work-group size that kernels are launched with."
    )
    clock: float | None = _setting(
        None, values.MEGAHERTZ, "--clock MHZ", "The kernels' fMAX in MHz, if place and route has given one."
    )
    report: str | None = _setting(
        None, values.PATH, "", "A vendor report, whose figures editors show beside ours."
    )
    profile: str | None = _setting(
        None, values.PATH, "", "A profile, whose figures editors show on their lines."
    )
    ignore: tuple[str, ...] = _setting((), values.CODES, "--ignore CODE", "Finding codes to leave out.")
    max_ii: int | None = _setting(
        None, values.POSITIVE, "--max-ii N", "A budget: a loop with a higher II is an error."
    )
    max_device_percent: float | None = _setting(
        None,
        values.PERCENTAGE,
        "--max-device-percent N",
        "A budget: a design that takes more of any of the device's resources is an error.",
    )


OPTIONS = tuple(Option(each.name, *each.metadata["option"]) for each in fields(Settings))
OPTION_BY_KEY = {option.key: option for option in OPTIONS}


def named(key: str) -> str:
    """A setting, in words that serve both an editor and a terminal."""
    option = OPTION_BY_KEY[key]
    return f"the setting `{key}` (on the command line, `{option.flag} {option.placeholder}`)"
