"""A real Apache that serves a folder, compressed."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import create_connection

import pytest

from support.cli import free_port
from support.server import wait_until

MODULES = Path("/usr/lib/apache2/modules")


@contextmanager
def apache(folder):
    """Serves `folder`/www, and yields its address. The statuses go to `folder`/access.log."""
    program = shutil.which("apache2", path=f"/usr/sbin{os.pathsep}{os.environ['PATH']}")
    if not program or not MODULES.exists():
        pytest.skip("apache2 is not installed (Debian: apache2-bin)")
    port = free_port()
    modules = ("mpm_prefork", "authz_core", "deflate")
    lines = [
        *(f"LoadModule {name}_module {MODULES}/mod_{name}.so" for name in modules),
        *(f"Listen 127.0.0.1:{port}", "ServerName localhost", "User nobody", "Group nogroup"),
        *("PidFile pid", "ErrorLog error.log", 'CustomLog access.log "%U %>s"'),
        *("DocumentRoot www", "SetOutputFilter DEFLATE"),
        *("<Directory />", "ForceType text/html", "</Directory>"),
    ]
    (folder / "httpd.conf").write_text("\n".join(lines))

    def is_up():
        with suppress(OSError), create_connection(("127.0.0.1", port)):
            return True

    command = [program, "-d", folder, "-f", "httpd.conf", "-DFOREGROUND"]
    # When it ends, it signals its whole process group.
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            wait_until(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
