"""`iconet demo`: the whole path on a simulated study, where the truth is known."""

from pathlib import Path

from iconet._arguments import checked_seed
from iconet._atomic import make_folder, write_file
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import numbered


def demo(*, out: Path = Path("iconet-demo"), seed: int = 0, waves: bool = False) -> None:
    """Simulate a study, fit it, and compare two people's what-ifs with the truth.

    Parameters
    ----------
    out
        The folder for the data, the study and the model. If it holds anything, a numbered one is made beside it.
    seed
        Draws other people.
    waves
        Simulate a cohort with six waves, and test its what-ifs against what happened next.
    """
    if waves:
        _demo_waves(out, checked_seed(seed))
        return
    import polars as pl

    import iconet
    from iconet.presentation import show
    from iconet.simulate import DemoStudy

    study, folder = DemoStudy(checked_seed(seed)), _new_folder(out)
    data, spec, saved = folder / "survey.csv", folder / "study.toml", folder / "model.iconet"
    write_file(data, study.table.write_csv())
    write_file(spec, study.study_file)
    show(f"This study is simulated: {len(study.table):,} invented people, so that the true answers are known.", "")
    use_compile_cache()
    model = iconet.fit(data, spec, seed=seed)
    model.save(saved)

    answers = model.what_if(data, set={"poor_sleep": "Never"}).filter(outcome="phq9")
    answers = answers.with_columns(model.factor(data)["percentile"], truth=study.phq9_without_poor_sleep)
    pair = study.twins()
    same = ", ".join(f"{cause} {study.table[cause][pair[0]]}" for cause in study.causes)
    show(
        "",
        f"Two people gave the same answers: {same}.",
        "What would their PHQ-9 depression score have been, had they never slept poorly?",
        answers[pair].select(
            "id",
            pl.col("percentile").round().cast(int).alias("factor percentile"),
            "observed",
            "counterfactual",
            "change",
            pl.col("truth").cast(int).alias("true counterfactual"),
        ),
    )
    model.report(data, page := folder / "report.html")
    moved = answers.filter(study.table["poor_sleep"].is_in(["Rarely", "Sometimes", "Often", "Always"])).drop_nulls()
    true_change = (moved["truth"] - moved["observed"]).mean()
    show(
        f"Over the {len(moved):,} people who ever sleep poorly, the mean change is {moved['change'].mean():+.2f} "
        f"points. The true one is {true_change:+.2f}.",
        "",
        f"The data, the study and the model are in {folder}. Try:",
        f"  iconet whatif {saved} {data} --shift lonely=-1",
        f"  iconet population {saved} {data} --plot {folder / 'heatmap.png'}",
        f"  iconet serve {saved} {data}",
        "",
        f"The report is {page}. Open it in a browser.",
    )


def _demo_waves(out: Path, seed: int) -> None:
    import polars as pl

    import iconet
    from iconet.presentation import show
    from iconet.simulate import DemoWaves

    study, folder = DemoWaves(seed), _new_folder(out)
    data, spec, saved = folder / "survey.csv", folder / "study.toml", folder / "model.iconet"
    write_file(data, study.table.write_csv())
    write_file(spec, study.study_file)
    show("This cohort is simulated, so that the true answers are known. People prone to low mood also sleep worse.", "")
    use_compile_cache()
    model = iconet.fit(data, spec, seed=seed)
    model.save(saved)

    better, depression = {"poor_sleep": -1}, pl.col("outcome") == "depression"
    stated = model.what_if(data, shift=better).filter(depression)["change"].mean()
    ahead = model.forecast(data, shift=better).filter(depression, pl.col("change") < 0).head(3)
    tested = model.backtest(data).filter(depression).select("method", "slope", "skill", "covered")
    show(
        "",
        f"Had sleep been a step better, depression would have changed by {stated:+.2f} points on average. The true "
        f"change is {study.true_changes[:, 0].mean():+.2f}.",
        "Three people's next wave, if they sleep a step better:",
        ahead.drop("outcome", "note"),
        "Did stated changes come true in people who were not fitted? The slope should be 1, and skill above 0.",
        tested,
    )
    model.report(data, page := folder / "report.html")
    show(
        f"The data, the study and the model are in {folder}. Try:",
        f"  iconet forecast {saved} {data} --id P2 --set lonely=0",
        f'  iconet recourse {saved} {data} --goal "depression<10"',
        f"  iconet serve {saved} {data}",
        "",
        f"The report is {page}. Open it in a browser.",
    )


def _new_folder(wanted: Path) -> Path:
    """An earlier demo's files may have been edited, so they are left alone."""
    folder = next(path for path in numbered(wanted) if not path.exists() or (path.is_dir() and not any(path.iterdir())))
    make_folder(folder)
    return folder
