"""Turns a plug-in's source into its functions. Only a plug-in's process may call this."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from crawler.page.plugin_calls import Plugin
from crawler.plugin.messages import Function, NotLoaded
from crawler.plugin.reports import place_of, words_of

MODULE = "sitewalk_plugin"  # whatever its file is called, which may be storage.py
_PARAMETERS: dict[Function, str] = {"score": "link", "keep": "page"}

Functions = dict[Function, Callable[[Any], Any]]


class _Neighbours:
    """Finds the modules beside the plug-in. As the last finder, it shadows not even an editable install."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, _: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if path is None else None


def load(plugin: Plugin) -> Functions | NotLoaded:
    module = sys.modules[MODULE] = ModuleType(MODULE)
    folder = os.path.dirname(os.path.realpath(plugin.path))
    # As a package, it reaches with `from . import storage` a neighbour whose name is taken.
    module.__file__, module.__package__, module.__path__ = plugin.path, MODULE, [folder]
    sys.meta_path.append(_Neighbours(folder))
    sys.argv, sys.dont_write_bytecode = [plugin.path], True
    try:
        exec(compile(plugin.source, plugin.path, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        words = error.msg if isinstance(error, SyntaxError) and error.filename == plugin.path else words_of(error)
        return NotLoaded(f"{place_of(error, plugin.path)}: {type(error).__name__}{words and ': '}{words}")
    functions: Functions = {name: vars(module)[name] for name in _PARAMETERS if name in vars(module)}
    if not functions:
        return NotLoaded(f"{plugin.path} defines neither score(link) nor keep(page)")
    for name, function in functions.items():
        if not _takes_one_argument(function):
            line = f", line {function.__code__.co_firstlineno}" if inspect.isfunction(function) else ""
            wanted = f"def {name}({_PARAMETERS[name]})"
            return NotLoaded(f"{plugin.path}{line}: {name} must be a plain function of one argument, as `{wanted}`")
    return functions


def _takes_one_argument(function: Callable[[Any], Any]) -> bool:
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return False
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # it is written in C, and has no signature
        pass
    return True
