"""The settings, described for TOML editors and for the VS Code extension."""

from typing import Any

from loopsight.settings.project_file import FILE_NAME, FORMAT_VERSION
from loopsight.settings.schema import OPTIONS

_CONFIGURATION_HELP = f"The named configuration of {FILE_NAME} to use."


def project_file_schema() -> dict[str, Any]:
    settings = _setting_schemas()
    referenced = {key: {"$ref": f"#/definitions/{key}"} for key in settings}
    paths = _sections("Settings for the files that match a pattern.", referenced)
    top = {
        "version": {"description": "The version of this file's format.", "const": FORMAT_VERSION},
        "exclude": {
            "description": "Patterns of files and folders that `check` does not walk into.",
            "type": ["array", "string"],
            "items": {"type": "string"},
        },
        "configuration": {"description": _CONFIGURATION_HELP, "type": "string"},
        "configurations": _sections("Named sets of settings.", referenced | {"paths": paths}),
        "paths": paths,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": FILE_NAME,
        **_closed(top | referenced),
        "definitions": settings,
    }


def editor_entries() -> dict[str, dict[str, Any]]:
    """Entries for `contributes.configuration`, by key. The default, null, leaves it to the project."""
    schemas: dict[str, dict[str, Any]] = {
        "configuration": {"description": _CONFIGURATION_HELP, "type": "string"},
        **_setting_schemas(),
    }
    return {
        key: schema | {"type": [*_as_list(schema["type"]), "null"], "default": None, "scope": "resource"}
        for key, schema in schemas.items()
    }


def _setting_schemas() -> dict[str, dict[str, Any]]:
    return {option.key: {"description": option.help, **option.kind.schema} for option in OPTIONS}


def _as_list(types: str | list[str]) -> list[str]:
    return [types] if isinstance(types, str) else types


def _sections(description: str, properties: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "type": "object", "additionalProperties": _closed(properties)}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}
