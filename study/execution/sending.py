"""A study with all the files that it names, as one folder to copy to a cluster's head."""

import os
from pathlib import Path

from search_spaces.study import Study
from sedcore.files import write_whole
from sedcore.yaml_files import on_one_line
from study.execution.ray_start import package_folders
from trainables.methods.program import Program

PRODUCT = "product"


def stage_study(study: Study, folder: Path) -> tuple[str, list[str]]:
    """Returns the working folder within `folder`, and the arguments that run the study there."""
    source = study.source
    code = dict(study.shipped_files)
    for method in study.methods:
        if isinstance(method, Program):  # an absolute path must exist on the cluster itself
            code |= {path: text for path, text in method.files.items() if not path.is_absolute()}
    encoders = {Path(setting.reads.encoder or "/") for setting in study.contenders + study.members}
    encoders = {path for path in encoders if not path.is_absolute() and path.is_dir()}
    # Deep enough that a path such as ../train.py stays inside the folder.
    climbs = max((path.parts.count("..") for path in (*code, *encoders)), default=0)
    home = folder.joinpath(*["own"] * (1 + climbs))
    for relative, content in {
        **code,
        Path(source.file.path.name): source.file.path.read_bytes(),
    }.items():
        write_whole(home / relative, content)
        (home / relative).chmod(0o755)
    for package in package_folders():
        _link(folder / PRODUCT / package.name, package)
    for encoder in encoders:
        _link(home / encoder, encoder)

    def beside(name: str, file: Path) -> str:
        """Outside the working folder, where no pattern of `code` can match it."""
        _link(folder / name, file)
        return os.path.relpath(folder / name, home)

    changes = {".".join(map(str, keys)): given.value for keys, given in source.changes.items()}
    changes |= {name: given.value for name, given in source.config_changes.items()}
    if members := study.saved_members:
        changes["ensemble.models"] = [
            beside(f"member-{number}.safetensors", model) for number, model in enumerate(members)
        ]
    if template := study.spec.template:
        file = source.file.path.parent / Path(template).expanduser()
        changes["template"] = beside("template.yaml", file)
    return home.relative_to(folder).as_posix(), [
        f"./{source.file.path.name}",
        f"--preset={source.preset}",
        *(f"--set={key}={on_one_line(value)}" for key, value in changes.items()),
    ]


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target.resolve())
