"""`sitemapper ...` is `scrapy ...` with this project, from any folder."""

import gc
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapper import __version__
from sitemapper.errors import UsageError

if TYPE_CHECKING:
    from scrapy.settings import Settings

_OWN_SETTINGS = "sitemapper_settings"


def main() -> None:
    if sys.argv[1:] in (["--version"], ["-V"]):
        print(f"sitemapper {__version__}")
        return
    gc.set_threshold(200_000)  # Importing Scrapy makes many objects, and no garbage.
    from scrapy.cmdline import execute

    from sitemapper.commands.shared.output import exit_on_error

    sys.path.append(str(Path.cwd()))  # For a user's settings, pipelines and spiders.
    with exit_on_error():
        settings = _load_settings()
    os.environ["SCRAPY_SETTINGS_MODULE"] = "sitemapper.settings"  # Scrapy's sign of a project.
    try:
        if _is_our_command(sys.argv[1:], settings):
            _run_our_command(sys.argv[1], sys.argv[2:], settings)
        else:
            execute(settings=settings)
    finally:
        gc.freeze()  # Or Python would look for garbage among all of Scrapy's objects as it exits.


def _load_settings() -> "Settings":
    """Ours, and on top of them the user's."""
    from scrapy.settings import Settings

    settings = Settings()
    settings.setmodule("sitemapper.settings", "project")
    module = os.environ.get("SCRAPY_SETTINGS_MODULE")
    if not module and Path(f"{_OWN_SETTINGS}.py").is_file():
        module = _OWN_SETTINGS
    try:
        if module:
            settings.setmodule(module, "project")
    except Exception as error:
        raise UsageError(f"Cannot load the settings {module}: {_describe(error)}") from None
    return settings


def _describe(error: Exception) -> str:
    if isinstance(error, SyntaxError | ImportError):
        return str(error)  # It names its own line or module.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error} (line {frame.lineno})"


def _is_our_command(words: list[str], settings: "Settings") -> bool:
    """Profiling, and a user's own commands, are left to Scrapy."""
    if not words or not words[0].isalpha() or settings["COMMANDS_MODULE"] != "sitemapper.commands":
        return False
    is_profiled = any(word.startswith("--prof") for word in words)
    return (
        not is_profiled and Path(__file__).with_name("commands").joinpath(f"{words[0]}.py").exists()
    )


def _run_our_command(name: str, words: list[str], settings: "Settings") -> None:
    """Does as Scrapy's `execute`, which first imports every command that there is."""
    from scrapy import exceptions
    from scrapy.cmdline import ScrapyArgumentParser
    from scrapy.commands import ScrapyHelpFormatter

    command = import_module(f"sitemapper.commands.{name}").Command()
    settings.setdict(command.default_settings, "command")
    command.settings = settings
    parser = ScrapyArgumentParser(
        prog="sitemapper",
        usage=f"sitemapper {name} {command.syntax()}",
        description=command.long_desc(),
        formatter_class=ScrapyHelpFormatter,
        conflict_handler="resolve",
    )
    command.add_options(parser)
    options, arguments = parser.parse_known_args(words)
    try:
        command.process_options(arguments, options)
        command.run(arguments, options)
    except exceptions.UsageError as error:
        parser.error(str(error))
    sys.exit(command.exitcode)


if __name__ == "__main__":
    main()
