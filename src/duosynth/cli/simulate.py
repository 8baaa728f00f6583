from pathlib import Path
from typing import Annotated

from typer import Option

from duosynth.cli.options import Force
from duosynth.core.files import user_path


def command(
    out: Annotated[
        Path, Option(metavar="FILE", parser=user_path, help="Its extension picks the format.")
    ],
    rows: Annotated[int, Option(metavar="N", help="Transactions to make.")] = 30_000,
    rate: Annotated[float, Option(metavar="R", help="The share of frauds.")] = 0.05,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Makes it repeatable.")] = None,
    force: Force = False,
) -> None:
    """Write a made-up table of card transactions to try duosynth on."""
    from duosynth.tables.io.api import check_destination, write_table
    from duosynth.tables.simulate import simulate_transactions

    check_destination(out, force=force, rows=rows)
    write_table(simulate_transactions(rows, fraud_rate=rate, seed=seed), out, force=force)
    print(f"Wrote {rows:,} simulated transactions to {out}. The target is is_fraud.")
