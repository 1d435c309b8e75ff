-- After format-2.sql.
CREATE VCLUSTER small THREADS 1 MEMORY '256MiB' CONCURRENCY 2;
CREATE TABLE delivery AS FROM (VALUES (1, 1), (2, 2)) t(day, amount);
CREATE DYNAMIC TABLE daily PARTITIONED BY (day) REFRESH POLICY PCT VCLUSTER small DISABLE REWRITE
SCHEDULE CRON '0 30 2 * * ?' AT TIME ZONE 'Europe/Paris' AS SELECT day, sum(amount) AS amount FROM delivery GROUP BY day;
ALTER DYNAMIC TABLE daily SUSPEND;
CREATE MATERIALIZED VIEW stock BUILD DEFERRED PARTITIONED BY (pt) AS
SELECT sum(amount) AS amount, get_setting('odps.custom.setting.pt') AS pt FROM delivery;
SET odps.custom.setting.pt = a;
REFRESH MATERIALIZED VIEW stock PARTITION (pt = 'a');
INSERT INTO delivery VALUES (1, 10), (2, 20);
REFRESH DYNAMIC TABLE daily PARTITION (day = 1);
