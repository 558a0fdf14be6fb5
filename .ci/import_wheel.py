"""Import every module of the source tree from the installed wheel, and see that its other files came too."""

import importlib
import sys
import tomllib
from pathlib import Path

import sketchtrack

root, installed = Path(__file__).resolve().parents[1], Path(sketchtrack.__file__).parent
if installed.is_relative_to(root):
    sys.exit(f"sketchtrack was imported from the checkout, {installed}, and not from a wheel")
folders = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["package-dir"]
imported = 0
for package, folder in folders.items():
    for file in sorted((root / folder).rglob("[!.]*")):
        if file.is_dir() or "__pycache__" in file.parts:
            continue
        place = Path(*package.split("."), file.relative_to(root / folder))
        if not (installed.parent / place).is_file():
            sys.exit(f"the wheel lacks {place}")
        if file.suffix == ".py":
            importlib.import_module(".".join(place.with_suffix("").parts).removesuffix(".__init__"))
            imported += 1
print(f"{imported} modules import from the wheel")
