"""Real servers on loopback, each in a temporary directory. Under root they run as nobody."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pymysql
import redis

from support import NOBODY, clean_env, free_port, run, wait_until

PASSWORD = "s3cret-w0rd"
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def program(*names):
    """Debian keeps some servers off the PATH."""
    path = [os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)]
    found = [shutil.which(name, path=os.pathsep.join(path)) for name in names]
    assert any(found), f"{names[0]} is missing; run make setup"
    return next(filter(None, found))


class Server:
    """Started by `with`. It keeps its port and its data across stop(), kill() and start()."""

    stop_signal = signal.SIGTERM
    runs_as = UNPRIVILEGED

    def __init__(self, *options):
        self.options = list(options)
        self.port = free_port()
        self.dir = Path(tempfile.mkdtemp(prefix="uniflake-test-"))
        self.dir.chmod(0o755)
        self.own(self.dir)
        self.env = clean_env()
        self.process = None

    def __enter__(self):
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.dir, ignore_errors=True)

    def own(self, path):
        if UNPRIVILEGED:
            os.chown(path, NOBODY, NOBODY)
        return path

    def adopt(self, path):
        """A copy of a file that the server may read, and nobody else."""
        copy = self.own(Path(shutil.copy(path, self.dir)))
        copy.chmod(0o600)
        return copy

    def prepare(self):
        pass

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        with open(self.dir / "output", "a") as output:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.dir,
                env=self.env,
                start_new_session=True,
                **self.runs_as,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), 120)
        assert self.process.poll() is None, (self.dir / "output").read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    def kill(self):
        if self.process and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Store(Server):
    """`tls` is a support.certificates.Certificates. `query` returns rows, or Redis's reply."""

    def __init__(self, *options, tls=None):
        super().__init__(*options)
        self.tls = tls and (self.adopt(tls.certificate), self.adopt(tls.key))

    @property
    def url(self):
        return self.url_at(self.port)

    def is_ready(self):
        with suppress(OSError, redis.RedisError, pymysql.Error, psycopg.Error):
            return bool(self.query("PING" if isinstance(self, Redis) else "SELECT 1"))


class Redis(Store):
    name = "redis"

    def __init__(self, *options, tls=None):
        super().__init__(*options, tls=tls)
        self.tls_port = free_port()

    def url_at(self, port, password=PASSWORD):
        return f"redis://:{password}@127.0.0.1:{port}/0"

    def command(self):
        words = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        words += ["--requirepass", PASSWORD, "--appendonly", "yes", "--appendfsync", "always"]
        if self.tls:
            words += ["--tls-port", self.tls_port, "--tls-auth-clients", "no"]
            words += ["--tls-cert-file", self.tls[0], "--tls-key-file", self.tls[1]]
        return words + self.options

    def connect(self):
        return redis.Redis("127.0.0.1", self.port, password=PASSWORD, decode_responses=True, retry=None, protocol=2)

    def query(self, command, *arguments):
        with self.connect() as connection:
            return connection.execute_command(*command.split(), *arguments)

    def flush(self):
        self.query("FLUSHALL")


class Sql(Store):
    @property
    def tls_port(self):
        return self.port

    def query(self, sql, *arguments):
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(sql, arguments or None)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


class MariaDb(Sql):
    """Or MySQL itself, where UNIFLAKE_TEST_MYSQLD names its mysqld."""

    name = "mysql"
    mysqld = os.environ.get("UNIFLAKE_TEST_MYSQLD")

    def url_at(self, port, password=PASSWORD):
        return f"mysql://app:{password}@127.0.0.1:{port}/app"

    def _basics(self):
        return ["--no-defaults", f"--datadir={self.dir}/data", f"--tmpdir={self.dir}"] + (
            ["--mysqlx=OFF"] if self.mysqld else ["--innodb-log-file-size=8M"]
        )

    def prepare(self):
        if self.mysqld:
            run(self.mysqld, *self._basics(), "--initialize-insecure", cwd=self.dir, **UNPRIVILEGED)
        else:
            run(program("mariadb-install-db"), *self._basics(), "--skip-test-db", cwd=self.dir, **UNPRIVILEGED)
        (self.dir / "init.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS app;\n"
            f"CREATE USER IF NOT EXISTS app@'%' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO app@'%' WITH GRANT OPTION;\n"
        )

    def command(self):
        words = [self.mysqld or program("mariadbd"), *self._basics(), "--bind-address=127.0.0.1"]
        words += [f"--port={self.port}", f"--socket={self.dir}/socket", f"--init-file={self.dir}/init.sql"]
        words += ["--skip-name-resolve", "--max-connections=500"]
        if self.tls:
            words += [f"--ssl-cert={self.tls[0]}", f"--ssl-key={self.tls[1]}"]
        return words + self.options

    def connect(self):
        return pymysql.connect(
            host="127.0.0.1", port=self.port, user="app", password=PASSWORD, database="app", autocommit=True
        )

    def flush(self):
        with closing(self.connect()) as connection:
            connection.query("DROP DATABASE app")
            connection.query("CREATE DATABASE app")


class Postgres(Sql):
    name = "postgres"
    stop_signal = signal.SIGINT

    def url_at(self, port, password=PASSWORD):
        return f"postgres://app:{password}@127.0.0.1:{port}/postgres"

    def prepare(self):
        (self.dir / "password").write_text(PASSWORD)
        options = ["-D", "data", "-U", "app", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        run(program("initdb"), *options, "--locale=C", "--no-sync", cwd=self.dir, **UNPRIVILEGED)

    def command(self):
        words = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-N", 300]
        if self.tls:
            words += ["-l", f"--ssl_cert_file={self.tls[0]}", f"--ssl_key_file={self.tls[1]}"]
        return words + self.options

    def kill(self):
        # Its backends leave the process group. This is the stop that counts as a crash.
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(60)

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, sslmode="disable", gssencmode="disable")

    def flush(self):
        self.query("DROP SCHEMA IF EXISTS public, uniflake CASCADE; CREATE SCHEMA public")


class PgBouncer(Server):
    """A transaction pooler, with two connections to `postgres`."""

    def __init__(self, postgres):
        super().__init__()
        self.url = postgres.url_at(self.port)
        (self.dir / "users").write_text(f'"app" "{PASSWORD}"\n')
        (self.dir / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\n"
        )

    def command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]


class Nginx(Server):
    """`http` is the inside of the http block. It listens at `port`, or where it says `@PORT@`."""

    def __init__(self, http, port=None, workers=1):
        super().__init__()
        self.port = port or self.port
        self.url = f"http://127.0.0.1:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.dir / "nginx.conf").write_text(
            f"daemon off; pid nginx.pid; worker_processes {workers}; worker_rlimit_nofile 8192;\n"
            "events { worker_connections 4096; }\n"
            f"http {{ access_log off; {' '.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n"
            f"{http.replace('@PORT@', str(self.port))}\n}}\n"
        )

    def command(self):
        return [program("nginx"), "-p", self.dir, "-c", "nginx.conf", "-e", "stderr"]


class PhpFpm(Server):
    """`ini` is added to php.ini and `pool` to the pool's file, both as lines of text."""

    def __init__(self, ini="", pool="", workers=1):
        super().__init__()
        (self.dir / "php.ini").write_text(f"display_errors=1\nhtml_errors=0\n{ini}\n")
        (self.dir / "fpm.conf").write_text(
            f"[global]\nerror_log = {self.dir}/log\n[www]\nlisten = 127.0.0.1:{self.port}\n"
            f"pm = static\npm.max_children = {workers}\n"
            # A pool's file cannot spell an empty value, so this passes on the one in the master's environment.
            f"env[UNIFLAKE_CONFIG] = $UNIFLAKE_CONFIG\n{pool}\n"
        )

    def command(self):
        fpm = program("php-fpm", *sorted(glob.glob("/usr/sbin/php-fpm*"), reverse=True))
        return [fpm, "--nodaemonize", "-c", self.dir / "php.ini", "-y", self.dir / "fpm.conf"]

    def workers(self):
        pid = self.process.pid
        return [int(child) for child in run("pgrep", "-P", pid).split()]

    def behind_nginx(self, root, parameters=""):
        """An Nginx that has this pool run the scripts in `root`."""
        return Nginx(
            f"server {{ listen 127.0.0.1:@PORT@; keepalive_requests 1000000; root {root}; location / {{\n"
            f"fastcgi_pass 127.0.0.1:{self.port}; fastcgi_param SCRIPT_FILENAME $document_root$uri;\n"
            "fastcgi_param REQUEST_METHOD $request_method; fastcgi_param QUERY_STRING $query_string;\n"
            f"fastcgi_param REQUEST_URI $request_uri; {parameters} }} }}"
        )
