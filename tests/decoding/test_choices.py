import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.decoding.choices import read_choices
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::asr_oracle.errors.AsrOracleWarning")


@pytest.mark.parametrize(
    "saved",
    [
        b"0042\n4122683000\n",
        b"\xef\xbb\xbf0042\r\n\r\n4122683000",
        "0042\r\n4122683000\r\n".encode("utf-16"),
        b"00 42\r+(412) 268-3000\r",
        b"# exported 2024\nAccounts for 2024\n\nnumber\n00-42\n412.268.3000\n",
        b'name,number\n"Smith, J",0042\n,,\n"Jones","412 268 3000"\n',
        b"sep=;\nNumber;Name\n0042;Smith, J\n4122683000;\n",
        b"note\tnumber\n\t0042\nhome\t4122683000\n",
        b"```csv\nname,number\nAnn,0042\nBob,4122683000\n```\n",
        b'="0042"\n\'4122683000\n',
        b"1. 0042\n2. (412) 268-3000\n",
        b"Numbers\n1) 0042\n2) 4122683000\n",
        b"* 0042\n* 412 / 268 3000\n",
        b"Accounts,2024\nname,account\nAnn,0042\nBob,4122683000\n",
        b'0042,\n"4,122,683,000",\n',
        "٠٠٤٢\n412\N{EN DASH}268\N{NO-BREAK SPACE}3000\n".encode(),
    ],
)
def test_choices_are_read_as_people_save_them(tmp_path, saved):
    (tmp_path / "choices").write_bytes(saved)
    assert read_choices(tmp_path / "choices") == ["0042", "4122683000"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "no number to choose from"),
        ("yes\nno\n", "no number to choose from"),
        ("SALES\nBILLING\n", "no number to choose from"),
        ("B7XK42\nDP9TM3 (Ann)\n", "line 2: 'DP9TM3 (Ann)' is not a code"),
        ("code\nsee Ann\nB7XK42\nDP9TM3\n", "line 2: 'see Ann' is not a code"),
        ("12\n3O4\n", "line 2: '3O4' is not a number"),
        ("3O4\n12\n", "line 1: '3O4' is not a number"),
        ("12,345\n", "line 1: '12' and '345' are in separate columns"),
        ("card\n4.11111E+15\n", "line 2: '4.11111E+15' looks like a number that a spreadsheet"),
        ("Ann,12\nBob,\n", "line 2: has no number"),
        ("0415592 (Ann)\n0415593\n", "line 1: '0415592 (Ann)' is not a number"),
        ("Ann: 0415592\n0415593\n", "line 1: 'Ann: 0415592' is not a number"),
        ("2024 (Ann)\n1987\n", "line 1: '2024 (Ann)' is not a number"),
        ("account\next 12\n13\n", "line 2: 'ext 12' is not a number"),
        ("0415592 (2)\n", "line 1: '0415592 (2)' seems to hold two numbers"),
        ("0415592 0415593\n", "line 1: '0415592 0415593' seems to hold two"),
        ("1. 0415592\n3. 1241\n", "line 1: '1. 0415592' seems to start with its place"),
        ("1 - 0415592\n2 - 1241\n", "line 1: '1 - 0415592' seems to start with its place"),
        ("1: 0415592\n3: 1241\n", "line 1: '1: 0415592' seems to start with its place"),
        ("1 0415592\n2 1241\n4 106\n", "line 1: '1 0415592' seems to start with its place"),
        ("yes\nno\nagent\n1\n2\n", "line 1: 'yes' is not a number; to choose among words"),
        ("sales\nbilling\n1\n", "line 1: 'sales' is not a number; to choose among words"),
        ("1\n2\nagent\n", "line 3: 'agent' is not a number; to choose among words"),
        ("Ann,12\nBob,unknown\nCy,13\n", "line 2: 'unknown' is not a number"),
        ("415592.000\n", "spreadsheet has rewritten"),
        ("42.0\n", "spreadsheet has rewritten"),
    ],
)
def test_an_unclear_choices_file_is_refused_with_the_line(tmp_path, saved, cause):
    (tmp_path / "choices").write_text(saved)
    with pytest.raises(UsageError, match=re.escape(cause)):
        read_choices(tmp_path / "choices")


@pytest.mark.parametrize(
    "saved",
    [
        "B7XK42\nQWRTZP\n123456\n",
        "b7xk42\r\nQWR-TZP\r\n\r\n123 456",
        "Bookings for May\n\nCODE\nB7X K42\nQWRTZP\n123456\n",
        "name;booking\nANN;B7XK42\nBob;QWRTZP\nCy;123456\n",
        "b7-xk-42\nQWRTZP\n123456\n",
        "1. B7XK42\n2. QWRTZP\n3. 123456\n",
        "1,B7XK42\n2,QWRTZP\n3,123456\n",
    ],
)
def test_choices_may_have_letters(tmp_path, saved):
    (tmp_path / "choices").write_text(saved)
    assert read_choices(tmp_path / "choices") == ["B7XK42", "QWRTZP", "123456"]


@given(st.text('0129 ,;\t\n\r"-.E+#a٤\0', max_size=30))
def test_any_choices_file_gives_digits_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed-choices"
    path.write_text(text, encoding="utf-8")
    try:
        assert all(re.fullmatch("[0-9A-Z]+", choice) for choice in read_choices(path))
    except AsrOracleError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("saved", "skipped"),
    [
        ("Accounts,2024\nname,account\nAnn,12\n", "line 1: 'Accounts, 2024'"),
        ("Branch,17\nname,account\nAnn,12\n", "line 1: 'Branch, 17'"),
        ("Stand;31.12.2024\n\nKunde;Konto\nAnn;12\n", "line 1: 'Stand, 31.12.2024'"),
        ("billing\n12\n", "line 1: 'billing' .* --grammar"),
        ("Ann 1987\n12\n", "line 1: 'Ann 1987'"),
        ("name,account\nAnn,12\nTotal,1\n", "line 3: 'Total, 1'"),
        ("12\n#13\n", "line 2: '#13'"),
    ],
)
def test_a_skipped_line_that_might_be_a_choice_is_named(tmp_path, saved, skipped):
    (tmp_path / "choices").write_text(saved)
    with pytest.warns(AsrOracleWarning, match=skipped):
        assert read_choices(tmp_path / "choices") == ["12"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved", ["PIN\n12\n", "# 2024\nKunde,Konto\nAnn,12\n"])
def test_a_header_and_a_comment_need_no_warning(tmp_path, saved):
    (tmp_path / "choices").write_text(saved)
    assert read_choices(tmp_path / "choices") == ["12"]
