"""`upwell init`."""

import json
from pathlib import Path

from upwell.pipelines.errors import PipelineError

_SPECIFICATION = """\
name: {name}
libraries:
  - glob:
      include: transformations/**
configuration:
  orders: "1000"
"""

_ORDERS = """\
from pyspark import pipelines as dp
from pyspark.sql import functions as F


@dp.materialized_view(comment="Made-up orders. Read your own table here, with spark.read.table.")
@dp.expect_or_drop("has_amount", "amount > 0")
def orders():
    return spark.range(int(spark.conf.get("orders"))).select(
        "id",
        (F.col("id") % 7).alias("shop"),
        (F.col("id") * 37 % 100).alias("amount"),
    )
"""

_TOTALS = """\
CREATE OR REFRESH MATERIALIZED VIEW shop_totals AS
SELECT shop, count(*) AS orders, sum(amount) AS amount
FROM orders
GROUP BY shop;
"""


def write_starter(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PipelineError(f"{folder} is in use; name a new or an empty folder")
    (folder / "transformations").mkdir(parents=True)
    (folder / "pipeline.yml").write_text(_SPECIFICATION.format(name=json.dumps(folder.resolve().name)))
    (folder / "transformations" / "orders.py").write_text(_ORDERS)
    (folder / "transformations" / "shop_totals.sql").write_text(_TOTALS)
