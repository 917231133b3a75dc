"""Writes the design settings into package.json. Run it after changing a setting, a board or a rule."""

import json
from pathlib import Path

from loopsight.rules.registry import all_rules
from loopsight.settings.json_schema import editor_entries
from loopsight.source.figures import count
from loopsight.targets.board import board_names
from loopsight.targets.releases import read_data


def design_settings():
    boards = {name: read_data(f"boards/{name}.toml") for name in board_names()}
    banks = max(board["banks"] for board in boards.values())
    entries = editor_entries(
        {"board": list(boards), "banks": list(map(str, range(banks))), "ignore": list(all_rules())}
    )
    entries["board"] |= {
        "description": "The board to estimate for. For one that is not listed, use Custom Board.",
        "enumItemLabels": ["As the project says", *boards],
        "enumDescriptions": [
            "The board of loopsight.toml or of the build; or else a10gx.",
            *(
                f"{board['part'].upper()}, with {count(board['banks'], 'bank')} of DDR"
                for board in boards.values()
            ),
        ],
    }
    entries["banks"]["description"] += " Give a kernel argument's name, and choose its bank."
    entries["host-files"] |= {"type": ["array", "null"], "default": None}  # An empty list means "no host".
    entries["customBoard"] = {
        "description": "A family, a part or the path of a board_spec.xml. It wins over Board.",
        "type": "string",
        "default": "",
        "scope": "resource",
    }
    return {f"loopsight.{key}": entry for key, entry in entries.items()}


if __name__ == "__main__":
    manifest_file = Path(__file__).with_name("package.json")
    manifest = json.loads(manifest_file.read_text(encoding="utf-8"))
    design = next(group for group in manifest["contributes"]["configuration"] if group["title"] == "Design")
    design["properties"] = design_settings()
    manifest_file.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
