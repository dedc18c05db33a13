import json
import re

import pytest

from rig import media
from rig.cluster import CHART, EXAMPLES, Cluster, rendered, template, tool
from rig.servers import REPOSITORY, skip_if_missing
from stenopool.settings import Settings

AUTO, CPU, SPOT, TWO = EXAMPLES
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}


def any_shape(kind, plural):
    """The Prometheus Operator's own schemas are not at hand, so these two kinds are only stored."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.monitoring.coreos.com"},
        "spec": spec | {"versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]},
    }


def quietly(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def cluster():
    if not (media.SHARED / "k8s").is_dir():
        pytest.skip("../shared/k8s, with KEDA's schemas, is absent")
    with skip_if_missing(), Cluster() as cluster:
        cluster.run("kubectl", "create", "-f", media.SHARED / "k8s").check_returncode()
        for kind in ("PodMonitor", "PrometheusRule"):
            quietly(cluster.create(any_shape(kind, f"{kind.lower()}s")))
        quietly(cluster.run("kubectl", "wait", "--for=condition=Established", "crd", "--all"))
        yield cluster


def namespace(cluster, name):
    quietly(
        cluster.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": RESTRICTED}}
        )
    )
    quietly(cluster.run("kubectl", "create", "serviceaccount", "default", "-n", name))
    return ["--namespace", name]


def admitted(cluster, workload, *where):
    """Enforcement sees only pods, and no controller runs here to make one."""
    spec = workload["spec"]["template"]["spec"]
    return cluster.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec},
        "--dry-run=server",
        *where,
    )


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda file: file.stem)
def test_an_example_installs_and_upgrades_in_a_restricted_namespace_with_no_warning(cluster, example):
    where = namespace(cluster, example.stem)
    for action in ("install", "upgrade"):
        notes = quietly(cluster.run("helm", action, "stenopool", CHART, "-f", example, "--no-hooks", *where))
    assert "stenopool doctor" in notes
    resources = rendered(example)
    quietly(cluster.create(resources["Job", "stenopool-migrate"], "--validate=strict", *where))
    workloads = json.loads(quietly(cluster.run("kubectl", "get", "deployments,jobs", "-o", "json", *where)))[
        "items"
    ]
    assert len(workloads) == 4 + (example in (AUTO, TWO))
    for workload in workloads:
        quietly(admitted(cluster, workload, *where))
        assert workload["spec"]["template"]["spec"]["containers"][0]["securityContext"][
            "readOnlyRootFilesystem"
        ]
    scalers = json.loads(quietly(cluster.run("kubectl", "get", "scaledobjects", "-o", "json", *where)))[
        "items"
    ]
    targets = [resources["Deployment", scaler["spec"]["scaleTargetRef"]["name"]] for scaler in scalers]
    assert ["replicas" in target["spec"] for target in targets] == [False] * {AUTO: 2, CPU: 0}.get(example, 1)


def test_the_cluster_does_refuse_what_is_wrong(cluster):
    where, resources = namespace(cluster, "wrong"), rendered(SPOT)
    scaler, job = resources["ScaledObject", "stenopool-spot"], resources["Job", "stenopool-migrate"]
    scaler["spec"]["maxReplicas"] = 3
    job["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"] = False
    assert "maxReplicas" in cluster.create(scaler, *where).stderr
    assert "violates PodSecurity" in admitted(cluster, job, *where).stderr
    assert "Warning" in cluster.create(job, *where).stderr


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"sourceBucket": ["a"]}, "sourceBucket"),
        ({"api": {"ingress": {"hots": "a"}}}, "hots"),
        ({"settings": {"RETENTION": 3}}, "RETENTION"),
        (
            {
                "pools": [
                    {"name": "a", "model": "base", "autoscaling": {"speed": 1, "maxReplicas": 1, "min": 0}}
                ]
            },
            "min",
        ),
        ({"pools": [{"name": "a", "model": "base"}] * 2}, "Two pools are named a"),
        ({"storage": {"url": ""}}, "Set storage.url"),
        ({"api": {"ingress": {"enabled": True}}}, "Set api.ingress.host"),
    ],
)
def test_a_wrong_value_fails_with_its_name(values, complaint):
    done = template(CPU, **values)
    assert done.returncode == 1 and complaint in done.stderr


def test_every_setting_can_be_given_and_only_the_api_gets_the_key():
    free = json.loads((CHART / "values.schema.json").read_text())["properties"]["settings"]["properties"]
    resources = rendered(
        SPOT,
        pools=[{"name": "a", "model": "base", "gpu": True, "batchSize": 8, "runtimeClassName": "nvidia"}],
        auto={"modelByLanguage": {"ja": "base"}},
        secrets={"redisCa": "authority"},
        llm={"url": "http://llm/v1", "model": "m", "apiKey": {"name": "s", "key": "llm"}},
        oidc={
            "issuer": "https://id",
            "clientId": "c",
            "clientSecret": {"name": "s", "key": "id"},
            "grants": ["it=admin"],
        },
        trustedProxies=["10.0.0.0/8"],
    )
    api, workers, pool = (
        resources["Deployment", f"stenopool-{name}"]["spec"]["template"]["spec"]["containers"][0]
        for name in ("api", "workers", "pool-a")
    )
    given = {
        v["name"].removeprefix("STENOPOOL_"): v.get("value") for v in pool["env"] if "STENOPOOL" in v["name"]
    }
    others = {variable["name"].removeprefix("STENOPOOL_") for variable in api["env"] + workers["env"]}
    assert set(map(str.upper, Settings.model_fields)) - {*given, *free, *others} == {"SERVER"}
    assert {*given, *free} <= set(map(str.upper, Settings.model_fields)) - {"API_KEY", "OIDC_CLIENT_SECRET"}
    assert given["REDIS_CA_FILE"] in [f"{mount['mountPath']}/ca.crt" for mount in pool["volumeMounts"]]
    assert (
        resources["Deployment", "stenopool-pool-a"]["spec"]["template"]["spec"]["runtimeClassName"]
        == "nvidia"
    )
    assert "STENOPOOL_API_KEY" in str(api["env"]) and given["MAX_SOURCE_BYTES"] == "20000000000"
    assert (pool["image"][-5:], pool["resources"], api["image"][-4:]) == (
        "-cuda",
        {"limits": {"nvidia.com/gpu": 1}},
        "-cpu",
    )


def test_each_alert_has_a_runbook_and_prometheus_reads_every_query(tmp_path):
    (group,) = rendered(SPOT)["PrometheusRule", "stenopool"]["spec"]["groups"]
    sections = re.findall(
        "^## (.*)", (REPOSITORY / "docs/how-to/runbooks.md").read_text("utf-8"), re.MULTILINE
    )
    assert [rule["annotations"]["runbook_url"] for rule in group["rules"]] == [
        f"docs/how-to/runbooks.md#{name.lower()}" for name in sections
    ]
    panels = json.loads((CHART / "files/grafana.json").read_text())["panels"]
    queries = [t["expr"].replace("$__rate_interval", "5m") for panel in panels for t in panel["targets"]]
    drawn = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [group, {"name": "panels", "rules": drawn}]}))
    assert f"{len(sections) + len(queries)} rules found" in quietly(
        tool("promtool", "check", "rules", tmp_path / "rules.json")
    )


def test_a_stalled_backlog_alerts_and_one_that_moves_does_not(tmp_path):
    def series(name, model, values):
        return {"series": f'stenopool_{name}{{job="speech/stenopool", model="{model}"}}', "values": values}

    (tmp_path / "rules.json").write_text(json.dumps(rendered(SPOT)["PrometheusRule", "stenopool"]["spec"]))
    inputs = [series("backlog_audio_seconds", model, "900+0x40") for model in ("unserved", "moving")]
    inputs += [
        series("audio_seconds_total", "moving", "0+60x40"),
        series("backlog_audio_seconds", "idle", "0+0x40"),
    ]
    firing = 'count by (model) (ALERTS{alertname="StenopoolBacklogStalled", alertstate="firing"})'
    check = {
        "expr": firing,
        "eval_time": "35m",
        "exp_samples": [{"labels": '{model="unserved"}', "value": 1}],
    }
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    assert "SUCCESS" in quietly(tool("promtool", "test", "rules", tmp_path / "test.json"))


def test_compose_and_the_workflow_are_valid():
    for flags, with_gpu in [([], False), (["--profile", "gpu"], True)]:
        config = tool(
            "docker-compose", "-f", REPOSITORY / "deploy/compose.yaml", *flags, "config", "--format", "json"
        )
        services = json.loads(quietly(config))["services"]
        assert ("transcribe-gpu" in services) == with_gpu
        assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
            "127.0.0.1"
        }
    assert quietly(tool("actionlint", *REPOSITORY.glob(".github/workflows/*.yml"))) == ""


def test_auto_is_the_default_and_each_pool_scales_on_its_own_model():
    resources = rendered(AUTO)
    (api,) = resources["Deployment", "stenopool-api"]["spec"]["template"]["spec"]["containers"]
    given = {entry["name"].removeprefix("STENOPOOL_").lower(): entry.get("value") for entry in api["env"]}
    settings = Settings(models=given["models"], model_by_language=given["model_by_language"])
    assert (settings.models[0], settings.model_by_language) == ("auto", {"en": "large-v3-turbo"})
    scalers = [resource["spec"] for (kind, _), resource in resources.items() if kind == "ScaledObject"]
    assert [
        spec["triggers"][0]["metadata"]["url"].partition("=")[2] for spec in scalers
    ] == settings.offered_models


def test_the_default_values_have_a_pool_for_each_model_that_auto_chooses(tmp_path):
    (least := tmp_path / "values.yaml").write_text("{image: {repository: a}, storage: {url: 's3://a/b'}}")
    pods = [
        resource["spec"]["template"]["spec"]["containers"][0]
        for (kind, _), resource in rendered(least).items()
        if kind == "Deployment"
    ]
    offers = {entry["value"] for pod in pods for entry in pod["env"] if entry["name"] == "STENOPOOL_MODELS"}
    assert offers == {"auto,large-v3-turbo,parakeet"}
    assert {pod["args"][-1] for pod in pods if "--model" in pod["args"]} == {"large-v3-turbo", "parakeet"}


@pytest.mark.parametrize(
    ("mode", "volume"), [("ReadWriteMany", "persistentVolumeClaim"), ("ReadWriteOnce", "emptyDir")]
)
def test_the_workers_keep_the_models_for_speakers_and_scale_on_their_backlog(mode, volume):
    scaling = {"speed": 50, "maxReplicas": 4, "minReplicas": 0}
    resources = rendered(CPU, workers={"autoscaling": scaling}, modelCache={"accessMode": mode})
    pod = resources["Deployment", "stenopool-workers"]["spec"]["template"]["spec"]
    assert {"name": "STENOPOOL_MODEL_CACHE", "value": "/models"} in pod["containers"][0]["env"]
    assert pod["volumes"][1].keys() == {"name", volume}
    scaler = resources["ScaledObject", "stenopool-workers"]["spec"]
    trigger = scaler["triggers"][0]["metadata"]
    assert (scaler["scaleTargetRef"]["name"], scaler["minReplicaCount"]) == ("stenopool-workers", 1)
    assert (trigger["valueLocation"], trigger["targetValue"]) == ("diarize_seconds", "90000")
