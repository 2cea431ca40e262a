"""The PHP package under real nginx and php-fpm, and under Apache."""

import http.client
import shutil
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support import PACKAGES, run
from support.servers import PhpFpm, Server, program


class Site:
    """A copy of the package that the workers may read, with a folder of scripts and a state directory."""

    def __init__(self, root, packages):
        self.root = root
        root.chmod(0o755)
        for folder in ("php", "include"):
            shutil.copytree(packages / folder, root / folder)
        run("php", root / "php/bin/uniflake-install", packages / "php/lib/libuniflake.so")
        self.modes = {
            "preload": f'opcache.preload="{root}/php/preload.php"\nopcache.preload_user=www-data',
            "true": "ffi.enable=true",
        }
        self.state_dir = root / "state"

    def page(self, name, source):
        (self.root / name).write_text(f"<?php use Uniflake\\Uniflake; require __DIR__ . '/php/autoload.php';\n{source}")

    @contextmanager
    def served(self, ini, variables=(), parameters="", workers=1, pool=""):
        """`ini` is a mode's name, or lines for php.ini. `pool` is lines for the pool's file."""
        variables = {"UNIFLAKE_STATE_DIR": self.state_dir, "UNIFLAKE_NODE": "random"} | dict(variables)
        pool = "".join(f'env[{name}] = "{value}"\n' for name, value in variables.items() if value != "") + pool
        # Without the last line, a script is compiled for each request of its first two seconds.
        fpm = PhpFpm(f"{self.modes.get(ini, ini)}\nopcache.file_update_protection=0", pool, workers)
        self.state_dir.mkdir(0o700, exist_ok=True)
        fpm.own(self.state_dir)
        with fpm as self.fpm, fpm.behind_nginx(self.root, parameters) as self.nginx:
            yield self

    def get(self, path, times=1):
        """The bodies of that many requests, on one connection."""
        connection = http.client.HTTPConnection("127.0.0.1", self.nginx.port)
        bodies = []
        for _ in range(times):
            connection.request("GET", path)
            bodies.append(connection.getresponse().read().decode())
        connection.close()
        return bodies


@contextmanager
def php_site(packages=PACKAGES):
    with tempfile.TemporaryDirectory(prefix="uniflake-test-") as root:
        yield Site(Path(root), packages)


class Apache(Server):
    """Debian's Apache, and the one line in php.ini. `threaded_php` is a module to run in one process's threads."""

    def __init__(self, root, state_dir, node, threaded_php=None):
        super().__init__()
        modules = Path("/usr/lib/apache2/modules")
        names = ("mpm_event" if threaded_php else "mpm_prefork", "authz_core", "env")
        (self.dir / "php.ini").write_text("ffi.enable=true\n")
        (self.dir / "apache.conf").write_text(
            f"LoadModule php_module {self.adopt(threaded_php) if threaded_php else max(modules.glob('libphp*.so'))}\n"
            + "".join(f"LoadModule {name}_module {modules}/mod_{name}.so\n" for name in names)
            + ("StartServers 1\nThreadsPerChild 16\nMaxRequestWorkers 16\nMinSpareThreads 1\n" if threaded_php else "")
            + f"ServerName localhost\nListen 127.0.0.1:{self.port}\nPidFile pid\nErrorLog log\nPHPIniDir {self.dir}\n"
            f"DocumentRoot {root}\nSetHandler application/x-httpd-php\n"
            f"SetEnv UNIFLAKE_NODE {node}\nSetEnv UNIFLAKE_STATE_DIR {state_dir}\n"
        )

    def command(self):
        return [program("apache2"), "-d", self.dir, "-f", "apache.conf", "-DFOREGROUND"]

    def get(self, path):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}") as reply:
            return reply.read().decode()
