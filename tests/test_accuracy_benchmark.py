"""The export and score commands, run as a user runs them."""

import csv
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import stablelik as sl
from stablelik.accuracy.__main__ import main
from stablelik.accuracy.families import table

FUNCTION = "special.expm1"


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    assert main(["export", str(folder), r"special\.(expm1|ndtr)$|logit\.log_cell$"]) == 0
    return folder


@pytest.fixture
def score(cases, tmp_path, capsys):
    """Scores a file's text. Gives the table's rows by region, or the error message."""

    def run(text, name=f"{FUNCTION}.csv", encoding="utf-8", folder=cases):
        (tmp_path / "mine").mkdir(exist_ok=True)
        (tmp_path / "mine" / name).write_bytes(text.encode(encoding))
        outputs = ["--plot", str(tmp_path / "plot.png"), "--csv", str(tmp_path / "table.csv")]
        if main(["score", str(folder), str(tmp_path / "mine"), *outputs]):
            return capsys.readouterr().err
        return {row["region"]: row for row in read(tmp_path / "table.csv")}

    return run


def answers(cases, write=repr, function=None, delimiter=","):
    """Lines of answers: by default the exact results, correctly rounded."""
    lines = [delimiter.join(["version", "case", "answer"])]
    for row in read(cases / f"{FUNCTION}.csv"):
        with np.errstate(over="ignore"):
            value = float(function(float(row["x"])) if function else row["exact"])
        lines.append(delimiter.join([row["version"], row["case"], write(value)]))
    return lines


def spelled(finite, infinity, nan):
    def write(x):
        if math.isfinite(x):
            return finite(x)
        return nan if math.isnan(x) else "-" * (x < 0) + infinity

    return write


def test_export_holds_the_inputs_of_the_tests_exactly(cases):
    [row] = [row for row in table() if "links.logit.log_cell" in row.functions]
    expected = np.hstack([row.sample(region, seed=1, points=25) for region in row.regions])
    rows = read(cases / "links.logit.log_cell.csv")
    for name, column in zip(row.arguments, expected, strict=True):
        np.testing.assert_array_equal([float(each[name]) for each in rows], column)
        np.testing.assert_array_equal([float.fromhex(each[f"{name}_hex"]) for each in rows], column)


def test_export_depends_on_the_seed_alone(cases, tmp_path, capsys):
    name = f"{FUNCTION}.csv"
    main(["export", str(tmp_path / "same"), "expm1$"])
    main(["export", str(tmp_path / "other"), "expm1$", "--seed", "2"])
    assert (tmp_path / "same" / name).read_bytes() == (cases / name).read_bytes()
    assert read(tmp_path / "other" / name)[0]["version"] != read(cases / name)[0]["version"]
    assert "100%" in capsys.readouterr().err


def test_correctly_rounded_answers_score_half_a_ulp(cases, score, tmp_path, capsys):
    rows = score("\n".join(answers(cases)))
    assert 0.45 < max(float(row["worst"]) for row in rows.values()) <= 0.5
    assert "missing: special.ndtr, links.logit.log_cell" in capsys.readouterr().out
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_an_error_in_units_is_also_given_in_ulp(cases, score):
    rows = read(cases / "links.logit.log_cell.csv")
    lines = [f"{row['version']},{row['case']},{float(row['exact']).hex()}" for row in rows]
    exact = float(rows[0]["exact"])
    lines[0] = f"{rows[0]['version']},1,{(exact + 100 * math.ulp(exact)).hex()}"
    scored = score("\n".join(["version,case,answer", *lines]), name="links.logit.log_cell.csv")
    assert float(scored[rows[0]["region"]]["worst_ulp"]) == pytest.approx(100, abs=0.5)


def test_a_naive_formula_scores_badly_where_it_cancels(cases, score):
    rows = score("\n".join(answers(cases, function=lambda x: np.exp(x) - 1)))
    assert float(rows["near 0"]["worst"]) > 1e15
    assert abs(float(rows["near 0"]["worst_input"].removeprefix("x="))) < 1e-15
    assert float(rows["40 to 700"]["worst"]) < 2


def test_non_finite_and_unsupported_answers_are_told_apart(cases, score):
    lines = answers(cases)
    for i, answer in enumerate(["NA"] * 5 + ["unsupported"] * 5, start=1):
        lines[i] = f"{lines[i].rpartition(',')[0]},{answer}"
    row = score("\n".join(lines))["below -700"]
    assert (row["answered"], row["unsupported"]) == ("20", "5")
    assert (row["worst"], row["non_finite"]) == ("inf", "0.25")
    assert float(row["median"]) <= 0.5


def as_r_writes(cases):
    lines = answers(cases, spelled(float.hex, "Inf", "NA"))
    quoted = ['"' + f"{i or ''},{line}".replace(",", '","') + '"' for i, line in enumerate(lines)]
    return "\n".join(quoted) + "\n"


def as_a_spreadsheet_writes(cases):
    write = spelled(lambda x: f"{x:.16E}".replace(".", ","), "Infinity", "#NUM!")
    header, *rows = answers(cases, write, delimiter=";")
    return "\ufeff" + "\r\n".join(["My answers;;", header.title(), *reversed(rows), ";;", ""])


def as_c_writes(cases):
    return "\n".join(answers(cases, spelled("{:.17g}".format, "inf", "-nan(ind)"), delimiter=", "))


def as_fortran_writes(cases):
    write = spelled(lambda x: f"{x:26.17E}".replace("E", "D"), "Infinity", "NaN")
    return "\n".join(answers(cases, write, delimiter="\t"))


@pytest.mark.parametrize(
    "form", [as_r_writes, as_a_spreadsheet_writes, as_c_writes, as_fortran_writes]
)
def test_every_way_of_writing_scores_the_same(cases, score, form):
    assert score(form(cases)) == score("\n".join(answers(cases)))


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("{:.15g}", "15 significant digits"),
        ("{:.16g}", "16 significant digits"),
        ("{:g}", "6 significant digits"),
        ("{:f}", "6 decimal places"),
    ],
)
def test_too_few_digits_are_named(cases, score, pattern, named):
    message = score("\n".join(answers(cases, pattern.format)))
    assert "too few digits" in message
    assert named in message


def test_whole_numbers_written_in_full_do_not_hide_too_few_digits(cases, score):
    """R's write.csv gives 15 digits, but writes a number in full where that is as short."""
    lines = answers(cases, lambda x: f"{x:.0f}" if 1e15 < x < 1e40 else f"{x:.15g}")
    assert any(line[-20:].isdigit() for line in lines)
    assert "15 significant digits" in score("\n".join(lines))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda lines: lines[:7] + lines[8:], "missing row for case 7."),
        (lambda lines: lines[:1], "missing row for case 1, 2, 3, 4, 5 and"),
        (lambda lines: [*lines, lines[3]], "case 3 is answered twice"),
        (
            lambda lines: [line.replace("v1_", "v0_") for line in lines],
            "line 2: wrong version 'v0_",
        ),
        (lambda lines: [*lines[:2], lines[2] + "x"], "line 3: the answer '-1.0x' to case 2 is not"),
        (lambda lines: [*lines[:2], lines[2].replace(",2,", ",0,")], "line 3: no case '0'"),
        (lambda lines: [line.replace(".", ",") for line in lines], "line 2: 4 fields under"),
        (lambda lines: lines[:1] + [x.rpartition(",")[0] + "," for x in lines[1:]], "is empty"),
        (lambda lines: lines[1:], "no header with the columns version, case and answer"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_fault(cases, score, edit, expected):
    assert expected in score("\n".join(edit(answers(cases))))


def test_a_misnamed_file_is_not_taken_for_a_missing_function(cases, score):
    assert "as in special.expm1.csv" in score("\n".join(answers(cases)), name="expm1.csv")


def test_a_plot_of_an_unknown_format_is_named(cases, tmp_path, capsys):
    (path := tmp_path / f"{FUNCTION}.csv").write_text("\n".join(answers(cases)))
    assert main(["score", str(cases), str(path), "--plot", str(tmp_path / "plot.doc")]) == 2
    assert "plot.doc is not an image's name" in capsys.readouterr().err


def test_another_encoding_is_named(cases, score):
    assert "not UTF-8" in score("\n".join(answers(cases)), encoding="utf-16")


def test_edited_cases_are_refused(cases, score, tmp_path):
    path = shutil.copytree(cases, tmp_path / "edited") / f"{FUNCTION}.csv"
    path.write_bytes(path.read_bytes().replace(b",5e-324,", b",0,"))
    assert "not as 'export' wrote it" in score("\n".join(answers(cases)), folder=path.parent)


def test_cases_exported_by_the_first_release_are_still_scored(score):
    folder, name = Path(__file__).parent / "stored/cases-0.1.0", "special.log_ndtr.csv"
    rows = read(folder / name)
    ours = sl.special.log_ndtr([float.fromhex(row["x_hex"]) for row in rows]).tolist()
    lines = [f"{row['version']},{row['case']},{x!r}" for row, x in zip(rows, ours, strict=True)]
    scored = score("\n".join(["version,case,answer", *lines]), name=name, folder=folder)
    assert set(scored) == {row["region"] for row in rows}
    assert 0 < max(float(row["worst"]) for row in scored.values()) <= 2
