"""This module runs a rendered pod's command as a local process, on a loopback address of its own."""

import os
import random
import sys
import tempfile
from pathlib import Path

import httpx

from rig.processes import Process
from stenopool.settings import Settings


class Pod(Process):
    def __init__(self, workload, secrets, folder):
        (self.container,) = workload["spec"]["template"]["spec"]["containers"]
        self.host = "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in range(3))
        self.scratch = Path(tempfile.mkdtemp(dir=folder))
        volumes = {"scratch": self.scratch, "models": Settings().model_cache}
        self._local = {
            mount["mountPath"]: str(volumes[mount["name"]]) for mount in self.container["volumeMounts"]
        }
        self._local["0.0.0.0"] = self.host
        env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        for source in self.container.get("envFrom", []):
            env |= secrets[source["secretRef"]["name"]]
        for variable in self.container["env"]:
            secret = variable.get("valueFrom", {}).get("secretKeyRef")
            value = secrets[secret["name"]][secret["key"]] if secret else variable["value"]
            env[variable["name"]] = self._local.get(value, value)
        words = self.container["command"] + self.container["args"]
        super().__init__([self._local.get(word, word) for word in words], env, folder, self.scratch)

    def url(self, port_name):
        (port,) = (port["containerPort"] for port in self.container["ports"] if port["name"] == port_name)
        return f"http://{self.host}:{port}"

    def probe(self, kind):
        """Return the status that a kubelet would get, or None."""
        request = self.container[f"{kind}Probe"]["httpGet"]
        try:
            return httpx.get(self.url(request["port"]) + request["path"], timeout=30).status_code
        except httpx.TransportError:
            return None
