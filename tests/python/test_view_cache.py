"""The cache is only for speed: whatever becomes of it, refreshes stay incremental and right."""

import shutil

import pytest

import upwell
from support.rows import difference
from support.sessions import connect, records

# Smaller files are never cached on disk.
ROWS = 20_000
QUERY = "SELECT region, sum(amount), max(note) FROM sale JOIN shop USING (shop) GROUP BY region"


def build(folder):
    with connect(folder) as lake:
        lake.execute(f"""
            CREATE TABLE shop AS SELECT i AS shop, i % 50 AS region FROM range({ROWS}) r(i);
            CREATE TABLE sale AS
                SELECT i * 7 % {ROWS} AS shop, i AS amount, md5(i::STRING) AS note FROM range({ROWS}) r(i);
            CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS {QUERY}""")


def change_and_refresh(folder, step):
    with connect(folder) as lake:
        lake.execute(f"""
            UPDATE shop SET region = region + 1 WHERE shop % 97 = {step};
            DELETE FROM sale WHERE amount % 101 = {step}""")
        assert records(lake, "REFRESH MATERIALIZED VIEW v")[0]["refresh_mode"] == "INCREMENTAL"
        assert difference(lake.execute("FROM v").fetchall(), lake.execute(QUERY).fetchall()) is None


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def bytes_in(folder):
    return sum(path.stat().st_size for path in files_in(folder))


def with_middle_inverted(content):
    quarter = len(content) // 4
    return content[:quarter] + bytes(byte ^ 0xFF for byte in content[quarter : 2 * quarter]) + content[2 * quarter :]


DAMAGES = {
    "emptied": lambda contents: [b""] * len(contents),
    "truncated": lambda contents: [content[: len(content) // 2] for content in contents],
    "zeroed": lambda contents: [bytes(len(content)) for content in contents],
    "partly_overwritten": lambda contents: map(with_middle_inverted, contents),
    "swapped": lambda contents: contents[1:] + contents[:1],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_files(tmp_path, damage):
    build(tmp_path / "lake")
    files = files_in(tmp_path / "cache")
    assert len(files) > 1
    for path, content in zip(files, DAMAGES[damage]([path.read_bytes() for path in files]), strict=True):
        path.write_bytes(content)
    change_and_refresh(tmp_path / "lake", 1)
    change_and_refresh(tmp_path / "lake", 2)


def test_a_deleted_cache_is_made_again(tmp_path):
    build(tmp_path / "lake")
    shutil.rmtree(tmp_path / "cache")
    change_and_refresh(tmp_path / "lake", 1)
    assert files_in(tmp_path / "cache")


def test_a_cache_deleted_under_an_open_connection(tmp_path, lake):
    build(tmp_path / "lake")
    change_and_refresh(tmp_path / "lake", 1)
    shutil.rmtree(tmp_path / "cache")
    lake.execute("INSERT INTO sale FROM sale; REFRESH MATERIALIZED VIEW v")
    assert difference(lake.execute("FROM v").fetchall(), lake.execute(QUERY).fetchall()) is None


def test_a_lake_made_again_in_the_same_folder_does_not_see_the_old_rows(tmp_path):
    build(tmp_path / "lake")
    change_and_refresh(tmp_path / "lake", 1)
    shutil.rmtree(tmp_path / "lake")
    build(tmp_path / "lake")
    change_and_refresh(tmp_path / "lake", 2)


def test_a_folder_that_cannot_be_written(tmp_path):
    # A file in its place stops root too, which permissions would not.
    (tmp_path / "cache").write_text("mine")
    build(tmp_path / "lake")
    change_and_refresh(tmp_path / "lake", 1)
    assert (tmp_path / "cache").read_text() == "mine"


def test_a_small_size_is_kept_to(tmp_path, monkeypatch):
    build(tmp_path / "unlimited")
    budget = bytes_in(tmp_path / "cache") // 2
    monkeypatch.setenv("UPWELL_CACHE_DIR", str(tmp_path / "small"))
    monkeypatch.setenv("UPWELL_CACHE_SIZE", f"{budget}B")
    for step in range(4):
        build(tmp_path / f"lake{step}")
        change_and_refresh(tmp_path / f"lake{step}", step)
        assert 0 < bytes_in(tmp_path / "small") <= budget


def test_a_size_of_zero_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("UPWELL_CACHE_SIZE", "0")
    build(tmp_path / "lake")
    change_and_refresh(tmp_path / "lake", 1)
    assert not (tmp_path / "cache").exists()


def test_a_bad_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("UPWELL_CACHE_SIZE", "plenty")
    with pytest.raises(upwell.Error, match='UPWELL_CACHE_SIZE is "plenty"'):
        connect(tmp_path / "lake")
