"""A primary with a real asynchronous replica, behind one address that follows a promotion.

A failover that loses writes takes these calls:

    with replicated("postgres") as cluster:
        uniflake.init_store(cluster.url)
        cluster.cut()        # The replica has everything up to here, and gets nothing after it.
        cluster.fail_over()  # The primary is killed and the replica promoted.
        cluster.attach()     # The new primary gets a replica of its own.
"""

import shutil
from contextlib import ExitStack, closing, suppress

import redis
from pymysql.cursors import DictCursor

from support import run, wait_until
from support.proxy import Proxy
from support.servers import PASSWORD, UNPRIVILEGED, MariaDb, Postgres, Redis, Server, program


class Replicated:
    """Started by `with`. Every server gets `options` on its command line.

    `primary` and `replica` are support.servers.Store objects. `url` leads through `endpoint`, a Proxy that stands for
    a provider's address. `name` and `query` are the primary's, so support.leases takes this object as a store.
    """

    def __init__(self, *options):
        self.options = options
        self.primary = self.replica = None
        self.cleanup = ExitStack()

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.primary = self._new_server()
            self._prepare_primary()
            self.primary.start()
            self.endpoint = self.cleanup.enter_context(Proxy(self.primary))
            self.attach()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    @property
    def url(self):
        return self.endpoint.url

    @property
    def name(self):
        return self.primary.name

    def query(self, *words):
        return self.primary.query(*words)

    def flush(self):
        self.primary.flush()

    def attach(self, server=None):
        """Gives the primary a replica, and waits until it has caught up.

        `server` is a former primary to rebuild as the replica. It keeps its port and its settings.
        """
        assert self.replica is None, "there is a replica already"
        self.replica = server or self._new_server()
        self._start_replica()
        self.catch_up()

    def catch_up(self):
        """Waits until the replica has applied all that the primary has written so far."""
        position = self._position()
        wait_until(lambda: self._has_applied(position), 60)

    def cut(self):
        """Lets the replica catch up, and then stops replication. The primary goes on accepting writes."""
        self.catch_up()
        self._disconnect()

    def mend(self):
        """Undoes `cut`, and waits until the replica has caught up."""
        self._connect()
        self.catch_up()

    def kill(self):
        """Crashes the primary, and returns it. The address answers nobody until `promote` or `switch_to`."""
        self.primary.kill()
        return self.primary

    def promote(self):
        """Makes the replica the primary. There is then no replica until `attach`."""
        self._promote()
        self.switch_to(self.replica)
        self.replica = None

    def fail_over(self):
        """Kills the primary and promotes the replica. Returns the former primary."""
        former = self.kill()
        self.promote()
        return former

    def switch_to(self, server):
        """Points the address at a server, such as a former primary that was started again with its old data."""
        self.primary = self.endpoint.store = server

    def _new_server(self):
        return self.cleanup.push(self._server())

    def _prepare_primary(self):
        self.primary.prepare()


class ReplicatedRedis(Replicated):
    def switch_over(self):
        """Promotes the replica, and makes the primary follow it with no restart."""
        former = self.primary
        self.promote()
        self.replica = former
        self.mend()

    def _server(self):
        return Redis("--masterauth", PASSWORD, "--repl-diskless-sync-delay", 0, *self.options)

    def _start_replica(self):
        self.replica.start()
        self._connect()

    def _connect(self):
        self.replica.query("CONFIG SET", "masterauth", PASSWORD)
        self.replica.query("REPLICAOF", "127.0.0.1", self.primary.port)

    def _disconnect(self):
        # The replica keeps trying with the wrong password, so Sentinel still counts it as this primary's replica.
        self.replica.query("CONFIG SET", "masterauth", "wrong")
        self.primary.query("CLIENT KILL TYPE replica")
        wait_until(lambda: _replication(self.replica)["master_link_status"] == "down")

    def _position(self):
        return _replication(self.primary)["master_repl_offset"]

    def _has_applied(self, position):
        with suppress(redis.BusyLoadingError):
            state = _replication(self.replica)
            return state["master_link_status"] == "up" and state["slave_repl_offset"] >= position

    def _promote(self):
        self.replica.query("REPLICAOF", "NO", "ONE")


def _replication(server):
    with server.connect() as connection:
        return connection.info("replication")


class ReplicatedMariaDb(Replicated):
    """Each server logs what it replicates, so a new replica starts empty and replays its primary's whole log."""

    def _server(self):
        server = MariaDb("--log-bin=binlog", "--relay-log=relay", "--log-slave-updates", *self.options)
        server.options.append(f"--server-id={server.port}")
        return server

    def _prepare_primary(self):
        self.primary.prepare()
        # Every server makes the database and the user for itself, so these stay out of the log.
        self.init_sql = "SET sql_log_bin = 0;\n" + (self.primary.dir / "init.sql").read_text()
        (self.primary.dir / "init.sql").write_text(self.init_sql)
        self.empty_data = self.primary.dir / "empty"
        run("cp", "-a", self.primary.dir / "data", self.empty_data)

    def _start_replica(self):
        shutil.rmtree(self.replica.dir / "data", ignore_errors=True)
        run("cp", "-a", self.empty_data, self.replica.dir / "data")
        (self.replica.dir / "init.sql").write_text(self.init_sql)
        self.replica.start()
        self.replica.query("SET GLOBAL read_only = ON")
        self.replica.query(
            "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %s, MASTER_USER = 'app', MASTER_PASSWORD = %s,"
            " MASTER_USE_GTID = no, MASTER_CONNECT_RETRY = 1",
            self.primary.port,
            PASSWORD,
        )
        # A former primary would skip the events that carry its own ID, so it catches up under another.
        self.replica.query("SET GLOBAL server_id = 1")
        self._connect()
        self.catch_up()
        self.replica.query("SET GLOBAL server_id = %s", self.replica.port)

    def _connect(self):
        self.replica.query("START SLAVE")

    def _disconnect(self):
        self.replica.query("STOP SLAVE IO_THREAD")

    def _position(self):
        return self.primary.query("SHOW MASTER STATUS")[0][:2]

    def _has_applied(self, position):
        with closing(self.replica.connect()) as connection, connection.cursor(DictCursor) as cursor:
            cursor.execute("SHOW SLAVE STATUS")
            state = cursor.fetchone()
        assert not state["Last_SQL_Error"], state["Last_SQL_Error"]
        return (state["Relay_Master_Log_File"], state["Exec_Master_Log_Pos"]) >= position

    def _promote(self):
        for statement in ("STOP SLAVE", "RESET SLAVE ALL", "SET GLOBAL read_only = OFF"):
            self.replica.query(statement)


class ReplicatedPostgres(Replicated):
    def _server(self):
        return Postgres("--wal_keep_size=64MB", "--wal_retrieve_retry_interval=100ms", *self.options)

    def _start_replica(self):
        shutil.rmtree(self.replica.dir / "data", ignore_errors=True)
        options = ["-d", self.primary.url, "-D", "data", "--checkpoint=fast", "--no-sync", "--no-manifest", "-R"]
        run(program("pg_basebackup"), *options, cwd=self.replica.dir, **UNPRIVILEGED)
        self.replica.start()

    def _follow(self, address):
        self.replica.query(f"ALTER SYSTEM SET primary_conninfo = '{address}'")
        self.replica.query("SELECT pg_reload_conf()")

    def _connect(self):
        self._follow(self.primary.url)

    def _disconnect(self):
        self._follow("")
        wait_until(lambda: not self.replica.query("SELECT pid FROM pg_stat_wal_receiver"))

    def _position(self):
        return self.primary.query("SELECT pg_current_wal_flush_lsn()::text")[0][0]

    def _has_applied(self, position):
        streams = "EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')"
        return self.replica.query(f"SELECT {streams} AND pg_last_wal_replay_lsn() >= %s::pg_lsn", position)[0][0]

    def _promote(self):
        assert self.replica.query("SELECT pg_promote()") == [(True,)]


class Sentinel(Server):
    """One of three Sentinels that watch `primary`, of which two must agree."""

    master = "ids"

    def __init__(self, primary):
        super().__init__()
        # Sentinel promotes no replica that has been cut off for over ten times `down-after-milliseconds`.
        (self.dir / "sentinel.conf").write_text(
            f"bind 127.0.0.1\nport {self.port}\nsentinel monitor {self.master} 127.0.0.1 {primary.port} 2\n"
            f"sentinel auth-pass {self.master} {PASSWORD}\nsentinel down-after-milliseconds {self.master} 2000\n"
            f"sentinel failover-timeout {self.master} 3000\n"
        )
        self.own(self.dir / "sentinel.conf")

    def command(self):
        return [program("redis-server"), self.dir / "sentinel.conf", "--sentinel"]

    def connect(self):
        return redis.Redis("127.0.0.1", self.port, decode_responses=True, retry=None, protocol=2)

    def primary_port(self):
        with self.connect() as connection:
            return connection.sentinel_master(self.master)["port"]

    def can_promote(self, replica):
        """Whether it has found the other two Sentinels, and has heard from this replica."""
        with self.connect() as connection:
            peers, replicas = connection.sentinel_sentinels(self.master), connection.sentinel_slaves(self.master)
        return len(peers) == 2 and any(
            (known["port"], known["flags"], known["master-link-status"]) == (replica.port, "slave", "ok")
            for known in replicas
        )


class RedisUnderSentinel(ReplicatedRedis):
    """`url` names the Sentinels. They promote the replica by themselves, and `promote` only waits for that."""

    sentinels = ()

    @property
    def url(self):
        hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in self.sentinels)
        return f"redis+sentinel://:{PASSWORD}@{hosts}/{Sentinel.master}/0"

    def attach(self, server=None):
        super().attach(server)
        self.sentinels = self.sentinels or [self.cleanup.enter_context(Sentinel(self.primary)) for _ in range(3)]
        for sentinel in self.sentinels:
            wait_until(lambda sentinel=sentinel: sentinel.can_promote(self.replica), 60)

    def _promote(self):
        wait_until(lambda: all(sentinel.primary_port() == self.replica.port for sentinel in self.sentinels), 60)


KINDS = {
    "redis": ReplicatedRedis,
    "mysql": ReplicatedMariaDb,
    "postgres": ReplicatedPostgres,
    "sentinel": RedisUnderSentinel,
}


def replicated(kind, *options):
    """`kind` is a key of KINDS."""
    return KINDS[kind](*options)
