"""`redact` and `scan` on input whose shape hides what a value is."""

import base64
import io
import json
import uuid

import pytest
from langgraph.store.sqlite import SqliteStore

from memveil._text.decoding import pieces
from support import cli

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEhunter2AAKCAQE\nhunter2Zm9vYmFyYmF6cXV4\n-----END RSA PRIVATE KEY-----"


def redact(given, *options, status=0):
    return cli("redact", "--patterns-only", *options, stdin=given, status=status)


@pytest.mark.parametrize(
    ("shape", "given"),
    [
        ("json", f'{{"a":1}}\n{KEY}\n'),
        ("json", """{"a":"b"}\n"password": hunter2y\n{"password": 'hunter2z'}\n"""),
        ("json", '{"value":"hunter2x","more":{"name":"a"},"name":"password"}'),
        ("json", '{"Name":"db.password","Value":"hunter2y"}'),
        ("json", '{"password":{"0":"hunter2z","mail":{"home":"hunter2y"}}}'),
        ("json", '{"columns":["n","password"],"data":[[1,"hunter2w"],[null,"hunter2v"]]}'),
        ("json", '{"columns":[{"name":"n"},{"name":"password"}],"rows":[[1,"hunter2w"]]}'),
        ("json", '[["n","password"],[1,"hunter2w"]]'),
        ("json", '{"address":{"line1":"12 hunter2"}}'),
        ("json", r'{"log":"\u001b[36mpassword\u001b[0m=hunter2x"}'),
        ("csv", "Customer export,2026-01-02\nname,password,dob\nann lee,hunter2x,03/02/1980\n"),
        ("csv", "Export,2026-01-02\nid,token\n1,hunter2x\n"),
        ("csv", "name,password\nann,hunter2x\nbob,hunter2y,a,b,c,d,e,f\nlee, ann,hunter2z\n"),
        ("csv", "item,price\ntea,3\n\nname,password\nann,hunter2x\n"),
        ("csv", "name,dob\nann,03/02/1980\n\nUsers\npassword,name\nhunter2x,ann\n"),
        ("csv", "name,dob\nann,03/02/1980\npassword,name\nhunter2x,ann\n"),
        ("csv", "name,by,password\nann,mail,hunter2x\n\nbob,phone,hunter2y\neve,mail,hunter2z\n"),
        ("csv", "password,q1 2026\nhunter2x,a\n"),
        ("json", '{"a":1}\nPassword:\n"hunter2x"\n{"value":{"0":"hunter2y"},"name":"password"}'),
        ("csv", "host,db\npassword,hunter2x\n"),
        ("text", "\x1b[36mpassword\x1b[0m=\x1b[35mhunter2x\x1b[0m\n"),
    ],
)
def test_no_shape_parts_a_value_from_its_label(shape, given):
    result = redact(given, "--format", shape).stdout
    assert "hunter2" not in result
    assert "1980" not in result


@pytest.mark.parametrize(
    ("shape", "given", "wanted"),
    [
        ("csv", 'id, name, password\n1, "lee, ann", hunter2x\n', 'id,name,password\n1,"lee, ann",[SECRET]\n'),
        (
            "csv",
            "name,password\nann,x1y2\n\nitem,dob,n\ntea,1/2/1980,3\n",
            "name,password\nann,[SECRET]\n\nitem,dob,n\ntea,[BIRTH_DATE],3\n",
        ),
        ("text", r'msg="call\n4155550134\nann@example.com"', r'msg="call\n[PHONE_1]\n[EMAIL_1]"'),
        ("text", r'C:\new\table password="ab\n123x"', r'C:\new\table password="[SECRET]"'),
        ("json", '{"password":{"type":"text","minLength":128}}', '{"password":{"type":"text","minLength":128}}'),
    ],
)
def test_what_is_around_a_value_stays(shape, given, wanted):
    assert redact(given, "--format", shape).stdout.replace("DATE_1", "DATE") == wanted


@pytest.mark.parametrize("last", ["ok,bob,swordfish", '"ok",bob,swordfish'])
def test_an_open_quotation_mark_is_an_error(last):
    result = redact(f'note,name,password\n"Big deal,ann,hunter2x\n{last}\n', "--format", "csv", status=2)
    assert ("never ends" in result.stderr, result.stdout) == (True, "")


CHINESE = "我的密码是 abc123，请记住。\n我住在北京市朝阳区建国路88号。\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CHINESE, each) for each in ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030", "utf-8"]),
        *(("Mail kim\n", each) for each in ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
        ("會議改到星期三下午，請帶著上個月的報表。\n", "big5"),
        ("会議は水曜日の午後に変わりました。先月の資料を持ってきてください。\n", "shift_jis"),
        ("会議は水曜日の午後に変わりました。先月の資料を持ってきてください。\n", "euc_jp"),
        ("회의가 수요일 오후로 바뀌었습니다. 지난달 자료를 가져오세요.\n", "euc_kr"),
        ("Встречу перенесли на среду, возьмите отчёт за прошлый месяц.\n", "cp1251"),
        ("Das Treffen wurde auf Mittwoch verlegt. Schöne Grüße!\n", "cp1252"),
    ],
)
def test_an_encoding_is_known_with_no_mark(text, encoding):
    for whole in (text, "ok\n" * 100_000 + text):
        assert "".join(pieces(io.BytesIO(whole.encode(encoding)), "it")) == whole


def test_a_password_in_big5_is_destroyed():
    assert redact("請登入系統查看報表，密碼是 hunter2x，用完記得登出。".encode("big5")).stdout.count("[SECRET]") == 1


@pytest.mark.parametrize(
    "given",
    [
        "mail josé@example.com\n".encode() + b"cut \xe4\xbc\n",
        b"cut \xe4\xbc\n" + b"ok\n" * 100_000 + "mail josé@example.com\n".encode(),
        CHINESE.encode() + CHINESE.encode("gb18030"),
        "一个人的电话".encode("utf-16-le"),
        "我們的電話號碼".encode("gb18030"),
    ],
    ids=["damaged", "damaged far away", "mixed", "short and wide", "short"],
)
def test_a_file_whose_encoding_is_in_doubt_is_refused_and_never_garbled(given):
    result = redact(given, status=2)
    assert ("--encoding" in result.stderr, result.stdout) == (True, "")


def test_an_encoding_can_be_named():
    assert redact("一个人的电话".encode("utf-16-le"), "--encoding", "utf-16-le").stdout == "一个人的电话"


CSV = base64.b64encode(b"mail\nkim@example.com\n").decode()


@pytest.mark.parametrize(
    ("label", "value", "status"),
    [
        ("Maria Lopez", {}, 1),
        ("maria_lopez", {}, 1),
        ("chat-4155550134", {}, 1),
        ("u7", {"type": "file", "mime_type": "text/csv", "base64": CSV}, 1),
        ("u7", {"source": {"type": "base64", "media_type": "text/csv", "data": CSV}}, 1),
        ("u7", {"url": f"data:text/csv;base64,{CSV}"}, 1),
        ("u7", {"type": "image", "base64": "iVBORw0KGgo="}, 2),
        ("support-chat-1767225600", {}, 0),
        (str(uuid.UUID(int=4155550134)), {}, 0),
    ],
)
def test_scan_reads_labels_and_attached_files(tmp_path, label, value, status):
    with SqliteStore.from_conn_string(str(tmp_path / "a.db")) as store:
        store.setup()
        store.put(("users", label), "k", value)
    told = json.dumps(json.loads(cli("scan", tmp_path / "a.db", "--json", status=status).stdout)).lower()
    assert not any(each in told for each in ["maria", "lopez", "415555"])


@pytest.mark.parametrize(
    "address",
    [
        "host=127.0.0.1 user=memveil password=hunter2",
        "user=a password = 'hunter2'",
        "memveil:hunter2@127.0.0.1/db",
        "postgresql://a:hunter2@127.0.0.1/db?port=abc",
    ],
)
@pytest.mark.parametrize("command", [["scan"], ["sweep", "--store"]])
def test_a_mistaken_address_is_not_shown(command, address):
    told = cli(*command, address, status=2).output
    assert "hunter2" not in told
    assert "address" in told


def test_an_error_never_exits_as_if_something_was_found(tmp_path, monkeypatch):
    assert "no encoding" in redact("a", "--encoding", "hex", status=2).stderr
    assert "my_app.graph" in cli("sweep", "--app", ":x", status=2).stderr
    (tmp_path / "broken_app.py").write_text("raise KeyError('hunter2')")
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        cli("sweep", "--app", "broken_app", status=2).stderr == "memveil: an unexpected KeyError at broken_app.py:1.\n"
    )
