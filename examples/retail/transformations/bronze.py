"""Everything that lands, as it came."""

from pathlib import Path

from pyspark import pipelines as dp

LANDING = Path(__file__).resolve().parent.parent / spark.conf.get("landing")
CUSTOMER = "STRUCT<id: BIGINT, name: STRING, city: STRING, tier: STRING>"


def landed(folder, schema):
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    return reader.schema(schema).load(str(LANDING / folder))


@dp.table(name="bronze.orders", comment="Order events from the shops, which may send one twice")
def orders():
    return landed(
        "orders", "order_id BIGINT, placed_at TIMESTAMP, customer_id BIGINT, sku STRING, units INT, channel STRING"
    )


@dp.table(name="bronze.customer_changes", comment="Debezium's events for the table of customers")
def customer_changes():
    return landed(
        "customers", f"op STRING, before {CUSTOMER}, after {CUSTOMER}, source STRUCT<lsn: BIGINT, ts_ms: BIGINT>"
    )


@dp.materialized_view(name="bronze.products")
def products():
    reader = spark.read.schema("sku STRING, product STRING, category STRING, price DECIMAL(8, 2)")
    return reader.csv(str(LANDING / "products"), header=True)
