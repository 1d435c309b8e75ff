"""Calls of Spark's scalar functions, and the tables that they read."""

from upwell.spark import quote_value

DOCUMENTS = [
    '{"n":1,"s":"a\\u00e9\\n","d":1.5,"m":5.995,"b":true,"o":{"x":1,"y":"z"},"a":[1,null,3],"os":[{"x":1},{"x":2}]}',
    '{"n":"slow","s":12,"d":"1.5","m":"1,234.5","b":"true","o":{"x":"bad","y":"kept"},"os":[{"x":1.5},{"x":2},null]}',
    '{"n":1.0,"s":{"k": [1, 2.50]},"d":"NaN","m":1e9,"b":1,"o":7,"a":[],"os":{"x":1},"kv":{"p":1,"q":null}}',
    '{"n":3000000000,"s":true,"d":3,"m":12,"o":null,"a":[1,"x",3],"b":false,"N":4,"kv":{}}',
    '{"day":"2024-02-29","at":"2024-01-02T03:04:05.678+01:00","s":null,"n":""}',
    '{"day":"soon","at":1700000000,"s":"","o":{}}',
    '{"w":12345678901234567.891,"a":[[1],2],"os":[{"x":1},5,{"x":2}],"n":4,"b":true}',
    '{"kv":{"p":"x","q":2},"d":1e400,"s":1.50,"n":-0,"b":true,"w":1e2,"day":"2024-02-29T10:00:00"}',
    '{"o":{"x":[1,{"y":"in"}],"y":"out"},"s":1e-5,"d":NaN,"m":"","at":"2024-01-02"}',
    *('{"n":01}', "{n:1}", '{"s":"a\tb"}', '{"n":1}{"n":2}', '\n{"n" : 3, "s":"[{"}\n', '{"n":1,"s":"cut'),
    *("timeout", "", "  ", "null", "12", '"text"', "{}", "[]", '{"n":1', '{"n":1,}', ' {"n":2} trailing', None),
    *("{'n':5,'s':'it\"s'}", '[{"n":1},{"n":"x"}]', "[1,2,null]", '{"s":"a,}"}'),
]


def _texts(values):
    rows = (f"({at}, {'NULL' if text is None else _spark_text(text)})" for at, text in enumerate(values))
    return f"SELECT * FROM VALUES {', '.join(rows)} AS t(id, s)"


def _spark_text(text):
    return f"string(X{quote_value(text.encode().hex())})"


def _cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(" ; ")]


def _each(names, *arguments):
    return [f"{name}({one})" for name in names.split() for one in arguments]


def _for_each(case, words):
    return [case.format(word) for word in words.split()]


TABLES = {
    "numbers": """
        SELECT id, i, bigint(i) * 1000003 l, double(d) d, float(d) f, CAST(m AS DECIMAL(10,3)) m
        FROM VALUES (1, 25, '1.005', 12.345), (2, -15, '-2.5', -0.5), (3, 0, '0', 0), (4, NULL, NULL, NULL),
            (5, 1999, '1234567.875', 9999999.995), (6, 3, 'NaN', 2.5), (7, -1, '-Infinity', -12.355),
            (8, 20, '0.285', 0.125), (9, 64, '1e300', 150), (10, 7, '-1', 1) AS t(id, i, d, m)""",
    "times": """
        SELECT id, s, date(s) day, timestamp(s) ts, CAST(s AS TIMESTAMP_NTZ) ntz, i, zone
        FROM VALUES (1, '2024-02-29 23:59:59.5', 1, 'Asia/Kolkata'), (2, '1969-12-31 01:02:03.25', -13, 'UTC'),
            (3, '2021-01-03 00:00:00', 0, 'America/New_York'), (4, NULL, NULL, NULL),
            (5, '2024-03-31 02:30:00', 40, 'Europe/Berlin'), (6, '2024-10-27 02:30:00.123456', 7, 'Europe/Berlin'),
            (7, '2023-01-31 12:00:00', 1, NULL), (8, '2024-10-27 00:30:10', 1, 'UTC'),
            (9, '2024-03-30 01:30:00', 1, 'Asia/Tokyo'), (10, '2024-10-26 00:30:00', 1, 'UTC') AS t(id, s, i, zone)""",
    "spellings": _texts(
        [
            *("2024-02-29", "2023-02-29", "29/02/2024 13:05", "1/2/24", "20240229", "05-mar-2024", "", None, "junk"),
            *("2024-01-02T03:04:05.6+01:00", "2024-01-02T03:04:05.678Z", "March 5, 2024 12:07 AM", "2024-02-29 10:11"),
        ]
    ),
    "words": r"""SELECT * FROM VALUES (1, 'Hello big  World', 'l', 2), (2, '', '', 0), (3, NULL, 'a', 1),
        (4, ' Straße ünï 検索 ', ' ', -3), (5, 'a,b,,c,', ',', -1), (6, 'x1-22_y333%', NULL, 20),
        (7, 'ΟΔΟΣ İ', 'Σ', NULL), (8, 'one\ntwo\tthree', 'one', -20),
        (9, "o'neil mc-x", '', 5), (10, 'end 42\n', '2', 3),
        (11, 'caféx 😀e\u0301 \u00a0', '😀', 7) AS t(id, s, p, i)""",
    "lists": """
        SELECT *, map_from_arrays(array('a', 'b'), array(i, id)) kv, IF(id < 4, map('b', 'x', 'c', s), NULL) names,
               transform(a, x -> named_struct('x', x, 'y', s)) structs
        FROM VALUES (1, array(3, 1, 2, 1), array(1, 5), array('b', 'a'), 1, 'a'),
            (2, array(), array(1), array(), 2, ''), (4, NULL, array(), NULL, 3, 'b'),
            (3, array(2, NULL, 7, NULL), array(NULL, 4), array('é', NULL, ''), -1, NULL),
            (5, array(4), NULL, array(NULL), NULL, 'q"\\n') AS t(id, a, b, texts, i, s)""",
    "urls": _texts(
        [
            *("https://u:p@www.example.com:8080/a/b.html?x=1&utm=a%20b&e=#top", "http://example.com", "/only/path?x=2"),
            *(
                "https://books.example/検索?x=é",
                "mailto:a@b.example?x=1",
                "http://bad host/",
                "http://a_b.example/p",
                "",
            ),
            *("http://[::1]:80/?", "http://10.0.0.1/%zz", "example.com/a", "http://", "1a:b", "file:///tmp/x", None),
        ]
    ),
    "documents": _texts(DOCUMENTS),
}

ROUNDING = [
    *_each("round bround", "d", "d, 2", "d, -1", "f, 2", "m", "m, 2", "m, 5", "m, -2", "i", "i, -1", "l, -3"),
    *_each("floor ceil", "d", "m", "i", "m, 1", "m, -1", "i, -1"),
    *_cases("ceiling(f) ; rint(d) ; round(string(i)) ; F.round(F.col('m') / 3, 1)"),
]
DATES = [
    *_each("year quarter month day dayofmonth dayofyear weekofyear dayofweek weekday dayname monthname", "ts"),
    *_each("hour minute second last_day", "ts", "s"),
    *_each("date_add dateadd date_sub add_months", "day, i"),
    *_each("datediff date_diff months_between", "ts, '2023-02-28'"),
    *_for_each("date_trunc('{}', ts)", "YEAR quarter mm week dd hour minute second millisecond odd"),
    *_for_each("trunc(day, '{}')", "yy MONTH week day"),
    *_for_each("extract({} FROM ts)", "YEAR YEAROFWEEK WEEK DOW_ISO DOY HOUR SECOND"),
    *_for_each("timestampadd({}, i, ts)", "YEAR MONTH WEEK HOUR MILLISECOND"),
    *_for_each("timestampdiff({}, ts, TIMESTAMP '2023-02-28 12:00:00')", "YEAR MONTH DAY SECOND"),
    *_each("make_timestamp make_timestamp_ltz make_timestamp_ntz", "2024, id, 28, 23, 59, abs(i) + 0.5"),
    *_each("unix_seconds unix_millis unix_micros", "ts"),
    *_each("timestamp_seconds timestamp_millis timestamp_micros date_from_unix_date", "i"),
    *_each("from_utc_timestamp to_utc_timestamp", "ts, 'Europe/Berlin'", "ts, zone", "s, '-03:30'", "ts, 'PST'"),
    *_cases("""
        date_trunc('month', day) ; date_part('min', ntz) ; datepart('dow', day) ; next_day(day, 'Thu')
        unix_date(day)
        make_date(2024, id, 28) ; months_between(day, ts, false) ; timestamp_seconds(i / 8) ; year(ntz)
        convert_timezone('Europe/Berlin', 'Asia/Tokyo', ntz) ; F.timestamp_add('day', 'i', 'ntz')
        ts + make_dt_interval(i, 30, -1, 0.25) ; day + make_ym_interval(1, i)
        sequence(ts, ts + INTERVAL 2 DAYS)
        current_date() > day ; curdate() > day ; current_timestamp() > ts ; now() > ts ; localtimestamp() > ntz
    """),
]
WRITTEN_TIMES = [
    *(
        f'date_format(ts, "{pattern}")'
        for pattern in (
            *("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "EEE", "hh a", "EEEE, MMMM d yy", "M/d/y h:m:s", "D DD DDD MMM"),
            *("QQQ Q k KK", "S SSSSSS SSSSSSSSS", "'100%' '' Z xxx", "yyyyMMdd"),
        )
    ),
    *_each("to_date to_timestamp to_timestamp_ltz to_timestamp_ntz try_to_timestamp", "s", "day"),
    *_each("unix_timestamp to_unix_timestamp", "ts", "day", "ntz", "left(s, 19)", "left(s, 10), 'yyyy-MM-dd'"),
    *_cases("""
        date_format(day, 'yyyy-MM') ; from_unixtime(i * 100000) ; from_unixtime(i, 'HH:mm') ; date_format(ntz, 'H')
        to_date(left(s, 7), 'yyyy-MM') ; to_timestamp_ntz(left(s, 16), 'yyyy-MM-dd HH:mm') ; to_date(ts, 'yyyy')
    """),
]
READ_TIMES = [
    f"""try_to_timestamp(IF(id IN ({rows}, 1, 6, 7, 8), s, NULL), "{pattern}")"""
    for pattern, rows in {
        "dd/MM/yyyy HH:mm": "2",
        "d/M/yy": "3",
        "dd-MMM-yyyy": "5",
        "yyyy-MM-dd'T'HH:mm:ss.SSSXXX": "9, 10",
        "MMMM d, yyyy hh:mm a": "11",
        "yyyy-MM-dd[ HH:mm]": "0, 12",
    }.items()
] + ["try_to_date(IF(id IN (4, 8), s, NULL), 'yyyyMMdd')", "try_to_date(s)"]
REGEXES = _cases(r"""
    rlike(s, r'^\w+\s') ; regexp(s, '(?i)WORLD$') ; regexp_like(s, r'\p{Lu}\p{Lower}') ; s RLIKE 'one.two'
    regexp_extract(s, r'(\d+)-(\d+)', 2) ; regexp_extract(s, '(x)|(b)') ; regexp_extract(s, r'[^\s,]*', 0)
    regexp_extract_all(s, r'(\d)|l') ; regexp_substr(s, '[a-c]+') ; regexp_count(s, r'\S+') ; s RLIKE '(?s)one.two'
    F.regexp_replace('s', r'(\w)(?<b>\d)', r'${b}\$$1\\') ; regexp_replace(s, r'\s*', '')
    regexp_replace(s, '^', '>')
    regexp_replace(s, r'[\w-.]', '#') ; regexp_replace(s, r'^\s+|\s+$', '') ; regexp_replace(s, r'\Q,,\E', '.')
    split(s, ',') ; split(s, r'\s+') ; split(s, '[, ]', 2) ; split(s, '') ; split(s, ',', 1) ; F.split('s', 'l', 3)
    s RLIKE r'\d$' ; regexp_extract(s, r'(\d+)$') ; regexp_substr(s, r'\w+$') ; regexp_replace(s, r'\d$', '#')
    regexp_replace(s, r'\bx', '#') ; regexp_replace(s, r'[^\x00-\x7F]', '') ; regexp_replace(s, r'l*', '')
    s RLIKE ''
    regexp_replace(s, r'^\s*|\s*$', '') ; regexp_replace(s, r'.*?', '') ; split(s, r'\|') ; split(s, '.')
    regexp_replace(s, r'^\s*$', 'blank')
    s LIKE '%l_o%' ; s LIKE r'%\%' ; like(s, p) ; ilike(s, 'hello%') ; s LIKE '%!_y%' ESCAPE '!' ; F.col('s').like('')
""")
STRINGS = [
    *_each("upper ucase lower lcase initcap length len char_length character_length octet_length bit_length", "s"),
    *_each("trim ltrim rtrim btrim reverse ascii", "s"),
    *_each("contains startswith endswith levenshtein instr btrim replace concat concat_ws", "s, p"),
    *_each("left right repeat lpad rpad substring substr", "s, i"),
    *_each("lpad rpad", "s, 20, p"),
    *_each("locate position find_in_set", "p, s"),
    *_cases("""
        substring(s, i, 3) ; substring(s, 2, i) ; substring(s, 2, 3) ; substring(s, -20, 8) ; locate(p, s, i)
        space(i)
        replace(s, p, '--') ; translate(s, 'lloü', '123') ; chr(i + 65) ; char(i * 100) ; trim(BOTH 'Hd,' FROM s)
        split_part(s, p, IF(i = 0, 1, i)) ; substring_index(s, p, i) ; substring_index(s, ',', -2) ; s || i
        substring_index(s || '___x', '__', i)
        overlay(s, '__', 2) ; overlay(s PLACING p FROM 3 FOR i) ; concat_ws('-', s, p, i) ; elt(id % 2 + 1, s, p)
        concat_ws(p, array(s, NULL), 'z') ; concat_ws(',') ; length(binary(s)) ; F.ltrim('s', F.lit('H '))
        F.col('s').substr(1, 2) ; F.col('s').startswith('a') ; F.col('s').contains('b') ; F.col('s').endswith(',')
    """),
]
ARRAYS = [
    *_each("size cardinality array_size array_compact array_distinct reverse", "a"),
    *_each("sort_array array_sort array_min array_max", "a", "texts", "structs"),
    *_each("try_element_at get array_contains array_position array_append array_prepend array_remove", "a, i"),
    *_each("array_union array_intersect array_except arrays_overlap concat", "a, b"),
    *_cases("""
        array_insert(a, i, 9) ; array_insert(a, -3, i) ; array_insert(texts, 5, s)
        array(i, 1.5) ; array() ; size(kv) ; element_at(array(1, NULL, 3), i) ; element_at(kv, s)
        try_element_at(kv, 'z')
        sort_array(a, false) ; array_join(texts, '>') ; array_join(texts, s, '?') ; slice(a, i, 2) ; slice(a, -3, 2)
        flatten(array(a, b)) ; array_repeat(s, i) ; sequence(1, i) ; sequence(0, 10L, abs(i))
        array_contains(texts, 'a')
        sequence(DATE '2024-01-31', DATE '2024-04-30', INTERVAL 1 MONTH) ; array_distinct(structs)
        sequence(DATE '2024-02-28', DATE '2024-02-28' + i)
    """),
]
JSON_READING = [
    "from_json(s, 'n INT, s STRING, d DOUBLE, m DECIMAL(8,2), b BOOLEAN')",
    "from_json(s, 'o STRUCT<x: INT, y: STRING>, a ARRAY<INT>, kv MAP<STRING, INT>, b BOOLEAN')",
    "from_json(s, 'os ARRAY<STRUCT<x: INT>>, n INT')",
    *_cases("""
        from_json(s, 'day DATE, at TIMESTAMP, w DECIMAL(22,3)') ; from_json(s, 'ARRAY<STRUCT<n: INT>>')
        from_json(s, 'ARRAY<INT>')
        from_json(s, 'MAP<STRING, STRING>') ; F.from_json('s', T.StructType([T.StructField('n', T.LongType())]))
        json_array_length(s) ; json_object_keys(s)
    """),
    *(f'get_json_object(s, "{path}")' for path in ("$.n", "$.s", "$.o.y", "$['o']", "$.a[1]", "$.os[0].x", "$[0]")),
]

MATHEMATICS = [
    *_each("exp expm1 cbrt sqrt ln log log2 log10 log1p sign signum degrees radians", "d"),
    *_each("sin cos tan csc sec cot asin acos atan sinh cosh tanh atanh", "d"),
    *_each("asinh acosh", "m"),
    *_each("pow power atan2 hypot log nanvl", "d, i"),
    *_each("abs nullifzero zeroifnull typeof", "i", "m", "f"),
    *_each("shiftleft shiftright shiftrightunsigned", "i, 30", "l, i"),
    *_each("try_add try_subtract try_multiply", "i, 2147483640", "m, i", "d, 2"),
    *_each("try_mod", "l, i", "m, i", "d, 0"),
    *_each("pmod", "i, 7", "i, -7", "m, 0.7", "d, 2"),
    *_each("bin hex bit_count factorial", "i"),
    *_each("format_number", "m, 2", "m, 5", "l, 0", "IF(id = 9, 0, d), 2"),
    *_cases("""
        pi() ; e() ; width_bucket(d, -2, 3, 4) ; width_bucket(i, 30, 0, 3) ; conv(i, 10, 16) ; conv(hex(l), 16, 2)
        format_string('%d|%05d|%,d|%-5s|%8.2f|%s%%', i, i, l, i, IF(id = 9, 0, d), m) ; printf('%.15f', double(m))
        rand() BETWEEN 0 AND 1 ; random() < 1 ; abs(randn()) < 50 ; length(uuid()) ; F.rand() < 1
        assert_true(id > 0) IS NULL ; IF(id > 0, id, raise_error('never')) ; hash(i, l, d, f, m)
        xxhash64(i, l, d, f, m)
        to_json(struct(i, d, f, m, CAST(m / 1e7 AS DECIMAL(20,10)) AS tiny, i > 0 AS b))
    """),
]
ENCODINGS = [
    *_each("md5 sha1 sha crc32 base64 hex url_encode", "s"),
    *_each("hash xxhash64", "s", "repeat(s, 5), i, p", "struct(i > 0, DATE '2024-01-01' + i, timestamp(i))"),
    *_cases("""
        sha2(s, 256) ; base64(repeat(s, 9)) ; unbase64(base64(repeat(s, 9))) ; unbase64('YQ') ; unhex(hex(s))
        unhex(s)
        unhex(string(i)) ; url_decode(url_encode(s || '*~+')) ; encode(s, 'UTF-8') ; decode(binary(s), 'utf-8')
        conv(left(md5(s), 16), 16, 10) ; conv(s, 16, 10) ; str_to_map(concat('a:1,b,c:', i, ':x'))
        to_json(array(s, p))
    """),
]
MAPS = _cases("""
    map('a', i, 'b', 1.5) ; map_from_arrays(array(1, 2), array(s, 'x')) ; map_keys(names) ; map_values(names)
    map_entries(names) ; map_from_entries(array(struct(id, s))) ; map_contains_key(names, s) ; F.create_map('id', 's')
    map_concat(names, map('z', s)) ; named_struct('p', i, 'q', a) ; arrays_zip(a, texts) ; arrays_zip(a, array(1))
    transform(a, x -> x + i) ; transform(a, (x, n) -> x * n) ; transform(a, x -> filter(b, y -> y > x))
    filter(a, (x, n) -> n > 0) ; F.exists('a', lambda x: x > 2) ; forall(a, x -> x < 5) ; exists(a, x -> x IS NULL)
    aggregate(a, 0, (sum, x) -> sum + x) ; reduce(a, '', (text, x) -> concat_ws('-', text, x), text -> length(text))
    zip_with(a, b, (x, y) -> coalesce(x, 0) + y) ; map_filter(kv, (k, v) -> v > 1)
    transform_keys(kv, (k, v) -> upper(k))
    transform_values(names, (k, v) -> k || v) ; F.transform('texts', lambda x: F.length(x))
    to_json(struct(a, texts, names, structs)) ; to_json(kv) ; to_json(struct(i, s), map('ignoreNullFields', 'false'))
    to_json(struct(date('2024-01-02') + i AS d, timestamp(i) AS t, binary(s) AS b))
    to_json(struct(CAST(timestamp(i) AS TIMESTAMP_NTZ) AS n))
""")

URLS = [
    *_for_each("try_parse_url(s, '{}')", "PROTOCOL AUTHORITY USERINFO HOST PATH FILE QUERY REF"),
    *_cases("try_parse_url(s, 'QUERY', 'x') ; parse_url(IF(id < 5, s, NULL), 'QUERY', 'e')"),
]

OPERATORS = _cases("""
    -i + i * 2 - i / 4 ; i % 4 ; mod(i, 4) ; i div 2 ; negative(i) ; positive(i) ; try_divide(m, i) ; ~i ; i & 5 ; i | 5
    i ^ 5 ; i = 3 ; F.col('i') == 3 ; i <=> 3 ; equal_null(i, m) ; i < 3 OR i >= 7 ; i <= 7 AND i > 0 ; i != 3
    NOT isnan(d) ; ~F.isnull('i') ; `!`(isnotnull(i)) ; i IN (3, 7) ; i BETWEEN 0 AND 7
    CASE WHEN i > 0 THEN m END ; nvl(i, 1) ; ifnull(m, 1) ; nvl2(i, m, 1) ; nullif(i, 3) ; greatest(i, m) ; least(i, m)
""")
_AGGREGATES = [
    *_each("count sum avg mean try_sum try_avg min max approx_count_distinct median", "i % 7"),
    *_cases("mode(sign(i)) ; round(avg(i), 1) ; substring(upper(lower(upper(string(max(i))))), min(id), count(i) - 7)"),
    *_each("bit_and bit_or bit_xor stddev std stddev_samp stddev_pop variance var_samp var_pop", "i"),
    *_each("skewness kurtosis", "i"),
    *_each("count_if bool_and every bool_or some any", "i > 0"),
    *_each("min_by max_by covar_pop covar_samp corr regr_count regr_avgx regr_avgy", "id, i"),
    *_each("regr_sxx regr_sxy regr_syy regr_slope regr_intercept regr_r2", "id, i"),
    *_each("percentile percentile_approx approx_percentile", "i, 0.5"),
    *_for_each("{}(IF(id = 2, i, NULL), true)", "first first_value any_value last last_value"),
    *_for_each("sort_array({}(i))", "collect_list array_agg collect_set"),
    *_for_each("{}(0.3) WITHIN GROUP (ORDER BY i)", "percentile_cont percentile_disc"),
    *_for_each("{}(string(i), ',') WITHIN GROUP (ORDER BY id)", "listagg string_agg"),
]
_WINDOWS = [
    f"{call} OVER (ORDER BY id)"
    for call in (*_each("row_number rank dense_rank percent_rank cume_dist", ""), "ntile(3)", "nth_value(i, 2)")
] + _for_each("{}(i) OVER (ORDER BY id)", "lag lead")


def _query(items, rest):
    return f"SELECT {', '.join(f'{item} AS c{at}' for at, item in enumerate(items))} FROM {rest}"


def _lateral(*calls):
    views = (f"LATERAL VIEW {call} t{at}" for at, call in enumerate(calls))
    return f"SELECT {', '.join(f't{at}.*' for at in range(len(calls)))} FROM lists {' '.join(views)}"


PROGRAMS = [
    _query(_AGGREGATES, "numbers"),
    _query(_WINDOWS, "numbers"),
    _query(["i", "grouping(i)", "grouping_id()"], "numbers GROUP BY ROLLUP(i)"),
    _lateral("explode(b)", "posexplode(texts)", "inline(structs)", "stack(2, id, i)"),
    _lateral("explode_outer(b)", "posexplode_outer(texts)", "inline_outer(structs)"),
    _lateral("OUTER stack(1, i)", "OUTER json_tuple(to_json(kv), 'a')"),
    "times.groupBy(F.window('ts', '1 day')).count().select(F.window_time('window').alias('x'), 'count')",
    "SELECT id, initcap(word), get_json_object(token, '$.a'), regexp_extract_all(found, '(l)') FROM "
    "(SELECT id, s word, concat('{\\'a\\':', i, '}') token, s found, p part, p whole FROM words)",
    "numbers.agg(F.product('i').alias('x'))",
    "documents.select('id', F.json_tuple('s', 'n', 's', 'o', 'n'))",
]

CLIENT_CALLS = _cases(r"""
    F.locate('l', 's') ; F.log(2.0, 'id') ; F.log('id') ; F.round('i') ; F.lpad('s', 5, '*') ; F.substring('s', 0, 2)
    F.concat_ws('-', 's', 'p') ; F.translate('s', 'll', 'ab') ; F.format_number('i', 1) ; F.sha2('s', 256) ; F.trim('s')
    F.array('s', 'p') ; F.array_contains(F.split('s', ' '), 'big') ; F.element_at(F.split('s', ' '), -1)
    F.size(F.split('s', ',')) ; F.date_add(F.lit('2024-01-01'), 'i') ; F.shiftleft('i', 2) ; F.instr('s', 'o')
    F.format_string('%s!', 's') ; F.to_json(F.struct('s', 'i')) ; F.overlay('s', 'p', 2) ; F.ceil('i') ; F.pow('i', 2)
    F.col('s').rlike('^a') ; F.col('s').ilike('A%') ; F.repeat('s', 2) ; F.nullifzero('i') ; F.hash('s') ; F.abs('i')
    F.months_between(F.lit('2024-03-31'), F.lit('0999-01-15')) ; F.date_format(F.lit('0099-01-02'), 'yyyy yy y')
    F.from_json(F.lit('{"t":"02/01/2024"}'), 't DATE', {'dateFormat': 'dd/MM/yyyy'}) ; F.str_to_map(F.lit('a:1'))
    F.from_json(F.lit('[1]'), T.ArrayType(T.LongType())) ; F.to_timestamp(F.lit('1 pm'), 'h a')
""")
NULL_LITERALS = [
    *_each("upper length trim reverse abs round floor sqrt year hour md5 hash hex to_date unix_timestamp", "NULL"),
    *_each("concat concat_ws left instr lpad substring levenshtein", "s, NULL", "NULL, i"),
    *_cases("""
        size(NULL) ; array(NULL) ; array_append(array(i), NULL) ; date_add(NULL, i) ; split(NULL, ',') ; pmod(i, NULL)
        from_json(NULL, 'a INT') ; get_json_object(NULL, '$.a') ; date_format(NULL, 'y') ; map('a', NULL)
        try_add(i, NULL) ; to_json(struct(NULL AS a)) ; format_string('%s', NULL) ; array_join(array(NULL), ',')
        array_union(array(), array(i))
    """),
]

CASES = {
    "calls of the client": ("words", CLIENT_CALLS),
    "NULL literals": ("words", NULL_LITERALS),
    "operators": ("numbers", OPERATORS),
    "URLs": ("urls", URLS),
    "mathematics": ("numbers", MATHEMATICS),
    "encodings": ("words", ENCODINGS),
    "maps and lambdas": ("lists", MAPS),
    "rounding": ("numbers", ROUNDING),
    "dates": ("times", DATES),
    "written times": ("times", WRITTEN_TIMES),
    "read times": ("spellings", READ_TIMES),
    "regexes": ("words", REGEXES),
    "strings": ("words", STRINGS),
    "arrays": ("lists", ARRAYS),
    "reading JSON": ("documents", JSON_READING),
}
