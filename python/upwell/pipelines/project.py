"""Finds a pipeline's files, name and configuration, from a file, a folder or a specification."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from upwell.pipelines.errors import PipelineError
from upwell.pipelines.names import DEFAULT_SCHEMA

SPECIFICATIONS = ("pipeline.yml", "pipeline.yaml", "spark-pipeline.yml", "spark-pipeline.yaml")

_SOURCE_SUFFIXES = (".py", ".sql")
# Spark needs `storage` for checkpoints, which here are in each table's own commits.
_KEYS = ("name", "libraries", "configuration", "schema", "database", "catalog", "storage")


@dataclass(frozen=True)
class Project:
    name: str
    folder: Path
    files: list[Path]
    schema: str = DEFAULT_SCHEMA
    configuration: dict[str, str] = field(default_factory=dict)

    @property
    def time_zone(self) -> str:
        return self.configuration.get("spark.sql.session.timeZone", "UTC")


def find_project(path: Path) -> Project:
    if not path.exists():
        raise PipelineError(f"there is no file or folder {path}")
    if path.is_dir():
        specification = next((path / name for name in SPECIFICATIONS if (path / name).is_file()), None)
        project = _specified(specification) if specification else Project(path.resolve().name, path, _sources(path))
    elif path.suffix in (".yml", ".yaml"):
        project = _specified(path)
    else:
        name = path.resolve().parent.name if path.stem == "pipeline" else path.stem
        project = Project(name, path.parent, _sources(path))
    if not project.files:
        raise PipelineError(f"a pipeline is made of .py and .sql files, and {path} has none")
    return project


def _sources(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix in _SOURCE_SUFFIXES else []
    if (path / "pyvenv.cfg").exists():
        return []
    return [file for child in sorted(path.iterdir()) if not child.name.startswith(".") for file in _sources(child)]


def _specified(file: Path) -> Project:
    import yaml

    try:
        given = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}  # Every value stays text.
    except yaml.YAMLError as error:
        raise PipelineError(f"{file} is not YAML: {error}") from None
    if not isinstance(given, dict) or not given.keys() <= set(_KEYS):
        raise PipelineError(f"{file} may have only the keys {', '.join(_KEYS)}")
    folder = file.parent
    name = given.get("name") or folder.resolve().name
    schema = given.get("schema") or given.get("database") or DEFAULT_SCHEMA
    configuration = given.get("configuration") or {}
    if not isinstance(configuration, dict) or not all(
        isinstance(v, str) for v in (name, schema, *configuration.values())
    ):
        raise PipelineError(f"{file}: the name, the schema and each value under configuration must be text")
    files = _libraries(file, given["libraries"]) if "libraries" in given else _sources(folder)
    return Project(name, folder, files, schema, configuration)


def _libraries(file: Path, libraries: Any) -> list[Path]:
    try:
        patterns = [library["glob"]["include"] for library in libraries]
        found = [path for pattern in patterns for path in sorted(file.parent.glob(pattern))]
    except (KeyError, TypeError, ValueError, NotImplementedError):
        raise PipelineError(f"{file}: each of the libraries is `- glob: {{include: RELATIVE_PATTERN}}`") from None
    return list(dict.fromkeys(source for path in found for source in _sources(path)))
