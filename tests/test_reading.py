import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.errors import FengxiangError
from fengxiang.stream.reading import (
    InputSettings,
    ids,
    json_records,
    parse_payload,
    read_messages,
    stance_label,
    to_message,
)
from fengxiang.stream.reading.clean import clean_parser
from fengxiang.stream.records import BEIJING, Message

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text("utf-8"))
TIME = datetime(2024, 5, 7, 14, 59, tzinfo=BEIJING)
CLEAN = [Message("平台要负责任", "a1", TIME), Message("司机也不容易", "a2", TIME)]
TABLE = "id,正文,发布时间\na1,平台要负责任,2024-05-07 14:59\na2,司机也不容易,2024-05-07 14:59\n"
RECORDS = [{"id": m.id, "text": m.text, "time": "2024-05-07 14:59"} for m in CLEAN]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Saves a file and reads it: the messages, and each bad row's reason by its line."""
    folder = tmp_path_factory.mktemp("inputs")

    def read(content, name="a.csv", timed=False, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        bad = []
        rows = read_messages([folder / name], InputSettings(**options), bad.append, timed=timed)
        return list(rows), {row.line: row.reason for row in bad}

    return read


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def texts(messages):
    return [message.text for message in messages]


@pytest.mark.parametrize("name", EXPECTED)
def test_samples_read_with_no_options(name):
    for message, row in zip(read_messages([INPUTS / name]), EXPECTED[name], strict=True):
        assert row["text_has"] in message.text
        assert message.time.isoformat() == row["time"]
        assert message.id and message.id == row.get("id", message.id)


SAVED = {
    "gb18030.csv": TABLE.encode("gb18030"),
    "unicode.txt": TABLE.replace(",", "\t").encode("utf-16"),
    "semicolons.csv": "sep=;\n" + TABLE.replace(",", ";"),
    "windows.csv": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "mac.csv": TABLE.replace("\n", "\r"),
    "padded.csv": TABLE.replace(",", " \t, ").replace("\n", "\u00a0\n"),
    "titled.csv": "评论\n导出于,五月\n\n" + TABLE.replace("\n", "\n,,\n"),
    "upper.csv": TABLE.replace("id,正文,发布时间", "ID,Text,Created At"),
    "wrapped-header.csv": TABLE.replace("发布时间", '"发布\n时间"'),
    "joined.csv": TABLE.partition("a2")[0]
    + "\ufeff正文,id,发布时间\n司机也不容易,a2,2024/5/7 14:59",
    "table-without-suffix": TABLE,
    "table.csv.gz": gzip.compress(TABLE.encode("gb18030")),
    "lines.json": LINES,
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "powershell.jsonl": LINES.encode("utf-16"),
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "jq.jsonl": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "spider.json": json.dumps({"user": {"id": "9", "tags": [{}]}, "weibo": RECORDS}),
    "wire.json": json.dumps({"data": {"roll_data": RECORDS, "n": 2}, "error": 0}, indent=1),
    "pages.jsonl": "\n".join(json.dumps({"statuses": [record]}) for record in RECORDS),
    "with-replies.json": "".join(json.dumps(r | {"comments": RECORDS}, indent=1) for r in RECORDS),
    "sheets.xlsx": workbook(
        [["说明"]],
        [
            [],
            [None, "id", "正文", "时间"],
            [None, "a1", "平台要负责任", datetime(2024, 5, 7, 14, 59)],
        ],
        [["id", "正文", "时间"], ["a2", " 司机也不容易 ", 45419 + 899 / 1440]],
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_users_save_it_equals_the_clean_one(read, name):
    assert read(SAVED[name], name) == (CLEAN, {})


WHEN = "2024-05-07 14:59"
SOURCES = {
    "weibo-crawler table": (
        {"id": "7\t", "正文": "对", "日期": "2024-05-07", "完整日期": WHEN}
        | {"源微博id": "6\t", "源微博正文": "原文"},
        Message("对", "7", TIME, parent_id="6", parent_text="原文"),
    ),
    "weibo-crawler JSON": (
        {"id": 7, "text": "对", "created_at": WHEN, "retweet": {"id": 6, "text": "原文"}},
        Message("对", "7", TIME, parent_id="6", parent_text="原文"),
    ),
    "weibo-search": (
        {"微博正文": "@小甲物业要负责//@乙:对", "艾特用户": "小甲,乙"},
        Message("@小甲 物业要负责//@乙:对"),
    ),
    "weiboSpider": (
        {"id": "7", "content": "无", "publish_time": WHEN, "retweet_id": "无"},
        Message("无", "7", TIME),
    ),
    "WeiboSpider": (
        {"crawl_time": 1800000000, "_id": 7, "content": "对", "created_at": WHEN}
        | {"reply_comment": {"_id": 6, "text": "原文"}},
        Message("对", "7", TIME, parent_id="6", parent_text="原文"),
    ),
    "MediaCrawler comment": (
        {"note_id": "6", "comment_id": "7", "content": "对", "parent_comment_id": "0"}
        | {"create_time": 1715093940, "create_date_time": WHEN},
        Message("对", "7", TIME, parent_id="6"),
    ),
    "MediaCrawler post": (
        {"note_id": "6", "content": "对", "create_date_time": WHEN},
        Message("对", "6", TIME),
    ),
    "comment beside its post": (
        {"微博id": "6", "微博内容": "原文", "评论内容": "对", "评论发布时间": WHEN + "\u00a0"},
        Message("对", None, TIME, parent_id="6", parent_text="原文"),
    ),
    "Weibo API": (
        {"id": 1, "idstr": "7", "text": "<b>对</b>", "text_raw": "对", "title": {"text": "置顶"}}
        | {"status": {"id": 5, "text": "帖"}, "reply_comment": {"id": 6, "text": "原文"}},
        Message("对", "7", parent_id="6", parent_text="原文"),
    ),
    "Tushare": (
        {"datetime": WHEN, "title": "出口", "content": "增长"},
        Message("【出口】增长", None, TIME),
    ),
    "akshare": (
        {"标题": "出口", "摘要": None, "发布日期": 45419, "发布时间": "14:59:00"},
        Message("出口", None, TIME),
    ),
    "wire": (
        {"id": 7, "title": "出口", "content": "【出口】增长", "ctime": "1715065140"},
        Message("【出口】增长", "7", TIME),
    ),
    "NLPCC": (
        {"ID": 7, "TARGET": "鞭炮", "TEXT": "好", "STANCE": " FAVOR "},
        Message("好", "7", quote="鞭炮", label="FAVOR"),
    ),
    "ours": (
        {"text": " 好", "kind": "Finance", "case": "甲案", "label": "", "target": "某公司"},
        Message(" 好", kind="finance", case="甲案"),
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_known_names(source):
    record, message = SOURCES[source]
    assert to_message(record) == message


def test_plain_text_is_a_message_a_line(read):
    messages, bad = read("[怒]你好, 世界\n\n 评论 \n666\n", "a.txt")
    assert (texts(messages), bad) == (["[怒]你好, 世界", "评论", "666"], {})


def test_options_name_other_columns(read):
    options = {"text_column": "post.body", "id_column": "KEY"}
    messages, _ = read('{"key": 7, "id": 8, "post": {"body": "好"}}', "a.jsonl", **options)
    assert messages == [Message("好", "7")]
    assert texts(read("编号,留言\n1,好\n", text_column="留言")[0]) == ["好"]
    with pytest.raises(FengxiangError, match=r"no column 'when'.*发布时间"):
        read(TABLE, time_column="when")


@pytest.mark.parametrize("content", ["导出\n编号,留言\n1,好\n", workbook([["编号", "留言"]])])
def test_without_a_text_column_the_error_lists_the_columns(read, content):
    with pytest.raises(FengxiangError, match=r"'编号', '留言'.*--column"):
        read(content)


def test_bad_table_rows_are_reported_and_cost_no_other(read):
    rows = [
        "id,text,time",
        f'1,"两\n行",{WHEN}',
        f'2,"没关引号,{WHEN}',
        f"3,好,{WHEN}",
        f"4,多,一格,{WHEN}",
        "5,好,明年",
        "6,好,5分钟前",
        f"7,坏BYTE,{WHEN}",
        "8,好,",
        f'9,"好",{WHEN}',
        "合计,,",
    ]
    content = "\n".join(rows).encode().replace(b"BYTE", b"\xff")
    messages, bad = read(content, timed=True)
    assert [message.id for message in messages] == ["1", "3", "9"]
    causes = {4: "quotation", 6: "cells", 7: "明年", 8: "--crawl-time", 9: "--encoding"}
    causes |= {10: "no time", 12: "neither"}
    assert bad.keys() == causes.keys()
    assert all(cause in bad[line] for line, cause in causes.items())


def test_bad_json_records_are_reported_and_cost_no_other(read):
    rows = ['{"text": "a"b"}', "7", '{"text": []}', '{"a": 1}', '{"text": "", "kind": "x"}']
    rows += [r'{"text": "半\ud83d", "likes": NaN}']
    for name, content, first in [
        ("a.jsonl", "\n".join(rows), 1),
        ("a.json", "[\n" + ",\n".join(rows) + "\n]", 2),
    ]:
        messages, bad = read(content, name)
        assert (texts(messages), list(bad)) == (["半\ufffd"], list(range(first, first + 5)))


def test_a_workbook_reports_its_own_row_numbers(read):
    _, bad = read(workbook([[], [], ["text", "time"], [], ["好", "明年"]]), "a.xlsx")
    assert list(bad) == [5]


def test_without_a_listener_a_bad_row_raises(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{')
    with pytest.raises(FengxiangError, match=r"a\.jsonl, line 2"):
        list(read_messages([tmp_path / "a.jsonl"]))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", json.dumps(RECORDS)[:-1]), ("a.jsonl.gz", gzip.compress(LINES.encode())[:-4])],
)
def test_a_file_cut_short_keeps_its_rows_and_says_so(read, name, content):
    messages, bad = read(content, name)
    assert messages == CLEAN
    assert "the rest of the file" in str(bad)


def test_relative_times_count_from_the_crawl(read):
    assert read("text,time\n好,5分钟前", crawl_time="2024/5/7 15:04")[0][0].time == TIME
    assert read("text,time,crawl_time\n好,刚刚,1715065140")[0][0].time == TIME


@pytest.mark.parametrize("id", ["", "4.75E+15", "4750000000000000.0", "4750000000000000"])
def test_a_damaged_id_never_joins_two_posts(read, id):
    messages, _ = read(f"id,text\n{id},甲\n{id},乙\n")
    assert len({message.id for message in messages}) == 2


@pytest.mark.parametrize("id", ["{}", "{}.0", "'{}", '"=""{}"""', "{}\t"])
def test_a_whole_id_is_unwrapped(read, id):
    messages, _ = read(f"id,text\n{id.format(4750000000000001)},甲\n")
    assert messages[0].id == "4750000000000001"


def test_made_ids_are_stable_and_tell_equal_posts_apart(read, monkeypatch):
    def made(*words):
        content = "text,time\n" + "".join(f"{word},{WHEN}\n" for word in words)
        return [message.id for message in read(content)[0]]

    assert len(set(made("顶", "顶"))) == 2
    assert made("顶", "顶") == made("新", "顶", "顶")[1:]
    monkeypatch.setattr(ids, "REMEMBERED", 2)
    assert len(set(made(*"甲乙丙丙甲丙"))) == 6


def test_limits(read):
    long, huge = "长" * 100_000, "x" * 5_000_000
    rows = [{"text": long}, {"text": long * 4}, {"text": huge}, {"text": "好"}]
    deep = ['{"text": "深", "a": ' + "[" * depth + "]" * depth + "}" for depth in (63, 64, 50_000)]
    messages, bad = read("\n".join([*map(json.dumps, rows), *deep]), "a.jsonl")
    assert texts(messages) == [long, "好", "深"]
    assert list(bad) == [2, 3, 6, 7]
    assert all("limit" in reason for reason in bad.values())
    messages, bad = read(f"text\n{long}\n{huge}\n好\n")
    assert (texts(messages), list(bad)) == ([long, "好"], [3])


def test_files_that_expand_without_end_are_refused(read):
    with pytest.raises(FengxiangError, match="expands"):
        read(gzip.compress(b"x\n" * 500_000) * 100, "a.txt.gz")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 20_000_000)
    with pytest.raises(FengxiangError, match="expands"):
        read(file.getvalue(), "a.xlsx")


def test_a_stray_cell_far_away_is_refused_before_it_fills_memory(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = "text"
    book.save(file)
    with pytest.raises(FengxiangError, match="XFD1000000"):
        read(file.getvalue(), "a.xlsx")


def test_kafka_values():
    def parse(value):
        return parse_payload(value.encode(), time=TIME.astimezone(UTC), fallback_id="t/0/9")

    assert parse(json.dumps(RECORDS[0])) == CLEAN[0]
    assert parse(json.dumps(json.dumps(RECORDS[0]))) == CLEAN[0]
    assert parse("[怒]") == Message("[怒]", "t/0/9", TIME)
    assert parse(json.dumps("好")).text == "好"
    assert parse('{"id": "4.75E+15", "text": "好", "time": "刚刚"}') == Message("好", "t/0/9", TIME)


@pytest.mark.parametrize("value", [b"", b"null", b'{"text"', b"[1]", b"{}", b"\xff\xfe", b"\0\1"])
def test_unreadable_kafka_values(value):
    with pytest.raises(FengxiangError):
        parse_payload(value, time=TIME, fallback_id="x")


def test_data_frame_records():
    frame = pd.DataFrame(
        {
            "text": ["好", np.nan],
            "id": pd.array([7, None], "Int64"),
            "parent_id": [4750000000000010, np.nan],
            "time": [pd.Timestamp(WHEN), pd.NaT],
        }
    )
    messages = [to_message(record) for record in frame.to_dict("records")]
    assert messages == [Message("好", "7", TIME, parent_id="4750000000000010"), Message("")]
    assert to_message({"text": "好", "id": np.int64(7)}).id == "7"
    assert to_message(Message("好", time=datetime(2024, 5, 7, 14, 59))).time == TIME


def test_stance_labels():
    assert {stance_label(label) for label in ("支持", "Favor", " support ")} == {"support"}
    assert [stance_label(label) for label in ("AGAINST", "None")] == ["oppose", "neutral"]
    with pytest.raises(FengxiangError, match="maybe"):
        stance_label("maybe")


awkward = st.text("好了,;\t\"'\\[]{}\n\r:a1 😀", max_size=12).map(lambda text: f"说{text}完")


@given(st.lists(awkward, min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_any_text_survives_a_table(read, words, separator, quote_all):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=int(quote_all))
    writer.writerows([("id", "text"), *enumerate(words)])
    messages, bad = read(file.getvalue())
    assert (texts(messages), bad) == (words, {})


@given(st.lists(awkward, max_size=5), st.sampled_from([None, 1]), st.integers(2, 200))
def test_any_text_survives_a_document_wherever_it_is_cut(read, words, indent, chunk):
    records = [{"pics": [{"a": word}], "text": word} for word in words]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "CHUNK", chunk)
        patch.setattr(json_records, "AHEAD", chunk // 2)
        for document in (records, words, {"user": {}, "weibo": records}):
            messages, bad = read(json.dumps(document, indent=indent), "a.json")
            assert (texts(messages), bad) == (words, {})


@given(
    st.sampled_from(sorted(SAVED)), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=4)
)
def test_a_damaged_file_gives_messages_or_a_clear_error(read, name, start, length, junk):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    try:
        messages, _ = read(content[:start] + junk + content[start + length :], name)
    except FengxiangError as error:
        assert name in str(error)
    else:
        assert all(message.id and message.text.encode() is not None for message in messages)


zoned = st.sampled_from(
    ["2024-05-07T14:59:00+08:00", "2024-05-07T06:59:00Z", "9999-01-01T00:00:00Z"]
)
cells = zoned | st.sampled_from(
    [None, "", "无", "0", " a", "a1", "7.0", 7, "finance", ["好"], WHEN]
)
names = st.sampled_from([*Message.__struct_fields__, "title", "ID", "likes", "target", "stance"])


@given(st.dictionaries(names, cells, max_size=3))
def test_the_short_cut_for_clean_lines_agrees_with_the_full_reader(record):
    record = {"text": "好"} | record
    line = json.dumps(record)
    if message := clean_parser(line)(line):
        assert message == to_message(record)
        assert str(message.time) == str(to_message(record).time)


def test_clean_lines_take_the_short_cut():
    line = json.dumps({"text": "好", "id": "7", "time": TIME.isoformat(), "tags": ["a"]})
    assert clean_parser(line)(line) == Message("好", "7", TIME)
