-- What made format-1.tar.gz: `upwell sql lake -f format-1.sql`, and then `tar -czf format-1.tar.gz lake`.
-- Retention is a century, so that the tests do not depend on the date.
SET TimeZone = 'UTC';
CREATE TABLE sale (id INT PRIMARY KEY, amount DOUBLE DEFAULT 9.5 COMMENT 'In euros') COMMENT 'Sales'
PARTITIONED BY (day DATE) CLUSTER BY (id) LIFECYCLE 36500
TBLPROPERTIES ('transactional' = 'true', 'delta.enableChangeDataFeed' = 'true',
               'acid.data.retain.hours' = '876000', 'cdc.data.retain.hours' = '876000');
INSERT INTO sale SELECT n, 1.5, '2026-01-01' FROM range(3000) r(n);
DELETE FROM sale WHERE id = 7;
ALTER TABLE sale RENAME COLUMN amount TO price;
CREATE MATERIALIZED VIEW total AS SELECT day, count(*) AS n, avg(price) AS mean, max(id) AS top FROM sale GROUP BY day;
ALTER TABLE sale ADD COLUMN note STRING;
OPTIMIZE sale;
REFRESH MATERIALIZED VIEW total;

-- The long comment brings on a checkpoint, and the VACUUM a horizon.
CREATE SCHEMA "odd/name";
CREATE TABLE "odd/name".t AS SELECT n, hash(n)::STRING AS noise FROM range(2000) r(n);
COMMENT ON TABLE "odd/name".t IS repeat('x', 140000);
UPDATE "odd/name".t SET n = -n WHERE n NOT IN (2, 3);
VACUUM "odd/name".t RETAIN 0 HOURS;
CREATE VIEW "odd/name".plain AS FROM "odd/name".t WHERE n > 0;
CREATE MACRO twice(x) AS 2 * x;

CREATE TABLE gone TBLPROPERTIES ('acid.data.retain.hours' = '876000') AS SELECT 'back' AS text;
DROP TABLE gone;
