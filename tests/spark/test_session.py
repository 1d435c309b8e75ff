"""The session without a server: actions, errors, the shape of the SQL, streams and UDFs."""

import datetime
import inspect
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pandas
import pyarrow
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import Row, SparkSession, Window
from pyspark.sql import functions as fn

from support.translation import LakeHost
from upwell import spark as translation
from upwell.spark import AnalysisError, Frame, TimeWindow, UnsupportedError, make_session, to_frame

HOUR = datetime.timedelta(hours=1)


@pytest.fixture
def t(lake, session):
    lake.execute("CREATE TABLE t AS SELECT range::INT i, 'k' || range % 2 k, to_timestamp(range) ts FROM range(3)")
    return session.table("t")


def test_actions(t, capsys):
    rows = t.select("i", fn.struct("k").alias("s"), fn.lit(Decimal("1.50")).alias("m")).orderBy(fn.desc("i"))
    assert rows.dtypes == [("i", "int"), ("s", "struct<k:string>"), ("m", "decimal(3,2)")]
    assert rows.first() == Row(i=2, s=Row(k="k0"), m=Decimal("1.50"))
    assert (rows.count(), rows.isEmpty(), rows.isStreaming) == (3, False, False)
    assert [row.i for row in rows.take(2) + rows.tail(1) + list(rows.toLocalIterator())] == [2, 1, 0, 2, 1, 0]
    assert rows.toPandas()["i"].tolist() == rows.toArrow()["i"].to_pylist() == [2, 1, 0]
    rows.drop("m").show(1)
    assert (
        capsys.readouterr().out
        == "+---+----+\n|  i|   s|\n+---+----+\n|  2|{k0}|\n+---+----+\nonly showing top 1 row\n"
    )


def test_a_query_keeps_the_temporary_view_that_it_was_written_over(session, t):
    t.createOrReplaceTempView("v")
    before = session.sql("SELECT * FROM v")
    session.sql("SELECT * FROM V WHERE i > 0").createOrReplaceTempView("v")
    assert (before.count(), session.table("v").count()) == (3, 2)
    assert session.catalog.tableExists("v") and session.catalog.dropTempView("v")
    assert not session.catalog.tableExists("v")


def test_parameters(session, t):
    assert session.sql("SELECT max(i) + :a AS n FROM {rows}", args={"a": 5}, rows=t).collect() == [Row(n=7)]
    assert session.sql("SELECT ? AS a, ? AS b", args=[1, "it's"]).collect() == [Row(a=1, b="it's")]


def test_settings(lake):
    session = make_session(LakeHost(lake), {"given": "1"})
    session.conf.set("other", 2)
    assert [session.conf.get("given"), session.conf.get("other"), session.conf.get("none", None)] == ["1", "2", None]
    assert SparkSession.builder.getOrCreate() is session
    with pytest.raises(UnsupportedError, match="ansi"):
        session.conf.set("spark.sql.ansi.enabled", False)


@pytest.mark.parametrize(
    ("program", "error", "words"),
    [
        (lambda t: t.select("nope"), AnalysisError, "no column nope"),
        (lambda t: t.select("i").select("k"), AnalysisError, "no column k"),
        (lambda t: t.select(fn.monotonically_increasing_id()), UnsupportedError, "monotonically_increasing_id"),
        (lambda t: t.filter("i >"), AnalysisError, "syntax error"),
        (lambda t: t.sample(0.5), UnsupportedError, "sample"),
        (lambda t: t.join(t, t.i == t.i), AnalysisError, "ambiguous"),
        (lambda t: t.limit(1).join(t.limit(2).distinct(), t.i == t.i), AnalysisError, "ambiguous"),
        (lambda t: t.groupBy("k").agg(fn.col("i")), AnalysisError, "neither grouped"),
        (lambda t: t.sparkSession.sql("SELECT * FROM t TABLESAMPLE (1 ROWS)"), UnsupportedError, "SAMPLE"),
        (lambda t: t.sparkSession.sql("DROP TABLE t"), UnsupportedError, "not a query"),
    ],
)
def test_an_error_has_the_users_line(t, program, error, words):
    with pytest.raises(error, match=words) as raised:
        to_frame(program(t))
    assert raised.value.location == f"{__file__}:{inspect.getsourcelines(program)[1]}"
    assert isinstance(raised.value, AnalysisException)


def test_types_and_expressions_for_the_host(lake, session, t):
    kind = translation.parse_type("a ARRAY<MAP<STRING, DECIMAL(9,2)>> NOT NULL COMMENT 'x', `b c` STRUCT<t: TIMESTAMP>")
    [(spelled,)] = lake.execute(f"SELECT typeof(NULL::{translation.to_duckdb(kind)})").fetchall()
    assert translation.from_duckdb(spelled) == kind
    frame = to_frame(t)
    for test in ('k = "k0"', fn.col("k") == "k0"):
        sql = translation.to_expression(session, frame, test).sql
        assert lake.execute(f"SELECT count(*) FROM ({frame.sql}) WHERE {sql}").fetchall() == [(2,)]
    assert translation.to_dataframe(session, frame).filter("i > 0").count() == 2


def test_long_chains_stay_small_and_give_the_same_text(t):
    def wide():
        rows = t
        for number in range(150):
            rows = rows.withColumn(f"c{number}", fn.col("i") + number).filter(fn.col("i") < 9)
        return to_frame(rows).sql

    assert wide().count("SELECT") == 1
    assert wide() == wide()
    deep, quotient = t.withColumn("x", fn.lit(1.0)), fn.col("i")
    for _ in range(30):
        deep, quotient = deep.withColumn("x", fn.col("x") + fn.col("x")), quotient / (fn.col("i") + 1)
    rows = deep.filter("i = 1").select("x", quotient.alias("q"))
    assert len(to_frame(rows).sql) < 20_000
    assert rows.collect() == [Row(x=2.0**30, q=0.5**30)]


class StagingHost(LakeHost):
    """Stores the input of each aggregate over a stream."""

    def watermark(self, frame, column, delay):
        return replace(frame, notes=((column, delay),))

    def aggregate(self, frame, window, apply):
        self.seen = (frame.notes, window)
        self.lake.execute(f"CREATE OR REPLACE TABLE stage AS {frame.sql}")
        return Frame.of_query((result := apply(Frame.of_table("stage", frame.fields))).sql, result.fields)


def test_the_host_cuts_a_stream_into_stages(lake, t):
    host = StagingHost(lake)
    session = make_session(host)
    stream = session.readStream.table("t").withWatermark("ts", "2 hours").filter("i > 0")
    rows = stream.groupBy(fn.window("ts", "1 hour"), stream.k).count().select(stream.k, "count")
    query = session.sql("""SELECT s.k, count(*) FROM STREAM(t) WATERMARK ts DELAY OF INTERVAL 2 HOURS s
                           WHERE i > 0 GROUP BY window(ts, '1 hour'), k""")
    assert stream.isStreaming
    for result in (rows, query):
        host.seen = None
        assert sorted(map(tuple, result.collect())) == [("k0", 1), ("k1", 1)]
        assert host.seen == ((("ts", 2 * HOUR),), TimeWindow("ts", HOUR, HOUR, 0 * HOUR))
        assert '"t"' not in to_frame(result).sql


def defined_by(rows):
    frame = to_frame(rows)
    [function] = [one for name, one in rows.sparkSession.client._host.functions.items() if name in frame.sql]
    return function


def test_udfs_become_functions_over_arrays(session, t):
    numbers = pyarrow.array([1, None, 3], pyarrow.int32())

    @fn.pandas_udf("double")
    def halve(values: pandas.Series) -> pandas.Series:
        return values / 2

    halved = defined_by(t.select(halve("i")))
    assert (halved.parameter_types, halved.return_type, halved.deterministic) == (("INTEGER",), "DOUBLE", True)
    assert halved.call(numbers).to_pylist() == [0.5, None, 1.5]
    pair = fn.udf(lambda i: i and (i, [str(i)]), "n long, texts array<string>").asNondeterministic()
    paired = defined_by(t.select(pair("i").alias("p")).select("p.n", "p.texts"))
    assert paired.call(numbers).to_pylist() == [{"n": 1, "texts": ["1"]}, None, {"n": 3, "texts": ["3"]}]
    assert not paired.deterministic
    session.udf.register("shown", lambda i: i)
    assert defined_by(session.sql("SELECT shown(i) FROM t")).call(numbers).to_pylist() == ["1", None, "3"]
    with pytest.raises(UnsupportedError, match="OVER"):
        to_frame(t.select(halve("i").over(Window.partitionBy("k"))))


def test_a_udfs_name_follows_its_code_and_not_its_place():
    def digest_of(source):
        program = f"from upwell.spark.digests import digest\n{source}\nprint(digest(f))"
        return subprocess.check_output([sys.executable, "-c", program])

    source = "WORDS = {'a', 'b', 'c'}\ndef known(x): return x in WORDS\ndef f(x): return known(x)"
    assert digest_of(source) == digest_of("\n\n" + source) != digest_of(source.replace("'c'", "'d'"))


def test_pandas_is_imported_only_when_it_is_used():
    program = """
import sys
from pyspark.sql import Window, functions as F
from upwell.spark import make_session, to_frame
spark = make_session(None)
to_frame(spark.range(3).groupBy("id").agg(F.expr("count(*)"), F.rank().over(Window.orderBy("id"))))
assert "pandas" not in sys.modules
import pandas
print(spark.createDataFrame(pandas.DataFrame({"at": pandas.to_datetime(["2024-01-01"]), "n": [1]})).dtypes)"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "[('at', 'timestamp'), ('n', 'bigint')]\n"


def test_qualify_filters_on_a_window(session, t):
    query = """SELECT i, rank() OVER (ORDER BY i) r FROM t
               QUALIFY row_number() OVER (PARTITION BY k ORDER BY -i) = 1 AND r > 1"""
    assert session.sql(f"{query} ORDER BY i").collect() == [Row(i=1, r=2), Row(i=2, r=3)]
