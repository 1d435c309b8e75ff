"""`spark.conf`."""

from collections.abc import Mapping

from pyspark.errors import SparkNoSuchElementException
from pyspark.sql.connect import proto

from upwell.spark.connect.locations import user_location
from upwell.spark.errors import UnsupportedError
from upwell.spark.udfs import ZONE_SETTING

_NEVER = str(2**62)
# The translation follows these values, so they cannot be changed.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.localRelationCacheThreshold": _NEVER,
}
_DEFAULTS = {
    ZONE_SETTING: "UTC",
    "spark.sql.shuffle.partitions": "200",
    "spark.sql.session.localRelationChunkSizeRows": _NEVER,
    "spark.sql.session.localRelationChunkSizeBytes": _NEVER,
    "spark.sql.session.localRelationBatchOfChunksSizeBytes": _NEVER,
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.execution.pythonUDF.arrow.enabled": "false",
    "spark.sql.execution.pandas.convertToArrowArraySafely": "true",
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled": "false",
}


class Settings:
    def __init__(self, given: Mapping[str, str]) -> None:
        self.values = _DEFAULTS | _FIXED | {ZONE_SETTING: given.get(ZONE_SETTING, "UTC")}
        for key, value in given.items():
            self.set(key, value)

    def set(self, key: str, value: str) -> None:
        if (key in _FIXED or key == ZONE_SETTING) and value.lower() != self.values[key].lower():
            raise UnsupportedError(f"changing {key} from {self.values[key]} to {value}", user_location())
        self.values[key] = value

    def answer(self, operation: proto.ConfigRequest.Operation) -> list[tuple[str, str | None]]:
        match operation.WhichOneof("op_type"):
            case "set":
                for pair in operation.set.pairs:
                    self.set(pair.key, pair.value)
            case "unset":
                for key in set(operation.unset.keys) - _DEFAULTS.keys() - _FIXED.keys():
                    self.values.pop(key, None)
            case "get":
                if missing := [key for key in operation.get.keys if key not in self.values]:
                    raise SparkNoSuchElementException(f"the configuration has no {missing[0]}")
                return [(key, self.values[key]) for key in operation.get.keys]
            case "get_with_default":
                pairs = operation.get_with_default.pairs
                return [(p.key, self.values.get(p.key, p.value if p.HasField("value") else None)) for p in pairs]
            case "get_all":
                return list(self.values.items())
            case "is_modifiable":
                return [(key, str(key not in _FIXED).lower()) for key in operation.is_modifiable.keys]
        return []
