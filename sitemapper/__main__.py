"""`sitemapper ...` is `scrapy ...` with this project, from any folder."""

import gc
import os
import sys
import traceback
from pathlib import Path

from sitemapper.errors import UsageError

_OWN_SETTINGS = "sitemapper_settings"


def main() -> None:
    gc.set_threshold(200_000)  # Importing Scrapy makes many objects, and no garbage.
    from scrapy.cmdline import execute
    from scrapy.settings import Settings

    from sitemapper.commands.shared.output import exit_on_error

    sys.path.append(str(Path.cwd()))  # For a user's settings, pipelines and spiders.
    settings = Settings()
    settings.setmodule("sitemapper.settings", "project")
    module = os.environ.get("SCRAPY_SETTINGS_MODULE")
    if not module and Path(f"{_OWN_SETTINGS}.py").is_file():
        module = _OWN_SETTINGS
    with exit_on_error():
        try:
            if module:
                settings.setmodule(module, "project")
        except Exception as error:
            raise UsageError(f"Cannot load the settings {module}: {_describe(error)}") from None
    os.environ["SCRAPY_SETTINGS_MODULE"] = "sitemapper.settings"  # Scrapy's sign of a project.
    execute(settings=settings)


def _describe(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    own_line = isinstance(error, SyntaxError | ImportError)
    return str(error) if own_line else f"{error} (line {frame.lineno})"


if __name__ == "__main__":
    main()
