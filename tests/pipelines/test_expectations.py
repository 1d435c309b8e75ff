import pytest

pytestmark = pytest.mark.usefixtures("sales")

CHECKED = """
    @dlt.expect("in 'a'", "shop = 'a'")
    @dlt.table
    @dlt.expect_all_or_drop({{"large": "amount >= 10", "odd": "id % 2 = 1"}})
    @dlt.expect_or_fail("has_id", "id > 0")
    def checked():
        return dlt.{read}("sales")

    @dlt.table
    def below():
        return dlt.read("checked").select("id")

    @dlt.table
    def beside():
        return dlt.read("sales").select("id")
"""


@pytest.mark.parametrize(
    ("read", "second_counts"),
    [("read", [(5, 0), (2, 3), (3, 2), (4, 1)]), ("read_stream", [(2, 0), (0, 2), (1, 1), (2, 0)])],
)
def test_each_expectation_counts_every_row(pipeline, read, second_counts):
    pipeline.write(CHECKED.format(read=read))
    pipeline.run()
    assert pipeline.tallies() == [
        ("checked", "has_id", 3, 0),
        ("checked", "in 'a'", 2, 1),
        ("checked", "large", 2, 1),
        ("checked", "odd", 2, 1),
    ]
    pipeline.lake.execute("INSERT INTO sales VALUES (5, NULL, 70), (7, 'b', NULL)")
    pipeline.run()
    assert [row[2:] for row in pipeline.tallies()] == second_counts
    assert pipeline.rows("FROM below") == [(1,), (5,)]


@pytest.mark.parametrize("read", ["read", "read_stream"])
def test_a_failure_stops_only_its_branch(pipeline, read):
    pipeline.write(CHECKED.format(read=read))
    pipeline.run()
    # The second row would be dropped too, which must not hide it.
    pipeline.lake.execute("INSERT INTO sales VALUES (5, 'a', 70), (-2, 'zed', 1)")
    error = pipeline.fail()
    assert "has_id" in error
    assert '"shop":"zed"' in error
    assert pipeline.modes() == {"checked": "FAILED", "below": "SKIPPED", "beside": "INCREMENTAL"}
    assert pipeline.rows("SELECT id FROM checked") == pipeline.rows("FROM below") == [(1,)]


@pytest.mark.parametrize("read", ["read", "read_stream"])
def test_a_view_has_expectations(pipeline, read):
    pipeline.write(f"""
        @dlt.view
        @dlt.expect_or_drop("large", "amount >= 10")
        def large():
            return dlt.{read}("sales")

        @dlt.table
        def kept():
            return dlt.{read}("large").where("id > 1").select("id")
    """)
    pipeline.run()
    assert pipeline.rows("FROM kept") == [(2,)]
    assert [row[2:] for row in pipeline.tallies()] == [(2, 1)]


@pytest.mark.parametrize("read", ["read", "read_stream"])
def test_rows_that_the_query_drops_are_not_checked(pipeline, read):
    pipeline.lake.execute("CREATE TABLE open_shops AS SELECT 'a' AS shop")
    pipeline.write(f"""
        @dlt.table
        @dlt.expect_or_fail("large", "amount >= 10")
        def checked():
            return dlt.{read}("sales").join(dlt.read("open_shops"), "shop").where("id % 10 <> 4")
    """)
    pipeline.run()
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'a', 1), (5, 'b', 1), (6, 'a', 60)")
    pipeline.run()
    assert pipeline.rows("SELECT id FROM checked") == [(1,), (2,), (6,)]
    assert pipeline.modes() == {"checked": "INCREMENTAL"}
    assert [failed for *_, failed in pipeline.tallies()] == [0]


@pytest.mark.parametrize("read", ["read", "read_stream"])
def test_a_view_fails_even_if_its_reader_would_drop_the_row(pipeline, read):
    pipeline.write(f"""
        @dlt.view
        @dlt.expect_or_fail("large", "amount >= 10")
        def large():
            return dlt.{read}("sales")

        @dlt.table
        def kept():
            return dlt.{read}("large").where("shop = 'a'")
    """)
    assert "the expectation large failed" in pipeline.fail()
    assert pipeline.modes() == {"large": "FAILED", "kept": "SKIPPED"}
