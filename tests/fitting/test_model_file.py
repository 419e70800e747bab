import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import iconet

PAPER = """input_causes input_levels input_means input_sds base_inputs base_is_sigmoid base_target_zeros
base_target_units base_widths base_parameters residual_sds target_zeros target_units encoder_widths encoder_parameters
decoder_widths decoder_parameters outcome_ends epochs factor_quantiles factor_signs factual_errors"""
ARRAYS = {
    "imputation": "bin_values bin_shares nominal precision intercepts index_slopes terms term_coefficients",
    "support": "bin_values bin_shares nominal precision distance_limit",
    "ties": "term_causes precision",
    "estimator": """acts_on form index_scale least_spread factor.nodes factor.direction factor.loadings
        basis.location basis.scale basis.line_causes basis.indicator_causes basis.indicator_levels basis.power_causes
        basis.ramp_causes basis.ramp_knots basis.ramp_is_smooth basis.margins basis.products
        ordinal.outcomes ordinal.knots ordinal.ramp_means ordinal.step ordinal.lowest ordinal.highest
        continuous.outcomes continuous.logged continuous.location continuous.scale
        estimate.linear estimate.directions estimate.index estimate.hidden estimate.shape_0 estimate.shape_1
        draws.linear draws.directions draws.index draws.hidden draws.shape_0 draws.shape_1""",
}


@pytest.fixture(scope="module")
def saved(default_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.iconet"
    default_model.save(path)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, content):
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in content.items():
            archive.writestr(name, member)
    return path


def test_the_file_is_one_manifest_and_named_arrays(saved):
    content = members(saved)
    manifest = json.loads(content.pop("manifest.json"))
    assert (manifest["format"], manifest["version"], manifest["seed"]) == ("iconet-model", 2, 0)
    assert {"iconet", "jax"} <= set(manifest["versions"])
    assert set(content) == {f"{folder}/{name}.npy" for folder, names in ARRAYS.items() for name in names.split()}


def test_the_papers_method_keeps_its_networks(paper_model):
    names = {name for name in paper_model.fitted.arrays if not name.startswith(("imputation/", "support/", "ties/"))}
    assert names == {f"estimator/{name}" for name in PAPER.split()}


@pytest.mark.parametrize("version", [1])
def test_a_file_of_each_format_opens_and_answers_as_it_did(root, version):
    """Each was made once by `iconet demo`. A later release must not need one remade."""
    folder = root / "tests" / "fitting" / f"format-{version}" / "demo"
    assert json.loads(members(folder / "model.iconet")["manifest.json"])["version"] == version
    expected = iconet.read(folder / "expected.csv").table
    answers = iconet.load(folder / "model.iconet").what_if(folder / "people.csv", set={"poor_sleep": "Never"})
    assert answers["counterfactual"].to_numpy() == pytest.approx(expected["counterfactual"].to_numpy(), abs=0.05)


def test_it_holds_no_ids_and_nothing_as_long_as_the_sample(saved, people):
    for name, member in members(saved).items():
        assert b'"1187"' not in member
        assert name == "manifest.json" or max(np.load(io.BytesIO(member)).shape, default=0) < len(people) / 4


@given(st.data())
def test_damage_anywhere_is_an_error_or_harmless(saved, default_model, tmp_path, choice):
    content = bytearray(saved.read_bytes())
    at = choice.draw(st.integers(0, len(content) - 1))
    content[at] ^= choice.draw(st.integers(1, 255))
    (tmp_path / "d.iconet").write_bytes(content[: at if choice.draw(st.booleans()) else None])
    try:
        arrays = iconet.load(tmp_path / "d.iconet").fitted.estimator.to_arrays()
    except iconet.InputError as error:
        assert "damaged" in str(error)  # noqa: PT017
    else:
        np.testing.assert_equal(arrays, default_model.fitted.estimator.to_arrays())


@pytest.mark.parametrize("content", [{}, {"manifest.json": "{}"}, {"manifest.json": '{"format": "x", "version": 9}'}])
def test_another_programs_zip_is_refused(tmp_path, content):
    with pytest.raises(iconet.InputError, match="not an iconet model"):
        iconet.load(zipped(tmp_path / "other.zip", content))


def test_pickles_are_never_opened(saved, tmp_path):
    (tmp_path / "p.iconet").write_bytes(pickle.dumps({}))
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    inside = zipped(tmp_path / "q.iconet", members(saved) | {"estimator/factor.direction.npy": pickled.getvalue()})
    for path in (tmp_path / "p.iconet", inside):
        with pytest.raises(iconet.InputError, match="not an iconet model"):
            iconet.load(path)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(iconet.InputError, match=r"newer iconet, in format version 3.*upgrade"):
        iconet.load(zipped(tmp_path / "m.iconet", {"manifest.json": '{"format": "iconet-model", "version": 3}'}))


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), iconet.InputError)]
)
def test_a_failed_save_leaves_the_earlier_file_whole(model, tmp_path, monkeypatch, fault, raised):
    def fail(*_, **__):
        raise fault

    (tmp_path / "m.iconet").write_text("earlier")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(raised):
        model.save(tmp_path / "m.iconet")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@given(st.data())
@settings(max_examples=150)
def test_a_manifest_that_was_edited_is_refused_or_still_a_model(saved, tmp_path, choice):
    content = members(saved)
    holder = manifest = json.loads(content["manifest.json"])
    while True:
        key = choice.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and choice.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = choice.draw(st.sampled_from([None, -1, 1e308, "x", [], {}]))
    if choice.draw(st.booleans()):
        del holder[key]
    try:
        model = iconet.load(zipped(tmp_path / "e.iconet", content | {"manifest.json": json.dumps(manifest)}))
    except iconet.InputError as error:
        assert "e.iconet" in str(error)  # noqa: PT017
    else:
        assert repr(model).startswith("A model of")


@pytest.mark.parametrize("fault", ["a weight that is no number", "a header that promises terabytes"])
def test_an_array_that_cannot_be_right_is_refused(saved, tmp_path, fault):
    content, array = members(saved), io.BytesIO()
    if fault.startswith("a weight"):
        np.save(array, np.load(io.BytesIO(content["estimator/estimate.linear.npy"])) * np.nan)
    else:
        np.lib.format.write_array_header_1_0(array, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with pytest.raises(iconet.InputError, match="damaged"):
        iconet.load(zipped(tmp_path / "e.iconet", content | {"estimator/estimate.linear.npy": array.getvalue()}))
