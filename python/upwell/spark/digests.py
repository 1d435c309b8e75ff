"""A digest of a function's code and of the values that it uses, which is the same in every process.

A pickle would not do: it changes with line numbers and the order of sets, and holds only the name of an imported
function. Installed libraries count by name.
"""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from pyspark import cloudpickle


def digest(value: object) -> str:
    return hashlib.sha256(_spelled(value, ()).encode()).hexdigest()[:16]


def _spelled(value: Any, around: tuple[int, ...]) -> str:
    if value is None or isinstance(value, int | float | str | bytes):
        return repr(value)
    if id(value) in around:
        return f"again {around.index(id(value))}"
    parts = [_spelled(part, (*around, id(value))) for part in _parts(value)]
    return f"{type(value).__name__}({', '.join(sorted(parts) if isinstance(value, set | frozenset) else parts)})"


def _parts(value: Any) -> list[Any]:
    match value:
        case list() | tuple() | set() | frozenset():
            return list(value)
        case dict():
            return list(value.items())
        case ModuleType():
            return [value.__name__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case FunctionType() if not _is_library(value.__globals__.get("__name__")):
            return _function_parts(value)
        case type() if not _is_library(value.__module__):
            members = {
                name: item for name, item in vars(value).items() if name[0] != "_" or isinstance(item, FunctionType)
            }
            return [value.__qualname__, value.__bases__, members]
        case FunctionType():
            return [value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)]
        case type():
            return [value.__module__, value.__qualname__]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if hasattr(value, "__dict__") and not _is_library(type(value).__module__):
        return [type(value), {name: item for name, item in vars(value).items() if name != "__objclass__"}]
    return [hashlib.sha256(cloudpickle.dumps(value)).hexdigest()]  # type: ignore[no-untyped-call]


def _function_parts(function: FunctionType) -> list[Any]:
    names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    used += _imported_by(function)
    seen: set[str] = set()
    for item in used:  # It grows as submodules are found.
        if isinstance(item, ModuleType) and not _is_library(item.__name__) and item.__name__ not in seen:
            seen.add(item.__name__)
            used += [vars(item)[name] for name in names if name in vars(item)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imported_by(function: FunctionType) -> list[ModuleType]:
    """The user's own modules that its body imports."""
    modules = []
    for code in _codes(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname != "IMPORT_NAME":
                continue
            level, members = steps[at - 2].argval, steps[at - 1].argval
            with suppress(ImportError):  # It fails again when the function runs.
                modules.append(__import__(step.argval, function.__globals__, None, members, level))
    return [module for module in modules if not _is_library(module.__name__)]


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names or package == "pyspark":
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return file.startswith((sysconfig.get_path("purelib"), sysconfig.get_path("platlib")))
