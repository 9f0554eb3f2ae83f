"""The clone baseline: a shallow clone, then a zip of each package. No checks, no database."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile


def packages_in(clone: Path) -> dict[str, list[str]]:
    """Each folder with a SKILL.md, and its files. A nested package is no part of its parent."""
    packages: dict[str, list[str]] = {}
    owners: dict[str, str | None] = {}
    for folder, subfolders, files in os.walk(clone):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        owner = folder if "SKILL.md" in files else owners.get(os.path.dirname(folder))
        owners[folder] = owner
        if owner is not None:
            packages.setdefault(owner, []).extend(os.path.join(folder, name) for name in files)
    return packages


def plugins_in(clone: Path) -> list[tuple[str, list[str]]]:
    """Each folder with a Claude Code manifest, and all the files beneath it."""
    roots = (manifest.parent.parent for manifest in clone.glob("**/.claude-plugin/plugin.json"))
    return [
        (str(root), [str(file) for file in root.rglob("*") if ".git" not in file.parts]) for root in roots
    ]


def main(url: str, scratch: Path, with_plugins: bool) -> None:
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", "--depth", "1", url, clone], check=True)
    packages = list(packages_in(clone).items())
    if with_plugins:
        packages += plugins_in(clone)
    for number, (root, files) in enumerate(packages):
        with ZipFile(scratch / f"{number}.zip", "w", ZIP_DEFLATED) as archive:
            for file in filter(os.path.isfile, files):
                archive.write(file, file[len(root) + 1 :])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), "--plugins" in sys.argv[3:])
