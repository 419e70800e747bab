import csv
import io

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import iconet

CLEAN = "id,mood,bmi,note\n007,1,19.5,café – ok\n012,,22.25,None\n100,3,30,\n"
ROWS = [("007", 1, 19.5, "café – ok"), ("012", None, 22.25, "None"), ("100", 3, 30.0, None)]


@pytest.fixture
def read(tmp_path):
    def from_text(content, name="f.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return iconet.read(tmp_path / name, **options)

    return from_text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("19.5", '"19,5"').replace("22.25", '"22,25"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n012", "\n,,,\n012"),
        CLEAN.replace("012,,", "012,NA,"),
        CLEAN.rstrip(),
        CLEAN + "Total,4,71.75,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Sleep study\n\n" + CLEAN,
        "Sleep study,,,\nExported,2024-01-01,,\n,,,\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    table = read(content).table
    assert (table.columns, table.rows()) == (["id", "mood", "bmi", "note"], ROWS)


def test_the_encoding_can_be_named(read):
    assert read("город,n\nМосква,1\n".encode("cp1251"), encoding="cp1251").table.row(0) == ("Москва", 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no answers"),
        ("1,2\n3,4\n", "Add a header row"),
        ("a,b,c\n1,2,3\n1,2\n4,5,6\n", "line 3 has 2 cells where 3"),
        ("a,b,c\n1,2,3\n4,5,6\n1,2,3,4\n", "line 4 has 4 cells where 3"),
        ("a,b\n1,2,5\n3,4,5\n", "line 2 has 3 cells where 2"),
        ('a,b\n1,"x\n2,y\n3,z\n', "quote"),
        (b"PK\x03\x04 not a workbook", "unzip"),
        (b"PAR1 cut short", "Cannot read"),
        (b"$FL2 cut short", "Cannot read"),
    ],
)
def test_a_broken_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(iconet.InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(iconet.InputError, match=r"nothing\.csv: No such file"):
        iconet.read(tmp_path / "nothing.csv")


def test_a_word_far_down_a_numeric_column_is_kept(read):
    table = read("id,q\n" + "".join(f"{i},{i % 4}\n" for i in range(1, 3000)) + "0099,refused\n").table
    assert table.row(-1) == ("0099", "refused")


def test_a_number_that_could_be_either_is_not_guessed(read):
    content = "id;pay\n1;1,250\n2;980\n"
    with pytest.raises(iconet.InputError, match="1,250, which could be a decimal or over a thousand"):
        read(content).column("pay")
    assert read(content, decimal=",").table["pay"].to_list() == [1.25, 980]
    assert read(content, decimal=".").table["pay"].to_list() == [1250, 980]
    assert read("bmi;pay\n19,5;1.250\n20;980\n").table["pay"].to_list() == [1250, 980]


def test_ticked_options_are_not_taken_for_decimals(read):
    assert read('id,ticked\n1,"1,3"\n2,2\n3,"2,4"\n').column("ticked").to_list() == ["1,3", "2", "2,4"]
    with pytest.raises(iconet.InputError, match="two ticked options"):
        read("bmi;ticked\n19,5;1,3\n20;2,4\n").column("ticked")
    assert read('bmi,hours\n"19,5","1,5"\n20,2\n').table["hours"].to_list() == [1.5, 2]


def test_an_answer_that_reads_like_a_header_is_an_answer(read):
    assert len(read("id,arm,result\n1,a,Response\n2,b,None\n3,a,Response\n").table) == 3


def test_previews_are_left_out_of_any_format(tmp_path):
    pl.DataFrame({"ResponseId": ["a", "b", "c"], "Status": [1, 0, 8]}).write_parquet(tmp_path / "q.parquet")
    assert iconet.read(tmp_path / "q.parquet").table["ResponseId"].to_list() == ["b"]


def test_a_repeated_name_picks_no_column_by_accident(read):
    survey = read("q,q,r\n1,2,3\n")
    assert survey.table.columns == ["q (1)", "q (2)", "r"]
    with pytest.raises(iconet.InputError, match="several columns are named 'q'"):
        survey.column("q")


@pytest.mark.parametrize(
    ("content", "columns", "labels"),
    [
        (
            "Respondent ID,How often?,,Age\n,Sleep,Eat,Response\n1,Never,Often,30\n",
            ["Respondent ID", "How often? - Sleep", "How often? - Eat", "Age"],
            {},
        ),
        ("V1,V2,Q1\nResponseID,Name,Sleep well?\nR_1,x,2\n", ["ResponseID", "Name", "Q1"], {"Q1": "Sleep well?"}),
        ("StartDate,Q1\nStart Date,Sleep well?\n2024-01-01,2\n", ["StartDate", "Q1"], {"Q1": "Sleep well?"}),
        (
            "submitdate. Date submitted,PHQ[SQ001]. Little interest\n2024-01-01,AO01\n",
            ["submitdate", "PHQ[SQ001]"],
            {"PHQ[SQ001]": "Little interest"},
        ),
    ],
)
def test_survey_tools_headers_are_understood(read, content, columns, labels):
    survey = read(content)
    assert (survey.table.columns, len(survey.table)) == (columns, 1)
    assert labels.items() <= survey.labels.items()


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbooks_answers_are_found_under_a_title_on_a_later_sheet(tmp_path):
    path = workbook(
        tmp_path / "b.xlsx", Notes=[["Read me"]], Data=[["Study"], [], ["id", "mood", "bmi", "note"], *ROWS]
    )
    assert iconet.read(path).table.rows() == ROWS


def test_a_formulas_error_is_no_gap(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(1, 1, ["id", 1, 2, 3])
        sheet.write_column(1, 2, ["q", 4])
        sheet.write_formula(3, 2, "=1/0", value="#DIV/0!")
        sheet.write_formula(4, 2, "=NA()", value="#N/A")
    assert iconet.read(tmp_path / "b.xlsx").table["q"].to_list() == ["4", "#ERROR!", None]


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "b.xlsx", One=[["a", "b"], [1, 2]], Two=[["a", "b"], [3, 4]])
    with pytest.raises(iconet.InputError, match="'One', 'Two'"):
        iconet.read(path)
    assert iconet.read(path, sheet="Two").table.row(0) == (3, 4)


WORDS = st.text(st.sampled_from('xyzé ,;"\n'), max_size=6).map(lambda text: f"a{text}b")


@given(
    st.lists(st.tuples(st.integers(-500, 500), st.none() | st.integers(0, 4), WORDS), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_wrote_is_read_back(read, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("number", "code", "words"), *rows])
    assert read(text.getvalue().encode(encoding)).table.rows() == rows


@given(st.text(st.sampled_from('ab1.,;"\n \t'), max_size=40))
def test_any_text_gives_a_table_or_a_message(read, text):
    try:
        assert len(read(text).table) > 0
    except iconet.InputError as error:
        assert "f.csv" in str(error)  # noqa: PT017


@pytest.fixture
def files(tmp_path):
    def write(*contents):
        for number, content in enumerate(contents):
            (tmp_path / f"{number}.csv").write_text(content)
        return [tmp_path / f"{number}.csv" for number in range(len(contents))]

    return write


def test_files_are_stacked_and_joined_and_nobody_is_lost(files):
    survey = iconet.read(*files("id,a\n2,20\n1,10\n", "id,b\n1,x\n4,y\n", "a,id\n30,3\n"))
    assert survey.table.rows() == [(2, 20, None), (1, 10, "x"), (3, 30, None), (4, None, "y")]
    assert survey.table["id"].dtype == pl.Int64


@pytest.mark.parametrize(
    ("contents", "id", "message"),
    [
        (("id,a\n1,1\n", "key,b\n1,2\n"), None, "share no column"),
        (("id,a,b\n1,1,1\n", "id,a,c\n1,2,1\n"), None, "Name the id column"),
        (("id,a,b\n1,1,1\n", "id,a,c\n1,2,1\n"), "id", "disagree for id 1"),
        (("id,a\n1,1\n1,2\n", "id,b\n1,2\n1,3\n"), None, "several rows in both"),
        (("id,a\n1,1\n", "id,b\n2,2\n"), None, "occurs in another file"),
        (("id,a\n007,1\n100,1\n", "id,b\n7,2\n100,2\n"), None, "leading zeros"),
    ],
)
def test_a_doubtful_join_is_refused(files, contents, id, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.read(*files(*contents), id=id)


def test_two_years_with_other_people_and_partly_other_columns_are_joined(files):
    years = files("id,age,old\n1,30,x\n", "id,q\n2,0\n", "id,age\n2,40.5\n", "id,q,new\n1,3,y\n")
    assert iconet.read(*years).table["id", "age", "q"].rows() == [(1, 30, 3), (2, 40.5, 0)]
