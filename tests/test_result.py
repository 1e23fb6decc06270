"""One description of a result, in each form that comes from it."""

import pandas as pd
import polars as pl
import pytest

from freddie_core import InputError
from freddie_core.figures import drawing
from freddie_core.result import Details, Hint, Plot, Preview, Result, Table

MARKUP = "<b>50% & $x_1$</b>"


def line(slope):
    def draw(size):
        with drawing(size, 0.5) as figure:
            figure.subplots().plot([0, 1], [0, slope], label=f"slope{slope}", gid=f"slope{slope}")
        return figure

    return draw


class Scores(Result):
    best: float = 0.123456789

    def summary(self):
        return [
            Table("Ranking", ["arch", "score"], [(MARKUP, self.best), ("=1+1", None)]),
            Details("Trials", ["trial", "steps"], [(f"trial-{n}", n) for n in range(50)], name="trials"),
            Preview.of("rows", pl.DataFrame({"previewed": range(20)})),
            Plot("Rising", line(1)),
            Plot("Steep", line(2), name="steep"),
            Hint("Wrote /somewhere"),
        ]


def test_each_reader_gets_the_parts_that_suit_it():
    terminal, printed, notebook = Scores().text(), str(Scores()), Scores()._repr_html_()
    assert all("0.1235" in form and "Wrote /somewhere" in form for form in (terminal, printed, notebook))
    assert ["previewed" in form for form in (terminal, printed, notebook)] == [False, True, True]
    assert ["trial-39" in form for form in (terminal, printed, notebook)] == [False, False, True]
    assert "and 10 more rows" in notebook and MARKUP not in notebook and "&lt;b&gt;50%" in notebook
    assert Scores().to_dict() == {"best": 0.123456789}


def test_a_table_folds_to_fit_a_terminal_and_loses_nothing():
    class Wide(Result):
        def summary(self):
            return [Table("", ["name", "why"], [("bx", "many words " * 9 + "\x1b[2J"), ("by", "x" * 70)])]

    folded = Wide().text(40)
    assert max(map(len, folded.splitlines())) <= 40
    assert folded.count("words") == 9 and folded.count("x") == 72 and "\x1b" not in folded


def test_a_files_name_picks_the_plot_or_table_to_export(tmp_path):
    for name in ("a.svg", "Steep.svg", "a.pdf", "a.csv", "all-trials.csv", "a.tex"):
        Scores().export(tmp_path / name)
    assert "slope1" in (tmp_path / "a.svg").read_text() and "slope2" in (tmp_path / "Steep.svg").read_text()
    assert b"/MediaBox [ 0 0 244.8 " in (tmp_path / "a.pdf").read_bytes()  # 3.4 inches
    assert pl.read_csv(tmp_path / "a.csv").rows() == [(MARKUP, 0.123456789), ("'=1+1", None)]
    assert len(pl.read_csv(tmp_path / "all-trials.csv")) == 50
    row = r"\textless{}b\textgreater{}50\% \& \$x\_1\$\textless{}/b\textgreater{} & 0.1235 \\"
    assert row in (tmp_path / "a.tex").read_text().splitlines()
    with pytest.raises(InputError, match="must end in"):
        Scores().export(tmp_path / "a.docx")


def test_pandas_is_answered_with_pandas_through_any_chain_of_results():
    table = pl.DataFrame({"a": [1]})
    first = Scores().in_kind(["file", [pd.DataFrame()]])
    assert isinstance(Scores().in_kind([first]).for_caller(table), pd.DataFrame)
    assert Scores().in_kind([table, Scores()]).for_caller(table) is table
