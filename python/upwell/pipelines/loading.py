"""Runs a pipeline's Python files and reads its SQL files."""

import builtins
import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from upwell.pipelines.api import Api
from upwell.pipelines.definitions import Definitions
from upwell.pipelines.errors import PipelineError, Place, explained
from upwell.pipelines.project import Project
from upwell.pipelines.sql_files import SqlReader


@contextmanager
def load(project: Project, definitions: Definitions, spark: SparkSession) -> Iterator[None]:
    """Raises one error with the faults of all the files."""
    api = Api(definitions, spark)
    pipelines = api.module("pyspark.pipelines")
    folders = dict.fromkeys(str(folder.resolve()) for folder in (project.folder, *(f.parent for f in project.files)))
    with ExitStack() as undo:
        _set(undo, sys.modules, "dlt", api.module("dlt"))
        _set(undo, sys.modules, pipelines.__name__, pipelines)
        _set(undo, vars(pyspark), "pipelines", pipelines)
        _set(undo, vars(builtins), "spark", spark)
        _set(undo, vars(sys), "path", [*sys.path, *folders])
        _set(undo, vars(sys), "dont_write_bytecode", True)
        undo.callback(_forget_modules, project.folder.resolve(), set(sys.modules))
        importlib.invalidate_caches()

        errors: list[PipelineError] = []
        for file in project.files:
            try:
                with explained(project.folder, Place(str(file), 1)):
                    if file.suffix == ".sql":
                        errors += SqlReader(definitions, spark).read(str(file), file.read_text(encoding="utf-8-sig"))
                    else:
                        _run(file.resolve(), project.folder.resolve())
            except PipelineError as error:
                errors.append(error)
        if errors := errors or definitions.connect_flows():
            raise PipelineError("\n".join(map(str, errors)))
        if not definitions.datasets:
            raise PipelineError(f"the pipeline {project.name} defines no dataset")
        yield


def _run(file: Path, folder: Path) -> None:
    """Once, even if another file imports it, before or afterwards."""
    if any(vars(module).get("__file__") == str(file) for module in [*sys.modules.values()] if module):
        return
    dotted = file.relative_to(folder).with_suffix("").parts if file.is_relative_to(folder) else (file.stem,)
    aliases = [file.stem] if _is_own_name((file.stem,), folder) else []
    if len(dotted) > 1 and _is_own_name(dotted, folder):
        # Relative imports go by the module's name.
        module = importlib.import_module(".".join(dotted).removesuffix(".__init__"))
        sys.modules.update(dict.fromkeys(aliases, module))
        return
    specification = spec_from_file_location(f"_pipeline_file_{len(sys.modules)}", file)
    assert specification and specification.loader
    module = module_from_spec(specification)
    sys.modules.update(dict.fromkeys([specification.name, *aliases], module))
    specification.loader.exec_module(module)


def _is_own_name(parts: tuple[str, ...], folder: Path) -> bool:
    """A file that is called like an installed module does not hide it."""
    if not all(part.isidentifier() for part in parts) or ".".join(parts) in sys.modules:
        return False
    found = sys.modules[parts[0]].__spec__ if parts[0] in sys.modules else find_spec(parts[0])
    places = [found.origin, *(found.submodule_search_locations or ())] if found else []
    return any(place and Path(place).is_relative_to(folder) for place in places)


def _forget_modules(folder: Path, earlier: set[str]) -> None:
    for name in sys.modules.keys() - earlier:
        file = vars(sys.modules[name]).get("__file__")
        if file and Path(file).is_relative_to(folder):
            del sys.modules[name]


def _set(undo: ExitStack, members: dict[str, Any], key: str, value: object) -> None:
    if key in members:
        undo.callback(members.__setitem__, key, members[key])
    else:
        undo.callback(members.pop, key)
    members[key] = value
