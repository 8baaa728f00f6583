"""People with so many rows that their details would stand out as a cluster in any sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from duosynth.core.errors import listed, notify
from duosynth.tables.kinds.ranking import Person, is_somebody
from duosynth.tables.kinds.traits import codes_of, fixed_by, is_detail, own_details
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD, FREQUENT

_OVER_PEERS = 2  # times the rows of the last of the FREQUENT busiest people
_UNSEEN_SHARE = 0.001  # of a class
_CLEARLY = 1.5  # times the limit, so that the busiest of ordinary people keep their rows
_SHARED_ACCOUNT = 0.2  # of the training rows
_USUALLY_FILLED = 0.25  # of the rows


class Busyness(NamedTuple):
    """The first two are as in a `Matrix`."""

    personal: bool
    shared: Mask | None
    surplus: Mask
    """The rows to leave out, so that nobody with details of their own looms over a class."""


def judge_busyness(
    features: pd.DataFrame, labels: Codes, person: Person, owners: Codes, rng: np.random.Generator
) -> Busyness:
    telling = codes_of(features[list(filter(is_detail, features))])
    personal = is_somebody(person[0], fixed_by(owners, telling))
    looming, busiest = _beyond_peers(labels, owners, rng)
    surplus = guests = np.zeros(len(labels), bool)
    if personal and (looming | busiest).any():
        details = own_details(owners, codes_of(features.drop(columns=person[0])))
        if details:
            bare = _have_no_details(features[list(details)], owners)
            surplus, guests = _of_people(looming & ~bare, details, person, owners), busiest & bare
    spared = owners[looming & ~surplus | guests]
    return Busyness(personal, np.isin(owners, spared) if len(spared) else None, surplus)


def _of_people(surplus: Mask, details: tuple[str, ...], person: Person, owners: Codes) -> Mask:
    """Those of the rows whose owner is not too busy to be one person."""
    vast = surplus & (np.bincount(owners) > _SHARED_ACCOUNT * len(owners))[owners]
    surplus = surplus & ~vast
    if vast.any():
        notify(
            f"One value of {person[0]!r} has over {_SHARED_ACCOUNT:.0%} of the rows, and is taken "
            f"for an account that many share. Its {listed(details)} can be estimated from a "
            "sample: if it is one person, remove most of their rows."
        )
    if surplus.any():
        notify(
            f"Left {surplus.sum():,} rows of the busiest values of {person[0]!r} out of training, "
            f"since their {listed(details)} could be estimated from a sample. If many people "
            "share such a value, as guests do, make it blank."
        )
    return surplus


def _beyond_peers(labels: Codes, owners: Codes, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """The rows over a class's limit, and all rows of its few busiest owners."""
    looming, busiest = np.zeros((2, len(labels)), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        counts = np.bincount(owners[rows])
        peers, theirs = np.sort(counts[counts > 0])[-FREQUENT:].min(), counts[owners[rows]]
        busiest[rows] = theirs >= max(CROWD, peers + 1)
        most = max(FREQUENT, _OVER_PEERS * peers, _UNSEEN_SHARE * len(rows))
        rows = rng.permutation(rows[theirs > _CLEARLY * most])
        looming[rows] = pd.Series(rows).groupby(owners[rows]).cumcount() >= most
    return looming, busiest


def _have_no_details(details: pd.DataFrame, owners: Codes) -> Mask:
    """The rows of a key with no detail that could single a person out, as that of guests has."""
    filled = details.notna()
    numbers = details.select_dtypes(["number", "bool"], exclude="timedelta")
    filled[numbers.columns] &= numbers.astype(float).ne(0)
    # Guests have flags and a region too, and few people have a capital gain.
    telling = (details.nunique() > FREQUENT) & (filled.mean() >= _USUALLY_FILLED)
    told = filled.loc[:, telling if telling.any() else slice(None)].any(axis=1).to_numpy(float)
    return (np.bincount(owners, told) < np.bincount(owners) / 2)[owners]
