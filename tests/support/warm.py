"""Running a command line in a fork of a process that has done the imports already.

Importing takes most of a short command's time, and the suite runs some thousand commands. The tests
of signals, kills, the docs' examples, scrapyd and the package start a new Python instead.
"""

import gc
import multiprocessing
import os
import pkgutil
import runpy
import sys
import tempfile
from pathlib import Path

from scrapy import commands

import sitemapper

_OURS = pkgutil.walk_packages(sitemapper.__path__, "sitemapper.")
_IMPORTED = [
    *("pytest", "psycopg", "uvloop", "twisted.internet.asyncioreactor", "scrapy.cmdline"),
    *("scrapy.core.downloader", "scrapy.extensions.memusage", "scrapy.resolver"),
    *(f"scrapy.commands.{module.name}" for module in pkgutil.iter_modules(commands.__path__)),
    *(module.name for module in _OURS if module.name != "sitemapper.__main__"),
]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(_IMPORTED)


def run(module, words, folder, env):
    """Does as `python -m MODULE WORDS`. Returns the exit code, standard output and error."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, "out"), Path(scratch, "err")]
        process = _CONTEXT.Process(target=_main, args=(module, words, folder, env, outputs))
        process.start()
        process.join(150)
        if process.is_alive():
            process.kill()
            process.join()
        return process.exitcode, *(path.read_text("utf-8") for path in outputs)


def _main(module, words, folder, env, outputs):
    gc.freeze()  # Or the first collection would copy all of the parent's memory.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = [module, *words]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
