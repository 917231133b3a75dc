"""The settings, described for TOML editors and for the VS Code extension."""

from collections.abc import Mapping, Sequence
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


def editor_entries(choices: Mapping[str, Sequence[str]]) -> dict[str, dict[str, Any]]:
    """Entries for `contributes.configuration`, by key. An empty value leaves a setting to the project.

    VS Code has a form only for a setting of one type, so each gets the first of its types.
    """
    schemas: dict[str, dict[str, Any]] = {
        "configuration": {"description": _CONFIGURATION_HELP, "type": "string"},
        **_setting_schemas(),
    }
    return {key: _form(schema, choices.get(key)) | {"scope": "resource"} for key, schema in schemas.items()}


def _form(schema: dict[str, Any], choices: Sequence[str] | None) -> dict[str, Any]:
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    form: dict[str, Any] = schema | {"type": kind}
    among = {"type": "string", "enum": list(choices or ())}
    match kind:
        case "object":
            del form["items"]
            values = form["additionalProperties"]
            values = (
                {"anyOf": [{"type": each} for each in values["type"]]}
                if isinstance(values["type"], list)
                else values
            )
            return form | {
                "default": {},
                "additionalProperties": {"anyOf": [among, values]} if choices else values,
            }
        case "array":
            return form | {"default": []} | ({"items": among} if choices else {})
        case "string":
            return form | {"default": ""} | ({"enum": ["", *choices]} if choices else {})
    return form | {"type": [kind, "null"], "default": None}


def _setting_schemas() -> dict[str, dict[str, Any]]:
    return {option.key: {"description": option.help, **option.kind.schema} for option in OPTIONS}


def _sections(description: str, properties: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "type": "object", "additionalProperties": _closed(properties)}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}
