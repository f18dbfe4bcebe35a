"""A spreadsheet is known by its content, and every reader of tables says to save it as CSV."""

import zipfile

import pytest

PARTS = {
    "runs.xlsx": {"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"},
    "runs.ods": {"mimetype": "application/vnd.oasis.opendocument.spreadsheet"},
    "renamed.csv": {"xl/worksheets/sheet1.xml": "<worksheet/>"},
}


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize(
    "command", ["import", "measure --prompts", "measure --sensor none --rate 1 --workload"]
)
def test_it_says_to_save_it_as_csv(ecocompute, name, command):
    with zipfile.ZipFile(ecocompute.folder / name, "w") as archive:
        for part, content in PARTS[name].items():
            archive.writestr(part, content)
    said = ecocompute(*command.split(), name).expect(3).stderr
    assert f"{name} is a spreadsheet" in said and "as CSV" in said


def test_another_archive_is_not_called_a_spreadsheet(ecocompute):
    with zipfile.ZipFile(ecocompute.folder / "runs.zip", "w") as archive:
        archive.writestr("runs.csv", "gpu,model\n")
    assert "unpack it" in ecocompute("import", "runs.zip").expect(3).stderr
