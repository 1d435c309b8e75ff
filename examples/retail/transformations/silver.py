"""Clean orders, and the history of each customer."""

from pyspark import pipelines as dp
from pyspark.sql import functions as F


@dp.table(name="silver.orders", comment="Each valid order once, at the price that held when it arrived")
@dp.expect_or_fail("has_id", "order_id IS NOT NULL")
@dp.expect_or_drop("has_units", "units > 0")
@dp.expect("known_product", "amount IS NOT NULL")
def orders():
    return (
        spark.readStream.table("bronze.orders")
        .withWatermark("placed_at", "2 days")
        .dropDuplicates(["order_id", "placed_at"])
        .join(spark.read.table("bronze.products"), "sku", "left")
        .withColumn("channel", F.lower(F.trim("channel")))
        .withColumn("amount", F.col("units") * F.col("price"))
        .drop("price")
    )


@dp.temporary_view(comment="Debezium has the row in `after`, or in `before` if it was deleted")
def customer_events():
    return (
        spark.readStream.table("bronze.customer_changes")
        .withColumn("row", F.coalesce("after", "before"))
        .select("row.*", "op", "source.lsn", F.timestamp_millis("source.ts_ms").alias("changed_at"))
    )


dp.create_streaming_table("silver.customers", comment="Each version of each customer")
dp.create_auto_cdc_flow(
    target="silver.customers",
    source="customer_events",
    keys=["id"],
    sequence_by=F.struct("changed_at", "lsn"),
    apply_as_deletes="op = 'd'",
    except_column_list=["op", "lsn", "changed_at"],
    stored_as_scd_type=2,
)
