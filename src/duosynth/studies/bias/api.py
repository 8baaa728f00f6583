"""`bias-variants`: a base table, five tables with a known bias each, and their report."""

from pathlib import Path

from duosynth.core.cluster import on_cluster
from duosynth.core.files import check_new_folder, new_folder, spare_inputs
from duosynth.core.seeds import derive, or_fresh
from duosynth.recipe.bias import BiasOptions
from duosynth.recipe.model import Recipe
from duosynth.report.page import REPORT_FILES, render, write_pages
from duosynth.studies.bias.design import variants
from duosynth.studies.bias.scoring import VariantReport, Witness
from duosynth.studies.bias.tables import Source
from duosynth.synthesizer.storage import load_model
from duosynth.tables.io.api import write_batches

FORMAT_VERSION = 1


def write_variants(
    model_file: Path, recipe: Recipe, out: Path, *, force: bool = False
) -> list[VariantReport]:
    owned = [*(f"{v.name}.csv" for v in variants(BiasOptions())), *REPORT_FILES]
    spare_inputs((out / name for name in owned), model_file, what="model")
    check_new_folder(out, owned, force=force)
    model = load_model(model_file)
    seed = or_fresh(recipe.seed)
    chosen, reports = variants(recipe.bias), []
    with on_cluster(recipe.cluster), new_folder(out, owned, force=force) as folder:
        source = Source.of(model, recipe, seed)
        for variant in chosen:
            source.quotas(variant)  # refuses an impossible variant before any is written
        for variant in chosen:
            witness = Witness(source)
            batches = witness.watch(source.batches(variant, derive(seed, variant.name)))
            path = folder / f"{variant.name}.csv"
            write_batches(batches, path, model.description.layout, force=True)
            reports.append(witness.report(variant, derive(seed, "score")))
        found = {
            "format_version": FORMAT_VERSION,
            "time": source.periods.column,
            "options": recipe.bias.model_dump(mode="json"),
            "variants": [report.model_dump(mode="json") for report in reports],
        }
        write_pages(folder, render(__package__, "bias.html", **found), found)
    return reports
