"""From an older format of the model file to today's, on the manifest and the named arrays alone."""

from typing import Any, TypeAlias

import numpy as np

from iconet.fitting._copula_migration import migrate_copula
from iconet.fitting._factor_migration import migrate_factor_model

Arrays: TypeAlias = dict[str, np.ndarray]
Manifest: TypeAlias = dict[str, Any]

# Each name of format 2, and then that of format 1.
_PAPER = {
    "input_causes": "evidence.bases.inputs.cause",
    "input_levels": "evidence.bases.inputs.level",
    "input_means": "evidence.bases.inputs.centre",
    "input_sds": "evidence.bases.inputs.spread",
    "base_inputs": "evidence.bases.sees",
    "base_is_sigmoid": "evidence.bases.bounded",
    "base_target_zeros": "evidence.bases.targets.zero",
    "base_target_units": "evidence.bases.targets.unit",
    "base_widths": "evidence.bases.networks.widths",
    "base_parameters": "evidence.bases.networks.flat",
    "residual_sds": "evidence.residual_unit",
    "target_zeros": "evidence.targets.zero",
    "target_units": "evidence.targets.unit",
    "encoder_widths": "encoder.widths",
    "encoder_parameters": "encoder.flat",
    "decoder_widths": "decoder.widths",
    "decoder_parameters": "decoder.flat",
    "outcome_ends": "ends",
    "factor_quantiles": "quantiles",
    "factor_signs": "direction",
    "factual_errors": "factual_error",
}


def from_format_1(manifest: Manifest, arrays: Arrays) -> tuple[Manifest, Arrays]:
    """The same model in format 2. The arguments are left as they are."""
    old, is_paper = in_folders(arrays), manifest["method"] == "paper"
    copula = old.pop("causes")
    imputation, support = migrate_copula(copula["values"], copula["cuts"], copula["precision"], copula["far"])
    new = {"imputation": imputation, "support": support}
    new["ties"] = _no_ties(len(manifest["study"]["causes"])) if is_paper else _ties(old["method"])
    for folder, own in old.items():
        prefix, is_edge = "" if folder == "method" else f"{folder}/", folder.startswith("edges/")
        if is_edge:
            new[folder] = {"position": own.pop("position"), "parents": own.pop("parents")}
        if is_paper and not is_edge:
            new[f"{prefix}estimator"] = _paper_estimator(own, manifest["recipe"])
        else:
            mechanism = {name: array for name, array in own.items() if not name.startswith("remainder.")}
            new[f"{prefix}estimator"] = migrate_factor_model(mechanism)
    named = {f"{folder}/{name}": array for folder, own in new.items() for name, array in own.items()}
    return manifest | {"version": 2, "arrays": {name: array.shape for name, array in named.items()}}, named


def in_folders(arrays: Arrays) -> dict[str, Arrays]:
    """Arrays named `folder/name`, by folder and then by name."""
    folders: dict[str, Arrays] = {}
    for path, array in arrays.items():
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, {})[name] = array
    return folders


def _paper_estimator(old: Arrays, recipe: dict[str, Any]) -> Arrays:
    epochs = np.array([recipe["base_epochs"], recipe["epochs"]], int)
    return {name: old[was] for name, was in _PAPER.items()} | {"epochs": epochs}


def _ties(old: Arrays) -> Arrays:
    return {"term_causes": old["remainder.hats.line_cause"], "precision": old["remainder.precision"]}


def _no_ties(causes: int) -> Arrays:
    """Format 1 kept none for the paper's method, which has no use for them."""
    return {"term_causes": np.arange(causes), "precision": np.zeros((causes, causes))}
