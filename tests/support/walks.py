"""Walks of changes by each format's Python writer, in a local folder or in S3. See following.py."""

import posixpath

import deltalake
import pyarrow
import pyarrow.compute as pc
import pyarrow.fs

from support.following import MAY_RECOMPUTE, NO_ROWS, RECOMPUTES, batch
from support.peers import install_writers
from support.s3 import KEY_ID, REGION, SECRET


class Place:
    """A folder, in the server if there is one."""

    def __init__(self, folder, server=None):
        self.folder, self.server = str(folder), server
        self.files = server.files if server else pyarrow.fs.LocalFileSystem()

    def remove(self, url):
        self.files.delete_dir(url.removeprefix("s3://"))

    def remove_parquet(self, url, kept_names):
        for info in self.files.get_file_info(pyarrow.fs.FileSelector(url.removeprefix("s3://"), recursive=True)):
            if info.extension == "parquet" and "_delta_log" not in info.path and info.base_name not in kept_names:
                self.files.delete_file(info.path)


def with_note(rows):
    return rows.append_column("note", pyarrow.array(["x"] * len(rows)))


class DeltaWalk:
    def __init__(self, place):
        self.place, self.location = place, f"{place.folder}/table"
        self.source = f"USING DELTA LOCATION '{self.location}'"
        self.options = place.server and {"AWS_ENDPOINT_URL": place.server.url, "AWS_ALLOW_HTTP": "true"}

    def table(self):
        return deltalake.DeltaTable(self.location, storage_options=self.options)

    def write(self, rows, **how):
        deltalake.write_deltalake(self.location, rows, storage_options=self.options, **how)

    def read(self):
        return self.table().to_pyarrow_table()

    def steps(self):
        self.write(batch(0, 5000), partition_by=["region"], configuration={"delta.enableChangeDataFeed": "true"})
        yield "create"
        self.write(batch(5000, 5500), mode="append")
        yield "append"
        self.table().delete("amount % 7 = 0")
        yield "delete"
        self.table().update({"amount": "amount + 1"}, predicate="id % 11 = 0")
        yield "update"
        merge = self.table().merge(batch(5400, 5800, 3), "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
        yield "merge"
        self.table().optimize.compact()
        yield "compact", NO_ROWS
        self.table().create_checkpoint()
        self.table().optimize.z_order(["amount"])
        yield "compact again, after a checkpoint", NO_ROWS
        self.table().delete("id < 100")
        yield "delete after compaction"
        self.table().restore(2)
        yield "restore"
        self.write(with_note(batch(6000, 6100)), mode="append", schema_mode="merge")
        yield "added column"
        self.write(with_note(batch(0, 700)), mode="overwrite")
        yield "overwrite"
        self.table().delete("id % 2 = 0")
        self.place.remove_parquet(self.location, set(map(posixpath.basename, self.table().file_uris())))
        yield "vacuum", RECOMPUTES
        self.place.remove(self.location)
        self.write(batch(100, 900))
        yield "made anew", RECOMPUTES
        self.place.remove(self.location)
        self.write(batch(200, 800))
        yield "made anew at the same version", RECOMPUTES


class IcebergWalk:
    def __init__(self, place, scratch, version=2):
        install_writers()
        from pyiceberg.catalog.sql import SqlCatalog

        self.place, self.version, self.location = place, version, f"{place.folder}/db/t"
        self.source = f"USING ICEBERG LOCATION '{self.location}'"
        s3 = {"s3.endpoint": place.server.url if place.server else "http://127.0.0.1:1", "s3.region": REGION}
        s3 |= {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET}
        self.catalog = SqlCatalog("test", uri=f"sqlite:///{scratch}/catalog.db", warehouse=place.folder, **s3)
        self.catalog.create_namespace("db")

    def create(self, rows, **properties):
        table = self.catalog.create_table("db.t", rows.schema, properties={"format-version": self.version} | properties)
        table.append(rows)
        return table

    def read(self):
        return self.catalog.load_table("db.t").scan().to_arrow()

    def steps(self):
        from pyiceberg.transforms import BucketTransform
        from pyiceberg.types import StringType

        table = self.create(batch(0, 5000))
        yield "create"
        table.append(batch(5000, 5500))
        appended = table.current_snapshot().snapshot_id
        yield "append"
        table.delete("amount < 90")
        yield "delete"
        table.update_spec().add_identity("region").commit()
        yield "new partition spec", NO_ROWS
        table.upsert(batch(5450, 5550, 3), join_cols=["id"])
        yield "upsert"
        table.update_spec().remove_field("region").add_field("id", BucketTransform(3)).commit()
        table.append(batch(7000, 7300))
        yield "append under a third spec"
        table.manage_snapshots().rollback_to_snapshot(appended).commit()
        yield "rollback"
        table.append(batch(8000, 8100))
        yield "append after the rollback"
        table.update_schema().add_column("note", StringType()).commit()
        yield "added column", NO_ROWS
        table.overwrite(with_note(batch(0, 700)))
        yield "overwrite"
        table.delete("id < 300")
        older = [each.snapshot_id for each in table.snapshots() if each != table.current_snapshot()]
        table.maintenance.expire_snapshots().by_ids(older).commit()
        self.place.remove_parquet(
            self.location, {posixpath.basename(t.file.file_path) for t in table.scan().plan_files()}
        )
        yield "expiry", RECOMPUTES
        self.catalog.drop_table("db.t")
        self.create(batch(100, 900))
        yield "made anew beside the old files", RECOMPUTES
        self.catalog.drop_table("db.t")
        self.place.remove(self.location)
        self.create(batch(200, 800))
        yield "made anew", RECOMPUTES


class PaimonWalk:
    def __init__(self, place, *, keyed):
        install_writers()
        from pypaimon import CatalogFactory

        self.place, self.keyed, self.location = place, keyed, f"{place.folder}/db.db/t"
        self.source = f"USING PAIMON LOCATION '{self.location}'"
        s3 = {"fs.s3.endpoint": place.server.url if place.server else "http://127.0.0.1:1", "fs.s3.region": REGION}
        s3 |= {"fs.s3.accessKeyId": KEY_ID, "fs.s3.accessKeySecret": SECRET}
        self.catalog = CatalogFactory.create({"warehouse": place.folder} | s3)
        self.catalog.create_database("db", ignore_if_exists=True)

    def table(self):
        return self.catalog.get_table("db.t")

    def create(self, arrow_schema, **how):
        from pypaimon import Schema

        self.catalog.create_table("db.t", Schema.from_pyarrow_schema(arrow_schema, **how), ignore_if_exists=False)

    def write(self, rows, *, overwrite=False):
        builder = self.table().new_batch_write_builder()
        builder = builder.overwrite() if overwrite else builder
        writer = builder.new_write()
        writer.write_arrow(rows)
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()

    def read(self):
        builder = self.table().new_read_builder()
        return builder.new_read().to_arrow(builder.new_scan().plan().splits())

    def steps(self):
        from pypaimon.schema.data_types import AtomicType
        from pypaimon.schema.schema_change import SchemaChange

        def of_kind(kind, rows):
            return rows.append_column("kind", pyarrow.array([kind] * len(rows)))

        def start(rows):
            keyed = {"primary_keys": ["id"], "options": {"bucket": "2", "rowkind.field": "kind"}}
            self.create(rows.schema, **(keyed if self.keyed else {"partition_keys": ["region"]}))
            self.write(rows)

        start(of_kind("+I", batch(0, 5000)))
        yield "create"
        self.write(of_kind("+I", batch(5000, 5500)))
        yield "append"
        self.write(of_kind("-D", batch(0, 5500).filter(pc.field("amount") < 90)))
        yield "delete"
        self.write(of_kind("+U", batch(5400, 5800, 3)))
        yield "upsert"
        self.write(of_kind("+I", batch(0, 300, 5)))
        yield "deleted keys return"
        self.table().rollback_to(3)
        yield "rollback", MAY_RECOMPUTE
        self.table().rollback_to(2)
        self.write(of_kind("+I", batch(100, 400, 9)))
        yield "another snapshot of the same number", MAY_RECOMPUTE
        self.catalog.alter_table("db.t", [SchemaChange.add_column("note", AtomicType("STRING"))], False)
        yield "added column", NO_ROWS
        self.write(with_note(of_kind("+I", batch(6000, 6100))))
        yield "append with that column"
        self.write(with_note(of_kind("+I", batch(0, 700))), overwrite=True)
        yield "overwrite"
        self.write(with_note(of_kind("+I", batch(0, 400, 1))), overwrite=True)
        live = {
            file.file_name
            for split in self.table().new_read_builder().new_scan().plan().splits()
            for file in split.files
        }
        self.place.remove_parquet(self.location, live)
        yield "expiry", RECOMPUTES
        self.place.remove(self.location)
        start(of_kind("+I", batch(100, 900)))
        yield "made anew", RECOMPUTES
