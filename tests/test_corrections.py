from concurrent.futures import ThreadPoolExecutor

import pytest

from fengxiang.models.errors import FengxiangError
from fengxiang.stream.corrections import FILE, Correction, add_correction, read_corrections
from fengxiang.stream.records import Message


def correct(folder, label, field="target", text="平台要负责", **others):
    add_correction(folder, Correction(field=field, label=label, text=text, **others))


def test_the_last_correction_of_a_post_wins_within_its_task_and_case(tmp_path):
    assert read_corrections(tmp_path, "targets", None) == []
    correct(tmp_path, "司机", id="1", case="甲案")
    correct(tmp_path, "平台", id="1", case="甲案")
    correct(tmp_path, "媒体", id="2", case="乙案")
    correct(tmp_path, "反对", "stance", id="1", case="甲案", quote="司机无罪", kind="microblog")
    assert [m.label for m in read_corrections(tmp_path, "targets", "甲案")] == ["平台"]
    assert [m.label for m in read_corrections(tmp_path, "targets", None)] == ["平台", "媒体"]
    assert read_corrections(tmp_path, "stance", None) == [
        Message("平台要负责", "1", kind="microblog", case="甲案", quote="司机无罪", label="oppose")
    ]
    assert read_corrections(tmp_path, "topics", None) == []
    assert len((tmp_path / FILE).read_bytes().splitlines()) == 4


def test_a_stance_needs_a_quote_and_a_known_label(tmp_path):
    with pytest.raises(FengxiangError, match="quote"):
        correct(tmp_path, "oppose", "stance")
    with pytest.raises(FengxiangError, match="not a stance"):
        correct(tmp_path, "maybe", "stance", quote="司机无罪")


def test_a_line_torn_by_a_crash_costs_no_other(tmp_path, caplog):
    correct(tmp_path, "平台", text="一\n\u2028行")
    with (tmp_path / FILE).open("ab") as file:
        file.write('{"format":1,"correction":{"text":"平'.encode()[:-1])
    correct(tmp_path, "司机", text="二")
    assert [m.text for m in read_corrections(tmp_path, "targets", None)] == ["一\n\u2028行", "二"]
    assert "line 2" in caplog.text


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: correct(tmp_path, "平台", id=str(n)), range(20)))
    assert len(read_corrections(tmp_path, "targets", None)) == 20


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / FILE).write_text('{"format": 2}\n')
    with pytest.raises(FengxiangError, match="format 2"):
        read_corrections(tmp_path, "targets", None)
