"""A real Kubernetes API server on loopback, with RBAC on. It has no kubelet, so the tests play the pods."""

import http.client
import itertools
import json
import os
import secrets
import ssl
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from support import ROOT, clean_env, free_port, run
from support.certificates import Certificates
from support.servers import Server

EXAMPLES = ROOT / "examples/kubernetes"


def program(name):
    path = ROOT / "build/kubernetes/bin" / name
    assert path.exists(), f"{name} is missing; run make kubernetes"
    return path


class Etcd(Server):
    # Another user may not be able to reach the programs in this checkout.
    runs_as = {}  # noqa: RUF012

    def command(self):
        clients, peers = (f"http://127.0.0.1:{port}" for port in (self.port, free_port()))
        return [
            program("etcd"),
            f"--data-dir={self.dir}/data",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]


class ApiServer(Server):
    runs_as = Etcd.runs_as

    def __init__(self, etcd):
        super().__init__()
        self.etcd, self.tls, self.admin = etcd, Certificates(self.dir), secrets.token_hex()
        self.address = f"https://localhost:{self.port}"
        self.numbers = itertools.count()

    def prepare(self):
        (self.dir / "tokens.csv").write_text(f"{self.admin},admin,admin,system:masters\n")
        config = {
            "clusters": [
                {"name": "test", "cluster": {"server": self.address, "certificate-authority": str(self.tls.authority)}}
            ],
            "users": [{"name": "test", "user": {"token": self.admin}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.dir / "kubeconfig").write_text(json.dumps(config))

    def command(self):
        return [
            program("kube-apiserver"),
            f"--etcd-servers=http://127.0.0.1:{self.etcd.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.tls.certificate}",
            f"--tls-private-key-file={self.tls.key}",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.dir}/tokens.csv",
            f"--service-account-issuer={self.address}",
            f"--service-account-key-file={self.tls.certificate}",
            f"--service-account-signing-key-file={self.tls.key}",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]

    def request(self, method, path, body=None, token=None):
        """The reply's status and body. It is the administrator's request, unless another token is given."""
        context = ssl.create_default_context(cafile=self.tls.authority)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.admin}", "Content-Type": kind}
        with closing(http.client.HTTPSConnection("localhost", self.port, context=context, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, method, path, body=None):
        status, reply = self.request(method, path, body)
        assert status < 300, reply
        return json.loads(reply)

    def is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except ConnectionError:
            return False

    def cpu_seconds(self):
        """What this run of the API server and etcd have used so far."""
        stats = [Path(f"/proc/{server.process.pid}/stat").read_text().split() for server in (self, self.etcd)]
        return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def kubectl(self, *words):
        options = (f"--kubeconfig={self.dir}/kubeconfig", f"--cache-dir={self.dir}/cache")
        return run(program("kubectl"), *options, *words, env=clean_env(NO_PROXY="localhost"))


class Namespace:
    """A new namespace that holds the examples as they are shipped, and what a kubelet would mount in its pods."""

    def __init__(self, server):
        self.server, self.name = server, f"test-{next(server.numbers)}"
        self.leases = f"/apis/coordination.k8s.io/v1/namespaces/{self.name}/leases"
        self.role = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}/roles/uniflake"
        server.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        server.kubectl("create", "-n", self.name, "-f", EXAMPLES)
        self.account = server.dir / self.name
        self.account.mkdir()
        (self.account / "namespace").write_text(self.name)
        (self.account / "ca.crt").write_bytes(server.tls.authority.read_bytes())
        self.rotate_token()
        self.url = self.url_with()

    def url_with(self, name="", **options):
        """It always names the test's own server, so that no test can reach a cluster that it runs in."""
        return f"kubernetes://{name}?" + urlencode(
            {"server": self.server.address, "account_dir": self.account} | options
        )

    def rotate_token(self):
        """Mounts a new token. Gives the path of a Secret, whose deletion revokes it."""
        name, core = f"token-{next(self.server.numbers)}", f"/api/v1/namespaces/{self.name}"
        self.server.call("POST", f"{core}/secrets", {"metadata": {"name": name}})
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}
        self.token = self.server.call("POST", f"{core}/serviceaccounts/uniflake/token", {"spec": spec})["status"][
            "token"
        ]
        (self.account / "token.new").write_text(self.token)
        (self.account / "token.new").replace(self.account / "token")
        return f"{core}/secrets/{name}"

    def pod(self, group, kind, name):
        """The container of a Deployment, and the variables that it would run with."""
        spec = self.server.call("GET", f"/apis/{group}/v1/namespaces/{self.name}/{kind}/{name}")["spec"]["template"][
            "spec"
        ]
        assert spec["serviceAccountName"] == "uniflake"
        [container] = spec["containers"]
        env = {variable["name"]: variable["value"] for variable in container["env"]}
        env["UNIFLAKE_STORE"] += "?" + urlencode({"account_dir": self.account})
        return container, env | {
            "KUBERNETES_SERVICE_HOST": "localhost",
            "KUBERNETES_SERVICE_PORT": str(self.server.port),
        }

    def annotate(self, name, key, value):
        self.server.call("PATCH", f"{self.leases}/{name}", {"metadata": {"annotations": {key: value}}})
