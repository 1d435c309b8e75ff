"""DataFrame programs and Spark SQL queries, which are held against Spark and against recomputation."""

TABLES = {
    "o": """
        SELECT id, c, k, CAST(m AS DECIMAL(10,2)) m, double(d) d, timestamp(ts) ts, tags, map('n', id) kv,
               named_struct('x', id % 2, 's', k) st
        FROM VALUES (1, 1, 'a', 10.25, '1.5', '2024-01-01 00:10:00', array('p', 'q')),
                    (2, 1, 'b', 5.10, 'NaN', '2024-01-01 00:50:00', array()),
                    (3, 2, 'a', NULL, '-2', '2024-01-01 03:00:00', NULL),
                    (4, NULL, NULL, 7.00, NULL, NULL, array('q', NULL)),
                    (5, 2, 'a', 0.33, '8', '1969-12-31 23:20:00', array('r')),
                    (6, 9, 'b', 7.00, '4', '2024-01-03 12:00:00', array('p')),
                    (7, 1, 'a', 1.01, '0.25', '2024-01-02 12:00:00', array('p')) AS t(id, c, k, m, d, ts, tags)""",
    "u": "SELECT * FROM VALUES (1, 'ann', NULL), (2, 'bo', 1), (3, 'cy', 1), (NULL, 'di', 2) AS t(c, name, boss)",
}

ROW_OPERATORS = [
    "o.select('*', 'st.*', o.id + 1).withColumnRenamed('K', 'kind').drop('ts', o.m, 'nothing').filter('id > 1')",
    "o.withColumns({'id': col('id') * 2, 'e': col('id')}).select('e', 'id').filter(col('m') > 5).toDF('a', 'b')",
    "o.selectExpr('id + 1 AS n', 'n * 2 twice', 'st.s').hint('broadcast').repartition(2).coalesce(1).cache()",
    "o.select(o.colRegex('`(id|k)`'), lit(1).alias('one'), lit('x')).distinct()",
    "o.select('c', 'k').dropDuplicates().union(o.dropDuplicates(['id']).select('id', lit('z')))",
    "o.na.fill(0).na.fill('none').na.replace({'a': 'A'}).fillna({'m': 1.5, 'c': 2}).replace(7, 8, ['m', 'id'])",
    "o.na.drop().select('id').union(o.dropna(thresh=2, subset=['c', 'm', 'd']).select('id'))",
    "o.select('id', F.explode('tags'), F.posexplode_outer('kv').alias('p', 'a', 'b'))",
    "o.withColumn('t', F.explode_outer('tags')).select('id', 't', F.inline(F.array('st', 'st')))",
    "o.selectExpr('id', \"stack(2, 'c', c, 'id', id)\")",
    "o.unpivot('id', ['c', 'm'], 'what', 'value')",
    "o.select('id', F.window('ts', '1 hour'))",
    "o.to(T.StructType().add('k', 'string').add('id', 'long'))",
]
JOINS = [
    *(f"o.select('id', 'c').join(u, 'c', '{kind}')" for kind in ["inner", "left", "right", "full", "semi", "anti"]),
    "o.join(u, 'c', 'full').select('c', o.c, u.c, 'id')",
    "o.join(u.withColumn('one', lit(1)), o.c == u.c, 'left').drop(u.c).select('c', 'one')",
    "u.alias('a').join(u.alias('b'), col('a.boss') == col('b.c')).select('a.*', col('b.name').alias('chief'))",
    "(lambda b: u.join(b, u.c == b.c).select(u.name, b.n))(u.groupBy('c').agg(F.count('*').alias('n')))",
    "o.filter('id < 6').join(u, 'c').join(u.select('boss', col('c').alias('n')), 'boss', 'right').select('id', 'n')",
    "o.join(u, 'c', 'left').withColumnRenamed('c', 'n').filter('c = 9').select('n')",
    "o.join(u, 'c').select(o['*'], u['*'])",
    "o.select('id').crossJoin(u.agg(F.max('c')))",
    "u.alias('a').where(o.where(col('c') == col('a.c').outer()).exists())",
    "u.select('name', o.select(F.max('id')).scalar().alias('top'))",
]
SETS = [
    "o.select('id', 'k').unionByName(u.select('name', col('c').alias('id')), True).unionByName(o.select('k'), True)",
    "o.select('st').unionByName(o.select(F.struct(col('k').alias('s'), col('m').alias('x')).alias('st')))",
    *(f"o.select('c').{name}(u.select('boss'))" for name in ["intersect", "intersectAll", "subtract", "exceptAll"]),
]
AGGREGATES = [
    "o.groupBy('k').agg(F.sum('m'), F.avg('m'), F.avg('id'), F.sum('id'), F.count('*'), F.countDistinct('c', 'm'), "
    "F.sum_distinct('m'), F.min('ts'), F.max('d'), F.max_by('m', 'id'), F.min_by('k', 'ts'), F.count_if(o.id > 2), "
    "F.bool_or(o.id > 6), F.bit_xor('id'), F.sum('m') / F.count('m'), F.approx_count_distinct('c'), F.avg('d'))",
    "o.groupBy('k').agg(F.stddev('id'), F.var_pop('m'), F.median('m'), F.percentile('id', [0.25, 0.5]), "
    "F.percentile_approx('id', 0.5), F.skewness('id'), F.kurtosis('id'), F.covar_samp('id', 'm'), F.mode('c', True), "
    "F.corr('id', 'm'), F.regr_slope('m', 'id'), F.regr_count('m', 'id'), F.regr_r2('m', 'id'), F.product('id'))",
    "o.groupBy('k').agg(F.sort_array(F.collect_list('c')).alias('l'), F.sort_array(F.collect_set('c')).alias('s'), "
    "F.max(F.struct('m', 'id')), F.min(F.struct('m', 'id')))",
    "o.groupBy((col('id') % 2).alias('odd'), 'st.s', lit(1)).count().filter('count > 1')",
    "o.filter('id < 0').agg({'id': 'count', 'm': 'sum'})",
    "o.select(F.max('id') + 1)",
    "o.groupBy('k').agg(F.stddev('d'), F.var_pop('d'), F.try_sum('id'), F.try_avg('m')).filter(F.sum('m') > 7)",
    "o.groupBy(F.window('ts', '1 hour')).count().groupBy(F.window('window', '1 day')).sum('count')",
    "o.groupBy(F.window('ts', '1 hour')).count().select(F.window_time('window'))",
    "o.groupBy('k').pivot('ts').agg(F.max('id'))",
    "o.groupBy('k').sum('id', 'm')",
    "o.rollup('k', 'c').agg(F.sum('id'), F.grouping('k'), F.grouping_id())",
    "o.filter('id < 0').cube('k', 'c').count()",
    "o.groupBy('c').pivot('k', ['a', 'b', 'z']).agg(F.sum('m'), F.count('id').alias('n'))",
    "o.groupBy('c').pivot('k').count()",
    "o.groupBy('c').pivot('k', ['a', 'b']).agg(F.max('ts'), F.countDistinct('m'))",
    "o.groupBy(F.window('ts', '2 hours', '45 minutes', '5 minutes'), 'k').count()",
    "o.groupBy(F.window('ts', '1 day').alias('w')).agg(F.sum('m')).select('w.start', 'sum(m)')",
]
WINDOWS = [
    "(lambda w: o.select('id', F.row_number().over(w), F.rank().over(w), F.dense_rank().over(w), F.ntile(2).over(w), "
    "F.percent_rank().over(w), F.cume_dist().over(w), F.sum('m').over(w), F.avg('m').over(w), "
    "F.first('m', True).over(w), F.last('m').over(w), F.collect_list('m').over(w)))"
    "(Window.partitionBy('k').orderBy(F.desc('m'), 'id'))",
    "(lambda w: o.select('id', *(e.alias(f'e{n}') for n, e in enumerate([F.lag('m').over(w), "
    "F.lead('m', 2, 0).over(w), "
    "F.nth_value('m', 2, True).over(w), F.avg('m').over(w.rowsBetween(-2, 0)), F.last('k', True).over(w), "
    "F.count('*').over(w.rangeBetween(-1, 2)), F.max('m').over(w.rowsBetween(1, Window.unboundedFollowing)), "
    "col('m') / F.sum('m').over(Window.partitionBy('k')), F.sum(F.lag('id').over(w)).over(w)]))))"
    "(Window.orderBy('id'))",
    "o.withColumn('n', F.row_number().over(Window.partitionBy('k').orderBy('m', 'id'))).filter('n = 1').select('id')",
]
QUERIES = [
    "SELECT k, sum(m) s, count(*) FILTER (WHERE id > 2), count(DISTINCT c) FROM o GROUP BY 1 "
    "HAVING s > 7 AND max(id) > 1",
    "SELECT id % 2 AS odd, (id % 2) + 1, sum(sum(m)) OVER (ORDER BY id % 2) AS running FROM o GROUP BY odd",
    "SELECT k, c, avg(m), grouping(c) FROM o GROUP BY GROUPING SETS ((k, c), (k), ())",
    "SELECT k, c, count(*) FROM o GROUP BY k, ROLLUP (c) UNION ALL SELECT k, c, 1 FROM o GROUP BY k, c WITH CUBE",
    "SELECT st.s, 1 AS one, max(id) FROM o GROUP BY ALL",
    "SELECT window.start, count(*) FROM o GROUP BY window(ts, '1 hour')",
    "WITH a(n, c) AS (SELECT id, c FROM o), b AS (SELECT x.n FROM a x JOIN a y ON x.n = y.c) SELECT * FROM b, b AS d",
    "WITH RECURSIVE r(c, depth) AS (SELECT c, 0 FROM u WHERE boss IS NULL UNION ALL "
    "SELECT u.c, depth + 1 FROM u JOIN r ON u.boss = r.c) SELECT * FROM r",
    "SELECT name, (SELECT sum(m) FROM o WHERE o.c = u.c) AS spent FROM u WHERE EXISTS (SELECT 1 FROM o WHERE c = u.c)",
    "SELECT id FROM o WHERE c NOT IN (SELECT boss FROM u WHERE boss > 1) AND m > (SELECT avg(m) FROM o) "
    "OR (c, id) IN (SELECT boss, c FROM u)",
    "SELECT id, id IN (SELECT c FROM u) AS a, id NOT IN (SELECT c FROM u) AS b, DATE '2020-01-01' FROM o",
    "SELECT id, m / 3 / 7 / 9 / (SELECT sum(m) FROM o) AS share FROM o",
    "SELECT c, u.*, o.c FROM o LEFT JOIN u USING (c)",
    "SELECT * EXCEPT (boss) FROM u NATURAL JOIN (SELECT c, id FROM o) LEFT ANTI JOIN u v ON v.boss = id",
    "SELECT id, e.tag, p FROM o LATERAL VIEW OUTER explode(tags) e AS tag LATERAL VIEW posexplode(kv) AS p, a, b",
    "SELECT name, n FROM u, LATERAL (SELECT count(*) n FROM o WHERE o.c = u.c)",
    "SELECT id, t FROM o, LATERAL explode(tags) AS e(t)",
    "SELECT * FROM (SELECT c, k, m FROM o) PIVOT (sum(m) FOR k IN ('a' AS first, 'b'))",
    "SELECT * FROM (SELECT id, c, id * 2 AS twice FROM o) UNPIVOT (v FOR what IN (c, twice AS double))",
    "SELECT id, sum(m) OVER w AS s, lag(k) IGNORE NULLS OVER w AS l, "
    "count(*) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW) AS n "
    "FROM o WINDOW w AS (ORDER BY id)",
    "SELECT c FROM o UNION SELECT m FROM o INTERSECT SELECT 7 EXCEPT ALL SELECT 9",
    "SELECT k, listagg(id, '-') WITHIN GROUP (ORDER BY id DESC) AS l, "
    "percentile_cont(0.3) WITHIN GROUP (ORDER BY m) AS p, any(id > 6), every(id > 1) FROM o GROUP BY k",
]
UDFS = [
    "o.select(F.udf(lambda k, m: f'{k}{m}')('k', 'm'), F.udf(lambda c: c and c / 2, 'int')('c').alias('wrong_type'), "
    "F.udf(lambda st, tags, kv: (st.x + kv['n'], tags), 'n int, t array<string>')('st', 'tags', 'kv').alias('nested'), "
    "F.udf(lambda ts: ts and ts.replace(minute=0), 'timestamp')('ts').alias('hour'), "
    "F.udf(lambda: 1, 'long')().alias('one'), "
    "F.udf(lambda m: m and m / 3, 'decimal(9,3)')('m').alias('third'))",
    "o.groupBy(F.pandas_udf(lambda k: k.str.upper(), 'string')('k').alias('key'))"
    ".agg(F.sum(F.pandas_udf(lambda a, b: a * b, 'double')('c', 'id')).alias('total'))",
]
ORDERED = [
    "o.orderBy(F.desc('m'), 'id').select('id').limit(4).offset(1)",
    "o.select('id').orderBy(col('m').asc_nulls_last(), -col('id')).withColumn('n', col('id') + 1)",
    "o.orderBy('m', 'id').limit(5).filter('id > 1').select('k', 'id')",
    "o.orderBy(F.desc('id')).groupBy('k').agg(F.first('m'), F.last('m', True), F.collect_list('id')).sort('k')",
    "SELECT -id AS id, k FROM o ORDER BY k DESC, id, 1 LIMIT 5 OFFSET 1",
    "SELECT k FROM o GROUP BY k ORDER BY sum(m) DESC",
    "SELECT DISTINCT c + 1 AS n, k FROM o ORDER BY n, k NULLS LAST",
    "SELECT c FROM o UNION ALL SELECT boss FROM u ORDER BY 1 LIMIT 6",
]
WITHOUT_TABLES = [
    "spark.range(1, 10, 4)",
    "spark.createDataFrame([(1, 'a', [1.5], {'k': 1}, (2, datetime.date(2020, 1, 2))), (2, None, None, None, None)], "
    "'i int, s string, a array<double>, m map<string,int>, st struct<x:long,d:date>')",
    "spark.createDataFrame([(1, decimal.Decimal('1.5'), True)], ['a', 'b', 'c'])",
    "spark.createDataFrame([], 'a int')",
    "SELECT * FROM VALUES (1, 'a'), (2.5, NULL) AS t(a, b), range(2), explode(array(1, 2))",
]

OVER_TABLES = ROW_OPERATORS + JOINS + SETS + AGGREGATES + WINDOWS + QUERIES + UDFS
