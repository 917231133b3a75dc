"""Writes the design settings into package.json. Run it after changing a setting."""

import json
from pathlib import Path

from loopsight.settings.json_schema import editor_entries

manifest_file = Path(__file__).with_name("package.json")
manifest = json.loads(manifest_file.read_text(encoding="utf-8"))
design = next(group for group in manifest["contributes"]["configuration"] if group["title"] == "Design")
design["properties"] = {f"loopsight.{key}": entry for key, entry in editor_entries().items()}
manifest_file.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
