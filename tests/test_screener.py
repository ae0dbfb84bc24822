"""`Screener`: scikit-learn's conventions, labels and levels, and the judging of new rows."""

import os
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks import tables as t
from robsm import DataWarning, RobustScoreMatching, Screener
from robsm.cli import main

SEED = int(os.environ.get("FIRST_SEED", "0"))
pytestmark = pytest.mark.filterwarnings("ignore::robsm.DataWarning")


def draw(*changes, n=600, m=8, rho=0.8):
    return t.draw([t.normal(n, t.chain, m, rho), *changes], SEED)


def people():
    Z = draw(rho=0.95).X
    frame = pd.DataFrame(Z[:, :4] + 13, [f"p{i}" for i in range(600)], [*"abcd"])
    frame["smokes"] = Z[:, 4] > 0
    frame["pain"] = pd.cut(Z[:, 3], [-9, -0.5, 0.5, 9], labels=["low", "some", "high"])
    frame["ward"] = pd.Categorical(np.array([*"yxz"])[np.digitize(Z[:, 0], [-0.5, 0.5])])
    return frame


@parametrize_with_checks([Screener()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_it_mends_the_inputs_of_a_pipeline():
    clean = draw().X
    y = clean.sum(axis=1)
    dirty = draw(partial(t.cells, 0.05, 0, 100), partial(t.missing, 0.05)).X
    assert make_pipeline(Screener(), LinearRegression()).fit(dirty, y).score(clean, y) > 0.99


def test_a_frame_keeps_its_labels_and_levels():
    frame = people()
    screener = Screener().fit(frame)
    for name in "b", "smokes", "pain", "ward":
        filled = screener.transform(frame.assign(**{name: np.nan})[frame.columns[::-1]])
        assert filled.index.equals(frame.index) and filled.dtypes.equals(frame.dtypes)
        same = abs(filled.b - frame.b) < 0.5 if name == "b" else filled[name] == frame[name]
        assert same.mean() > 0.75


def test_the_report_gives_each_flag_its_reason():
    frame = people()
    frame.iloc[:20, 2] = -999
    screener = Screener().fit(frame)
    new = frame.iloc[[0, *np.argsort(abs(frame.b - 13).to_numpy() + (frame.c < 0) * 9)[:3]]].copy()
    new.iloc[1:3, 1] = [15.2, 1e6]
    new.iloc[3, :4] = [15, 11, 15, 11]
    report = screener.report(new).drop_duplicates("row")
    assert report.row.tolist() == new.index.tolist()
    assert report.column.tolist()[:3] == ["c", "b", "b"]
    reasons = ["missing-value code", "large residual", "beyond a gap", "distant row"]
    assert report.reason.tolist() == reasons
    assert np.allclose(report.expected.to_numpy(float)[1:3], 13, atol=1)
    assert screener.report(frame.iloc[20:][screener.predict(frame.iloc[20:]) == 1]).empty


@pytest.mark.parametrize("shape", [np.positive, lambda X: np.exp(X / 4) * 4 - 4, np.round])
def test_a_worse_cell_scores_lower(shape):
    X = shape(draw().X) + 13
    screener = Screener().fit(X)
    rows = np.full((4, 8), 13.0)
    rows[:, 3] = [13, 22, 142, 1e4]
    scores = screener.score_samples(rows)
    assert screener.predict(rows).tolist() == [1, -1, -1, -1] and (np.diff(scores) < 0).all()
    assert np.array_equal(screener.score_samples(X) < screener.offset_, screener.predict(X) < 0)


def test_a_second_group_is_not_imputed_away_in_silence():
    frame = people()[[*"abcd"]]
    west = pd.Series(np.arange(len(frame)) % 5 == 0, frame.index, name="west")
    frame["b"] -= 20 * west
    with pytest.warns(DataWarning, match="outliers in 'b'[.]"):
        Screener().fit(frame, covariates=people().smokes)
    screener = Screener().fit(frame, covariates=west)
    assert (screener.predict(frame, covariates=west)[west] == 1).mean() > 0.9


def test_other_columns_are_refused():
    frame = people()
    screener = Screener().fit(frame)
    with pytest.raises(ValueError, match="differs in 'b'"):
        screener.predict(frame.drop(columns="b"))
    with pytest.raises(ValueError, match="fitted columns, none"):
        screener.predict(frame, covariates=frame.a)
    with pytest.raises(ValueError, match="empty: 'b'"):
        Screener().fit(frame.assign(b=np.nan))


@pytest.mark.parametrize(
    "change",
    [
        partial(t.shifted_rows, 0.15, 2),
        partial(t.tight_rows, 0.15, 0.5),
        partial(t.noise_rows, 0.1, 5),
    ],
)
def test_new_rows_of_a_known_fault_are_flagged(change):
    case = draw(change, n=1200, m=20)
    flagged = Screener().fit(case.X[:600]).predict(case.X[600:]) < 0
    assert flagged[case.bad_rows[600:]].mean() > 0.95 > 0.05 > flagged[~case.bad_rows[600:]].mean()


@pytest.mark.parametrize("options", [{}, {"model": "sqrt"}, {"compositional": True}])
def test_the_fit_was_screened_by_its_screener(options):
    case = draw(partial(t.batches, 3), partial(t.cells, 0.03, 6, 1), partial(t.missing, 0.05))
    X, design = np.exp(case.X / 3), {} if options else case.design
    fit = pickle.loads(pickle.dumps(RobustScoreMatching(**options).fit(X, **design)))
    report = fit.screener_.report(X, **design).dropna(subset="column")
    assert np.array_equal(report[["row", "column"]], np.argwhere(fit.cell_outliers_))
    assert len(report) > 50
    assert RobustScoreMatching(reweight=False).fit(X).screener_ is None


def test_a_tall_table_learns_from_a_sample_that_ignores_order_and_units(monkeypatch):
    monkeypatch.setattr("robsm.screening.screen.LEARNING_ROWS", 500)
    case = draw(t.bent(t.mixed), partial(t.cells, 0.02, -6, 1), n=3000)
    rng = np.random.default_rng(SEED)
    rows, units = rng.permutation(3000), 10 ** rng.uniform(-6, 6, 8)
    one, other = (RobustScoreMatching().fit(X) for X in (case.X, (case.X * units)[rows, ::-1]))
    assert len(one.result_.learned.rows) == 500
    assert np.array_equal(one.cell_outliers_[rows, ::-1], other.cell_outliers_)
    assert one.cell_outliers_[case.bad_cells].mean() > 0.8


@pytest.mark.parametrize("cuts", [[-1, 1], [0.5, 1.3], [0, 0.8, 1.5], [-1.5, 0, 1.5]])
@pytest.mark.parametrize("rho", [0.1, 0.6])
def test_honest_respondents_stay(cuts, rho):
    X = np.digitize(t.draw([t.normal(1000, t.cliques, 1, 12, rho)], SEED).X, cuts)
    assert np.mean(Screener().fit(X).predict(X) < 0) < 0.02


@pytest.mark.parametrize("size", [1e-150, 1, 1e150])
def test_tiny_and_constant_tables(size):
    X = size * np.column_stack([draw().X[:5, :2], np.ones(5)])
    X[0, 0] = np.nan
    assert np.isfinite(Screener().fit_transform(X)).all()


def test_the_command_reports_and_imputes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = people().drop(columns="pain").round(9).rename_axis("id")
    frame.loc["p7", "b"], frame.loc["p8", "c"] = 1300, np.nan
    frame.to_csv("t.csv")
    shared = ["t.csv", "--labels", "id", "--covariates", "ward"]
    assert main(["screen", *shared, "-o", "r.csv", "--imputed", "i.csv"]) == 0
    line = pd.read_csv("r.csv", index_col="id").loc["p7"]
    assert (line.column, line.value, line.reason) == ("b", 1300, "beyond a gap")
    filled = pd.read_csv("i.csv", index_col="id")
    assert np.isclose(filled.b["p7"], line.expected) and filled.notna().all(axis=None)
    assert np.isclose(filled.a, frame.a, rtol=1e-14, atol=0).mean() > 0.99
    assert filled.ward.tolist() == frame.ward.tolist()
    assert main(["fit", *shared, "--flagged", "f.csv"]) == 0
    flagged = pd.read_csv("f.csv", index_col="id").loc["p7"]
    assert flagged.reasons == line.reason and np.isclose(float(flagged.expected), line.expected)
    assert main(["screen", *shared, "--imputed", "t.csv"]) == 1


def test_a_missing_cell_does_not_hide_a_large_residual_in_its_row():
    X = t.draw([t.normal(1000, t.chain, 10, 0.95)], 0).X
    row = np.zeros((1, 10))
    row[0, 2] = 2 * X[:, 2].std()  # plausible by itself, but not between two neighbours at zero
    row[0, 8] = np.nan
    assert Screener().fit(X).report(row).column.tolist() == [2]
