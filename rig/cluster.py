"""This module runs Helm, and a real Kubernetes API server on loopback. It has no nodes, so no pod runs."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from rig.servers import REPOSITORY, Server, eventually, free_port, program, skip_if_missing

CHART = REPOSITORY / "helm/stenopool"
EXAMPLES = sorted(CHART.glob("examples/*.yaml"))


def tool(name, *arguments, stdin=None, **variables):
    """Run a program, which is kept from reading the developer's own kubeconfig."""
    env = os.environ | {"KUBECONFIG": os.devnull} | variables
    with skip_if_missing():
        command = [program(name), *map(str, arguments)]
    return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=120)


def template(example, **values):
    flags = ["--namespace", "speech", "--kube-version", "1.34.0", "-f", example, "-f", "-"]
    return tool("helm", "template", "stenopool", CHART, *flags, stdin=json.dumps(values))


def rendered(example, **values):
    """Return the chart's resources by kind and name."""
    done = template(example, **values)
    assert done.returncode == 0, done.stderr
    return {(r["kind"], r["metadata"]["name"]): r for r in yaml.safe_load_all(done.stdout) if r}


class Cluster(ExitStack):
    def __enter__(self):
        for name in ("etcd", "kube-apiserver", "kubectl", "helm", "openssl"):
            program(name)
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="stenopool-cluster-")), free_port()
        self.callback(shutil.rmtree, self._folder)
        self._config = self._folder / "kubeconfig"
        store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._start("etcd", listen_client_urls=store, advertise_client_urls=store, listen_peer_urls=peers)
        self._start_api(store)
        eventually(lambda: self.run("kubectl", "get", "--raw", "/readyz").returncode == 0, 120)
        return self

    def run(self, name, *arguments, stdin=None):
        return tool(name, *arguments, stdin=stdin, KUBECONFIG=str(self._config), HOME=str(self._folder))

    def create(self, resource, *flags):
        return self.run("kubectl", "create", "-f", "-", *flags, stdin=json.dumps(resource))

    def _start(self, name, **flags):
        command = [program(name), *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())]
        server = Server()
        server.spawn(command, lambda: True, (), cwd=self._folder)
        self.callback(server.stop)

    def _start_api(self, store):
        key, tokens = self._folder / "accounts.key", self._folder / "tokens.csv"
        tool("openssl", "genrsa", "-out", key, 2048).check_returncode()
        tokens.write_text("sesame,tests,1,system:masters\n")
        server = {"server": f"https://127.0.0.1:{self._port}", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "own", "cluster": server}],
            "users": [{"name": "own", "user": {"token": "sesame"}}],
            "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
            "current-context": "own",
        }
        self._config.touch(0o600)
        self._config.write_text(json.dumps(config))
        self._start(
            "kube-apiserver",
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self._port,
            cert_dir=self._folder,
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/24",
            token_auth_file=tokens,
            service_account_issuer="tests",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        )
