import hashlib
import json
import os
import shutil

import pytest


@pytest.fixture
def bundle(released, tmp_path):
    return shutil.copytree(released.private.parent, tmp_path / "out")


def edit_manifest(bundle, change):
    path = bundle / "private/manifest.json"
    manifest = json.loads(path.read_text(encoding="utf-8"))
    change(manifest)
    path.write_text(json.dumps(manifest))


def refusal(cli, bundle):
    result = cli("verify", bundle)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def test_a_moved_bundle_verifies(cli, bundle, released):
    result = cli("verify", bundle)
    assert result.returncode == 0
    assert "All 6 files" in result.stdout
    assert f"Privacy verdict: {released.verdict}" in result.stdout


def test_changed_missing_and_added_files_are_all_named(cli, bundle):
    with (bundle / "share/synthetic.csv").open("a") as file:
        file.write("\n")
    (bundle / "private/model.duosynth").unlink()
    (bundle / "share/.real.csv").write_text("x")
    (bundle / "share/more").mkdir()
    message = refusal(cli, bundle)
    assert "'share/synthetic.csv' has changed" in message
    assert "'private/model.duosynth' is missing" in message
    assert "'share/.real.csv' was added" in message
    assert "'share/more' was added" in message


@pytest.mark.parametrize("name", ["../beside.txt", "share/../../beside.txt", "share\\..", "{}"])
def test_a_manifest_may_not_name_a_file_outside_the_bundle(cli, bundle, name):
    outside = bundle.parent / "beside.txt"
    outside.write_text("x")
    listed = {name.format(outside): hashlib.sha256(b"x").hexdigest()}
    edit_manifest(bundle, lambda manifest: manifest["files"].update(listed))
    assert "outside share/ and private/" in refusal(cli, bundle)


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_and_pipes_are_never_opened(cli, bundle):
    moved = (bundle / "share/synthetic.csv").rename(bundle.parent / "moved.csv")
    (bundle / "share/synthetic.csv").symlink_to(moved)
    (bundle / "share/datasheet.md").unlink()
    os.mkfifo(bundle / "share/datasheet.md")
    assert refusal(cli, bundle).count("has changed") == 2


def test_a_manifest_edited_to_match_must_still_agree_with_the_report(cli, bundle):
    (bundle / "share/synthetic.csv").write_bytes(b"x")
    swapped = {"share/synthetic.csv": hashlib.sha256(b"x").hexdigest()}
    edit_manifest(bundle, lambda manifest: manifest["files"].update(swapped))
    assert "not hold the table that the report passed" in refusal(cli, bundle)
    edit_manifest(bundle, lambda manifest: manifest.update(verdict="fail"))
    assert "another verdict" in refusal(cli, bundle)


def test_a_manifest_that_lists_nothing_verifies_nothing(cli, bundle):
    for path in bundle.glob("*/*"):
        if path.name != "manifest.json":
            path.unlink()
    edit_manifest(bundle, lambda manifest: manifest["files"].clear())
    assert "'private/report.json' is missing" in refusal(cli, bundle)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (b"", "damaged"),
        (b"[]", "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b'{"format_version": 1}', "damaged"),
        (b'{"format_version": 2}', "Upgrade"),
    ],
    ids=range(6),
)
def test_a_broken_manifest_gets_a_message(cli, bundle, text, advice):
    (bundle / "private/manifest.json").write_bytes(text)
    assert advice in refusal(cli, bundle)


def test_a_folder_that_is_no_bundle_gets_a_message(cli, bundle):
    for folder in (bundle / "share", bundle / "absent", bundle / "share/datasheet.md"):
        assert "no private/manifest.json" in refusal(cli, folder)
