-- After format-1.sql. The archive's `source` is the external table, which has since gained five rows.
CREATE EXTERNAL TABLE outside USING DELTA LOCATION 's3://stored-lake/source';
CREATE MATERIALIZED VIEW outside_total AS SELECT count(id) FROM outside;
