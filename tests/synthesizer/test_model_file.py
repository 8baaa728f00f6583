import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, Synthesizer, simulate_transactions
from duosynth.core.archive import read_archive, write_archive

SEED = 987_654_321_012


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.duosynth"
    real = simulate_transactions(600, fraud_rate=0.2, seed=0)
    Synthesizer(target="is_fraud", seed=SEED, settings={"rounds": 2}).fit(real).save(path)
    return path


@pytest.fixture(scope="module")
def copy(saved):
    return saved.with_name("copy.duosynth")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_file_is_versioned_and_does_not_hold_the_seed(saved):
    index = members(saved)["model.json"]
    assert json.loads(index)["data"]["format_version"] == 20
    assert str(SEED).encode() not in index


def test_only_a_loaded_model_is_told_on_fitting_that_it_has_no_recipe(saved, recwarn):
    real = simulate_transactions(300, fraud_rate=0.2, seed=1)[["amount", "is_fraud"]]
    Synthesizer(target="is_fraud").fit(real).fit(real)
    loaded = Synthesizer.load(saved)
    loaded.sample(5)
    assert not any("its recipe" in str(each.message) for each in recwarn)
    with pytest.warns(DuosynthWarning, match="does not hold its recipe"):
        assert list(loaded.fit(real).sample(5)) == list(real)
    with pytest.warns(DuosynthWarning, match="does not hold its recipe"):
        loaded.fit_resample(real[["amount"]], real["is_fraud"])


@given(kept=st.floats(0, 0.999))
def test_a_cut_file_is_refused(saved, copy, kept):
    whole = saved.read_bytes()
    copy.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(DuosynthError, match="cut short"):
        Synthesizer.load(copy)


@given(place=st.floats(0, 0.9999), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_changes_nothing(saved, copy, place, bit):
    content = bytearray(saved.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    copy.write_bytes(content)
    try:
        Synthesizer.load(copy).save(copy)
    except DuosynthError:
        return
    assert members(copy) == members(saved)


def test_an_edited_member_is_refused(saved, copy):
    with zipfile.ZipFile(copy, "w") as archive:
        for name, body in members(saved).items():
            archive.writestr(name, body.replace(b"grocery", b"grocers"))
    with pytest.raises(DuosynthError, match="checksums"):
        Synthesizer.load(copy)


def test_a_file_that_unpacks_to_too_much_is_refused_unread(copy):
    with zipfile.ZipFile(copy, "w") as archive:
        archive.writestr("engine/huge.bin", b"")
        archive.getinfo("engine/huge.bin").file_size = 2**31 + 1
    with pytest.raises(DuosynthError, match="2 GiB"):
        Synthesizer.load(copy)


def test_a_later_format_asks_for_an_upgrade(saved, copy):
    state = read_archive(saved)
    state.data["format_version"] += 1
    write_archive(state, copy)
    with pytest.raises(DuosynthError, match="Upgrade"):
        Synthesizer.load(copy)


def slots(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from slots(value)


def json_slots(state):
    yield from slots(state.data)
    for part in state.parts.values():
        yield from json_slots(part)


@settings(max_examples=40)
@given(
    choice=st.randoms(use_true_random=False),
    value=st.sampled_from([None, -1, 0, 10**12, 1e308, "", "x", [], {}, [[]], True]),
)
def test_an_altered_description_with_valid_checksums_is_refused_or_harmless(
    saved, copy, choice, value
):
    state = read_archive(saved)
    node, key = choice.choice(list(json_slots(state)))
    node[key] = value
    write_archive(state, copy)
    try:
        rows = Synthesizer.load(copy).sample(20)
    except DuosynthError:
        return
    assert len(rows) == 20
