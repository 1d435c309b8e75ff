"""Iceberg's Java library, inside Spark."""

import uuid

import pyarrow
import pyarrow.parquet


class SparkIceberg:
    """A table of Spark's catalog `ice`, which `{table}` stands for."""

    def __init__(self, spark):
        self.spark, name = spark, f"t{uuid.uuid4().hex}"
        self.name, self.folder = f"ice.db.{name}", spark.iceberg_folder / "db" / name
        self.java = spark.session._jvm.org.apache.iceberg

    def sql(self, statement):
        return self.spark.sql(statement.replace("{table}", self.name))

    def read(self):
        return self.spark.session.table(self.name).toArrow()

    def handle(self):
        return self.java.spark.Spark3Util.loadIcebergTable(self.spark.session._jsparkSession, self.name)

    def equality_delete(self, keys, *, partition=None, added=None):
        """Commits a delete file of these rows, as Flink would, and with it a data file of the added ones."""
        table = self.handle()
        gateway = self.spark.session.sparkContext._gateway
        ids = gateway.new_array(gateway.jvm.int, keys.num_columns)
        for place, name in enumerate(keys.column_names):
            ids[place] = table.schema().findField(name).fieldId()
        spec = table.spec() if partition else table.specs()[0]
        deletes = self.java.FileMetadata.deleteFileBuilder(spec).ofEqualityDeletes(ids)
        change = table.newRowDelta().addDeletes(self._file(deletes, table, keys, partition))
        if added is not None:
            change.addRows(self._file(self.java.DataFiles.builder(spec), table, added, partition))
        change.commit()

    def _file(self, builder, table, rows, partition):
        ids = [{"PARQUET:field_id": str(table.schema().findField(field.name).fieldId())} for field in rows.schema]
        schema = pyarrow.schema(map(pyarrow.Field.with_metadata, rows.schema, ids))
        path = self.folder / "data" / f"{uuid.uuid4()}.parquet"
        pyarrow.parquet.write_table(pyarrow.table(rows.columns, schema=schema), path)
        builder = builder.withPartitionPath(partition) if partition else builder
        return builder.withPath(str(path)).withFileSizeInBytes(path.stat().st_size).withRecordCount(len(rows)).build()
