"""The applications of docs/php.md. They have no uniflake setting until a test gives one."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import shop
from recipes import Orders, write_recipe
from replicas_scenario import pod_env

import uniflake
from support import ROOT, changed, clean_env, leases, run, snapshot_repo
from support.composer import composer_require
from support.machine import become_a_container
from support.php_suite import SuiteFpm, on_path
from support.servers import PASSWORD, Nginx

HERE = Path(__file__).parent
SHOW_ARGUMENTS = ["-dzend.exception_ignore_args=0", "-dzend.exception_string_param_max_len=999"]


@cache
def _installed():
    """A project in which Composer has installed uniflake."""
    folder = Path(tempfile.mkdtemp(prefix="uniflake-test-"))
    atexit.register(shutil.rmtree, folder)
    classes = {"App\\": ["app/", "src/"], "Doctrine\\Bundle\\DoctrineBundle\\": "skeleton/"}
    composer_require(folder / "project", snapshot_repo(folder / "repository"), clean_env(), autoload={"psr-4": classes})
    return folder / "project"


def open_store(database):
    """Saves a test the seconds for which a store that has set itself up stays closed."""
    uniflake.init_store(database.url, nodes="0-999")


def is_leased(id, database):
    return leases.marks(database).get(uniflake.decode(id).node, 0) >= leases.unix_ms_of(id)


class App:
    """Each process is a new pod, unless a test takes `variables` or `is_alone` away."""

    def __init__(self):
        # php-fpm's workers cannot reach into pytest's directories.
        self.root = Path(tempfile.mkdtemp(prefix="uniflake-test-"))
        ignored = shutil.ignore_patterns(".git", ".composer", "tests", "core")
        shutil.copytree(_installed(), self.root, ignore=ignored, dirs_exist_ok=True)
        shutil.copytree(HERE / self.folder, self.root, dirs_exist_ok=True)
        self.root.chmod(0o755)
        self.variables = {"ID_KEY": shop.KEY}
        self.is_alone = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.root)

    @property
    def env(self):
        return on_path(changed(pod_env(), self.variables))

    def leave_kubernetes(self):
        self.variables["KUBERNETES_SERVICE_HOST"] = None

    def attempt(self, *command):
        """The finished process, with its errors among its output."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **self._place()}
        return subprocess.run([str(word) for word in command], **options)

    def run(self, *command):
        return run(*command, **self._place())

    def _place(self):
        return {"cwd": self.root, "env": self.env, "preexec_fn": become_a_container if self.is_alone else None}

    def install_library(self):
        """Gives the lines that the installer recommends for php.ini."""
        said = self.run("vendor/bin/uniflake-install", ROOT / "php/lib/libuniflake.so")
        return [line for line in said.splitlines() if "=" in line and " " not in line]

    def console(self, *arguments):
        return self.run("php", self.program, *arguments)

    def code(self, source):
        return f"{self.imports} echo json_encode((function () {{ {self.boot} {source} }})());"

    def evaluate(self, source):
        """What `source` returns, after a trip through JSON."""
        return json.loads(self.run("php", "-r", self.code(source)))

    def failure(self, source):
        """The exception that `source` throws, and all that a trace can show of our calls' arguments."""
        show = """catch (\\Throwable $error) {
            $isOurs = fn ($frame) => preg_match('/^Uniflake.(?!Doctrine|Laravel.Has)/', $frame['class'] ?? '');
            return $error . print_r(array_filter($error->getTrace(), $isOurs), true);
        }"""
        shown = json.loads(self.run("php", *SHOW_ARGUMENTS, "-r", self.code(f"try {{ {source} }} {show}")))
        assert shown, "nothing was thrown"
        return shown

    def insert(self):
        """The key of a new customer."""
        return int(self.evaluate(f"return {self.insertion};"))

    @contextmanager
    def served(self, ini, variables):
        """Under nginx and php-fpm, whose master process is the pod's."""
        pool = "\n".join(f'env[{name}] = "{value}"' for name, value in variables.items())
        fpm = SuiteFpm("\n".join([*ini, "opcache.file_update_protection=0"]), pool, workers=3)
        # Of all that the tests run, only these workers would share the machine's default state directory.
        fpm.runs_as = {"preexec_fn": lambda: _become_a_container_as(**SuiteFpm.runs_as)}
        for path in [self.root, *self.root.rglob("*")]:
            fpm.own(path)
        nginx = Nginx(
            f"server {{ listen 127.0.0.1:@PORT@; location / {{ include /etc/nginx/fastcgi_params;"
            f"fastcgi_param SCRIPT_FILENAME {self.root}/public/index.php; fastcgi_pass 127.0.0.1:{fpm.port}; }} }}"
        )
        with fpm, nginx:
            yield Orders(nginx.port)

    def files_with(self, text):
        """Of those that the framework has written."""
        written = (path for path in (self.root / self.cache).rglob("*") if path.is_file())
        return [path for path in written if text.encode() in path.read_bytes()]


def _become_a_container_as(user=None, group=None, extra_groups=()):
    become_a_container()
    if user:
        os.setgroups(extra_groups)
        os.setgid(group)
        os.setuid(user)


class Laravel(App):
    folder, program, cache = "laravel", "artisan.php", "bootstrap/cache"
    imports = "use App\\Models\\{Assembly, Customer, Order, Tag}; use Uniflake\\{IdGenerator, Uniflake};"
    boot = "(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"
    insertion = "Customer::create(['name' => 'Ann'])->id"

    def __init__(self):
        super().__init__()
        (self.root / self.cache).mkdir()
        write_recipe("Laravel", self.root, "php.md")
        self.set(ID_KEY=self.variables.pop("ID_KEY"))

    def set(self, **variables):
        """In .env, so that they come through Laravel."""
        lines = (self.root / ".env").read_text().splitlines()
        kept = [line for line in lines if line.split("=")[0] not in variables]
        (self.root / ".env").write_text("\n".join([*(f"{name}={it}" for name, it in variables.items()), *kept]))

    def connect(self, **connection):
        """An entry of `connections` in config/database.php."""
        (self.root / "connection.json").write_text(json.dumps(connection, default=str))

    def use(self, url):
        self.connect(url=url)

    def migrate(self):
        return self.console("migrate")


class Symfony(App):
    folder, program, cache = "symfony", "console.php", "var"
    imports = "use App\\Entity\\{Customer, Order}; use Doctrine\\ORM; use Uniflake\\{IdGenerator, Uniflake};"
    imports += "require 'autoload.php';"
    boot = """($kernel = new App\\Kernel('prod', false))->boot(); $services = $kernel->getContainer();
        $entities = fn () => $services->get('doctrine')->getManager();"""
    insertion = """[$entities()->persist($customer = new Customer('Ann')), $entities()->flush(),
        $customer->getId()][2]"""

    def __init__(self):
        super().__init__()
        write_recipe("Symfony", self.root, "php.md")
        self.config = self.root / "config/packages/shop.yaml"

    def set(self, **variables):
        self.variables |= variables

    def connect(self, **connection):
        """What stands under doctrine.dbal."""
        text = json.dumps({"doctrine": {"dbal": connection}}, default=str)
        (self.root / "config/packages/doctrine.yaml").write_text(text)
        shutil.rmtree(self.root / "var", ignore_errors=True)

    def use(self, url):
        self.set(DATABASE_URL=url)

    def migrate(self):
        return self.console("doctrine:schema:create")


class Doctrine(Symfony):
    """The same entities, with no framework."""

    boot = """$config = ORM\\ORMSetup::createAttributeMetadataConfiguration(['src/Entity'], true, 'proxies');
        method_exists($config, 'enableNativeLazyObjects') && $config->enableNativeLazyObjects(true);
        $events = new Doctrine\\Common\\EventManager();
        require 'bootstrap.php';
        $connect = fn ($given) => Doctrine\\DBAL\\DriverManager::getConnection($given, $config);
        $open = fn ($given) => new ORM\\EntityManager($connect($given), $config, $events);
        $manager = $open(json_decode(file_get_contents('connection.json'), true));
        $entities = fn () => $manager;"""

    def __init__(self):
        super().__init__()
        write_recipe("Doctrine without Symfony", self.root, "php.md")

    connect = Laravel.connect

    def migrate(self):
        self.evaluate("""(new ORM\\Tools\\SchemaTool($manager))
            ->createSchema($manager->getMetadataFactory()->getAllMetadata());""")


def parameters(database, **more):
    """How Doctrine reaches one of the tests' servers."""
    driver, name = {"mysql": ("pdo_mysql", "app"), "postgres": ("pdo_pgsql", "postgres")}[database.name]
    usual = {"driver": driver, "host": "127.0.0.1", "port": database.port, "dbname": name}
    return usual | {"user": "app", "password": PASSWORD} | more


def for_laravel(parameters):
    names = {"user": "username", "dbname": "database", "driverOptions": "options"}
    renamed = {names.get(name, name): value for name, value in parameters.items()}
    return renamed | {"driver": parameters["driver"].removeprefix("pdo_")}
