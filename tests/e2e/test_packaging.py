"""What is shipped: the chart, the workflows, the package and the image."""

import re

import pytest
import yaml

from tests.e2e import kube
from tests.support import ROOT

EVERYTHING = (
    "image.repository=mirror.example/startgate,imagePullSecrets[0].name=pull,priorityClassName=high,"
    "tolerations[0].operator=Exists,networkPolicy.enabled=true,metrics.serviceMonitor.enabled=true,"
    "metrics.serviceMonitor.labels.release=prom,metrics.prometheusRule.enabled=true,certificates.mode=cert-manager,"
    f"podLabels.team=ml,webhook.namespacesOptIn=true,image.digest=sha256:{'a' * 64}"
)


def render(values, **options):
    return kube.run("helm", "template", "startgate", kube.CHART, "-n", kube.SYSTEM, "--set", values, **options)


def test_install_yaml_is_the_charts():
    assert kube.run(ROOT / "deploy/render").stdout == (ROOT / "deploy/install.yaml").read_text(), "run make manifest"


def test_the_chart_renders_the_same_with_no_key_and_one_registry():
    text = render(EVERYTHING).stdout
    assert text == render(EVERYTHING).stdout
    assert not re.search("kind: Secret|caBundle:|BEGIN", text)
    assert set(re.findall(r'image(?:: "|=)([^"]+)', text)) == {f"mirror.example/startgate@sha256:{'a' * 64}"}
    objects = {each["kind"]: each for each in yaml.safe_load_all(text) if each}
    assert objects["ServiceMonitor"]["metadata"]["labels"]["release"] == "prom"
    assert len(objects["PrometheusRule"]["spec"]["groups"][0]["rules"]) == 4
    assert objects["Deployment"]["spec"]["template"]["spec"]["priorityClassName"] == "high"
    assert "ClusterRole" not in objects
    kube.run("helm", "lint", "--strict", kube.CHART, "--set", EVERYTHING)


def test_the_cert_manager_manifests_are_the_charts():
    rendered = yaml.safe_load_all(render("certificates.mode=cert-manager").stdout)
    expected = [each["spec"] for each in rendered if each and each["apiVersion"] == "cert-manager.io/v1"]
    shipped = [each["spec"] for each in yaml.safe_load_all((ROOT / "certs/cert-manager.yaml").read_text())]
    assert sorted(map(str, shipped)) == sorted(map(str, expected))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("replica=3", "replica"),
        ("config.timout=5m", "timout"),
        ("hostNetwork=true", "the kubelet holds port 10250"),
        ("certificates.mode=secret", "certificates.mode=secret needs"),
    ],
)
def test_a_mistake_in_the_values_fails_the_install(values, message):
    assert message in render(values, check=False).stderr


def test_the_alert_rules():
    assert "SUCCESS" in kube.run("promtool", "test", "rules", ROOT / "tests/e2e/alerts.yaml").stdout


def test_the_workflows():
    assert kube.run("actionlint", *ROOT.glob(".github/workflows/*.yaml")).stdout == ""


def test_the_image_has_bytecode_and_no_build_tools_or_sources(namespace):
    script = """
        id -u; command -v pip pip3 gcc; ls -d /source /wheels 2>/dev/null
        python -c 'import os, webhook.cli; print(os.path.exists(webhook.cli.__cached__))'
    """
    kube.create(namespace, kube.master("look", script, image=kube.STARTGATE))
    kube.await_end(namespace, "look")
    assert kube.logs(namespace, "look").split() == ["65532", "True"]
