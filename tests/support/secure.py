"""Stores that also listen on a Unix socket and offer TLS. The fixture `running` shares each between tests."""

from support.certificates import LOOPBACK, Certificates
from support.servers import MariaDb, Postgres, Redis


class Secure:
    """`usual` is the certificate that a flush puts back. It is for 127.0.0.1, and clients may present it too."""

    def __init__(self):
        super().__init__()
        (self.dir / "usual").mkdir()
        self.usual = self.presented = Certificates(self.dir / "usual", [LOOPBACK])
        self.tls = self.adopt(self.usual.certificate), self.adopt(self.usual.key)
        self.options += self.more_options()

    @property
    def tls_url(self):
        return self.url_at(self.tls_port).replace("redis:", "rediss:")

    def present(self, certificates):
        if certificates is not self.presented:
            self.presented = certificates
            self.adopt(certificates.certificate), self.adopt(certificates.key)
            self.reload()

    def flush(self):
        self.present(self.usual)
        super().flush()


class SecureRedis(Secure, Redis):
    def more_options(self):
        self.socket = self.dir / "Redis.sock"
        return ["--unixsocket", self.socket, "--tls-ca-cert-file", self.usual.authority]

    def reload(self):
        # Redis reads the files again only when a setting changes.
        for size in (1, 2):
            self.query("CONFIG SET", "tls-session-cache-size", size)


class SecureMariaDb(Secure, MariaDb):
    def more_options(self):
        self.socket = self.dir / "socket"
        return [f"--ssl-ca={self.usual.authority}"]

    def reload(self):
        if self.mysqld:
            # MySQL loads only a certificate that it can check itself.
            self.query("SET GLOBAL ssl_ca = %s", str(self.adopt(self.presented.authority)))
        self.query("ALTER INSTANCE RELOAD TLS" if self.mysqld else "FLUSH SSL")


class SecurePostgres(Secure, Postgres):
    """The user `guarded` is admitted only with TLS, `certified` only with a certificate, and `bare` only without."""

    def more_options(self):
        self.socket = self.dir
        (self.dir / "hba.conf").write_text(
            "hostnossl all guarded,certified all reject\n"
            "hostssl all certified all scram-sha-256 clientcert=verify-ca\n"
            "hostssl all bare all reject\n"
            "host all all all scram-sha-256\n"
            "local all all scram-sha-256\n"
        )
        return ["-k", self.dir, f"--hba_file={self.dir}/hba.conf", f"--ssl_ca_file={self.usual.authority}"]

    def reload(self):
        self.stop()
        self.start()


SECURE = {"redis": SecureRedis, "mysql": SecureMariaDb, "postgres": SecurePostgres}
