"""Running a command line in a fork of a process that has done the imports already.

Importing takes most of a short command's time, and the suite runs some thousand commands. The tests
of signals, kills, the docs' examples, scrapyd and the package start a new Python instead.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

_IMPORTED = [
    *("pytest", "scrapy.cmdline", "scrapy.commands.shell", "scrapy.commands.check", "psycopg"),
    *("sitemapper.spiders.site", "sitemapper.download.handler", "sitemapper.scheduler"),
    *("sitemapper.extensions.feeds", "sitemapper.output.formats.text", "support.warm"),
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
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = [module, *words]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
