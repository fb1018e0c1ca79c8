import csv
import io
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from itertools import chain
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from fengxiang.cli.main import app
from fengxiang.models.errors import FengxiangError
from fengxiang.stream import files, tables, xlsx
from fengxiang.stream.analyzer import Analyzer
from fengxiang.stream.reading import read_messages

INPUTS = Path(__file__).parent / "inputs"
COMMAND = [sys.executable, "-c", "from fengxiang.cli.main import main; main()", "analyze"]
LONG_ID = "4900000000000001"
FORMULAS = ["=1+1", "+1", "-1", "@甲 好", " =1", "{=1}", "<r><t>好</t></r>", "http://t.cn/a"]


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def save(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def with_process(analyses):
    return os.getpid(), analyses


@pytest.fixture
def formulas(tmp_path):
    records = ({"id": LONG_ID, "time": "2024-05-07T06:59:00Z", "text": text} for text in FORMULAS)
    return save(tmp_path / "in.jsonl", records)


def test_one_result_a_message_in_order():
    paths = [INPUTS / "excel-gb18030.csv", INPUTS / "weibo-api.jsonl"]
    result = analyze(*paths, "--kind", "microblog")
    expected = Analyzer.load().analyze(read_messages(paths), "microblog")
    assert (result.exit_code, len(expected)) == (0, 5)
    assert result.stdout_bytes == tables.json_lines(expected)


def test_a_bad_row_is_named_and_counted_and_sets_the_status(tmp_path):
    result = analyze(save(tmp_path / "a.jsonl", [{"text": "甲"}, {"text": []}, {"text": "乙"}]))
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == ["甲", "乙"]
    assert "a.jsonl, line 2: the text must be a string" in result.stderr
    assert "Skipped 1 bad row." in result.stderr
    assert result.exit_code == 3


def test_input_options_and_settings(tmp_path):
    (tmp_path / "a.csv").write_bytes(
        "留言,when\n說得對,剛\n".replace("剛", "1715065140").encode("big5")
    )
    (tmp_path / "c.toml").write_text('[input]\ntime_column = "when"')
    options = ["--column", "text=留言", "--encoding", "big5", "--config", tmp_path / "c.toml"]
    analysis = json.loads(analyze(tmp_path / "a.csv", *options).stdout)
    assert (analysis["text"], analysis["time"]) == ("說得對", "2024-05-07T14:59:00+08:00")


def test_csv_is_safe_in_excel(formulas):
    output = analyze(formulas, "--format", "csv").stdout_bytes
    assert output.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(output.decode("utf-8-sig"))))
    assert [row["text"] for row in rows] == [f"'{text}" for text in FORMULAS[:5]] + FORMULAS[5:]
    assert (rows[0]["id"], rows[0]["time"]) == (LONG_ID + "\t", "2024-05-07 14:59:00")


def test_xlsx_holds_text_as_text_and_runs_on_to_more_sheets(formulas, tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 6)
    analyze(formulas, "--out", tmp_path / "out.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    rows = [row for sheet in sheets for row in sheet.iter_rows(min_row=2)]
    assert len(sheets) == 2
    assert [(row[2].value, row[2].data_type) for row in rows] == [(t, "s") for t in FORMULAS]
    assert (rows[0][0].value, rows[0][1].value) == (LONG_ID, datetime(2024, 5, 7, 14, 59))


@given(st.lists(st.text() | st.sampled_from(["_x0041_", "_x005F_x0041_", " \r\n"]), max_size=26))
def test_any_text_survives_a_workbook(texts):
    tables.write_xlsx(file := io.BytesIO(), ["text"], [[f"[{text}]"] for text in texts])
    file.seek(0)
    sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [["text"], *([f"[{text}]"] for text in texts)]


def test_a_cell_is_cut_where_excel_would_refuse_it():
    tables.write_xlsx(file := io.BytesIO(), ["text"], [["😀" * 20_000]])
    assert openpyxl.load_workbook(file).active["A2"].value == "😀" * 16_383


def test_out_is_not_lost_to_a_mistake(formulas, tmp_path):
    before = formulas.read_bytes()
    for source in (formulas, tmp_path / "missing.csv"):
        with pytest.raises(FengxiangError):
            analyze(source, "--out", formulas)
    assert formulas.read_bytes() == before


def test_a_line_on_a_pipe_is_answered_at_once_and_a_closed_pipe_ends_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-"], bufsize=0, **pipes) as process:
        for text in ("平台要负责", "司机无罪"):
            process.stdin.write(f"{text}\n".encode())
            assert json.loads(process.stdout.readline())["text"] == text
        process.stdout.close()
        process.stdin.write("还有一条\n".encode())
        assert process.wait(60) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize("method", sorted({files.START_METHOD, "spawn"}))
def test_other_processes_give_the_same_results_in_order(tmp_path, monkeypatch, method):
    records = [{"id": n, "parent_id": n - 1, "text": f"第{n}次说平台要负责"} for n in range(2, 200)]
    path = save(tmp_path / "a.jsonl", records)
    expected = Analyzer.load().analyze(read_messages([path]))
    monkeypatch.setattr(files, "START_METHOD", method)
    monkeypatch.setattr(files, "BATCH_MESSAGES", 7)
    monkeypatch.setattr(files, "_cores", lambda: 2)
    with closing(files.Job()) as job:
        processes = [os.getpid()]
        while os.getpid() in processes:  # until the pool has started
            processes, batches = zip(*job.run([path], then=with_process, skip=10), strict=True)
            assert list(chain(*batches)) == expected[10:]
            time.sleep(0.3)
