"""The manual's TLS recipe, with a real scheduler and worker on loopback."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
from helpers import mixed_table

pytest.importorskip("distributed")

MANUAL = Path(__file__).parents[2] / "docs" / "cluster.md"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def machine(folder, trusted, issuer):
    """The environment of a machine that is set up as the manual says."""
    folder.mkdir()
    trusted.cert_pem.write_to_path(folder / "ca.pem")
    identity = issuer.issue_cert("127.0.0.1")
    identity.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    identity.private_key_pem.write_to_path(folder / "key.pem")
    recipe = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    (folder / "tls.yaml").write_text(recipe.replace("/etc/dask", folder.as_posix()))
    return os.environ | {"DASK_CONFIG": str(folder / "tls.yaml")}


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def address(authority, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    env, contact = machine(folder / "machine", authority, authority), folder / "scheduler.json"
    with ExitStack() as running:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
            process = running.enter_context(subprocess.Popen(command, env=env))
            running.callback(process.kill)
            return process

        scheduler = start("scheduler", "--protocol=tls", "--port=0", f"--scheduler-file={contact}")
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        found = json.loads(contact.read_text())["address"]
        start("worker", found, "--no-nanny", f"--local-directory={folder}")
        yield found


def fit(folder, env, *flags):
    mixed_table(300)[["amount", "is_fraud"]].to_csv(folder / "real.csv", index=False)
    job = ["fit", "real.csv", "--target=is_fraud", "--engine=kde-shift", "--seed=0", *flags]
    command = [sys.executable, "-m", "duosynth", *job]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


def test_a_fit_over_tls_gives_a_local_fits_bytes(address, authority, tmp_path):
    env = machine(tmp_path / "client", authority, authority)
    assert address.startswith("tls://")
    assert fit(tmp_path, env, "--out=remote", f"--cluster={address}").returncode == 0
    assert fit(tmp_path, env, "--out=local").returncode == 0
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


def assert_refused(run, folder):
    assert run.returncode == 2
    assert "TLS settings" in run.stderr
    assert "Traceback" not in run.stderr
    assert not (folder / "remote").exists()


def test_a_client_without_the_settings_is_told_of_them(address, tmp_path):
    assert_refused(fit(tmp_path, None, "--out=remote", f"--cluster={address}"), tmp_path)


@pytest.mark.parametrize("scheme", ["tcp", "tsl"])
def test_an_unencrypted_or_mistyped_address_is_refused(address, authority, tmp_path, scheme):
    env, wrong = machine(tmp_path / "client", authority, authority), scheme + address[3:]
    assert_refused(fit(tmp_path, env, "--out=remote", f"--cluster={wrong}"), tmp_path)


def test_a_client_certified_by_another_authority_is_refused(address, authority, tmp_path):
    env = machine(tmp_path / "client", authority, trustme.CA())
    assert_refused(fit(tmp_path, env, "--out=remote", f"--cluster={address}"), tmp_path)
