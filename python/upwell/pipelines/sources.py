"""Spark's data sources as calls of read_files(), stream_files() and stream_kafka()."""

import re
from collections.abc import Mapping, Sequence

from upwell.errors import NotSupportedError
from upwell.spark import quote_name, quote_value

# They size Spark's batches, or say how it finds files and where it keeps its notes. None changes a table's rows.
_TUNING = {
    "backfillinterval",
    "fetchoffset.numretries",
    "fetchoffset.retryintervalms",
    "groupidprefix",
    "kafka.group.id",
    "latestfirst",
    "maxbytespertrigger",
    "maxfilespertrigger",
    "maxoffsetspertrigger",
    "maxtriggerdelay",
    "mergeschema",
    "minoffsetspertrigger",
    "minpartitions",
    "schemalocation",
    "useincrementallisting",
    "usemanagedfileevents",
    "usenotifications",
    "validateoptions",
}
_SYNONYMS = {
    "charset": "encoding",
    "delimiter": "sep",
    "inferschema": "infercolumntypes",
    "kafkaconsumer.polltimeoutms": "timeoutms",
}
_CSV_DEFAULTS = {"header": "false", "escape": "\\"}
_FILE_FORMATS = ("csv", "json", "parquet")


def from_item(
    format: str,
    paths: Sequence[str],
    options: Mapping[str, str],
    *,
    schema: Mapping[str, str] | None = None,
    streaming: bool,
    flow: str | None = None,
) -> str:
    """The text that follows FROM. `schema` gives each column's type as DuckDB writes it.

    Raises NotSupportedError for a source that cannot be expressed. The engine refuses an unknown option, by name, when
    it binds the text. A source of files also has the column `_metadata`, which `*` leaves out.
    """
    given = _plain_options(options)
    if flow and streaming:
        given["flow"] = flow
    if format.lower() == "kafka":
        if not streaming or schema or paths:
            raise NotSupportedError("Kafka is read with spark.readStream, and takes neither a schema nor a path")
        return _kafka_call(given)

    locations = [*paths, *([given.pop("path")] if "path" in given else [])]
    if not locations or (streaming and len(locations) > 1):
        raise NotSupportedError(f"the {format} source needs {'one path' if streaming else 'a path'}")
    if format.lower() == "cloudfiles":
        defaults = _auto_loader_defaults(given, schema)
    else:
        defaults = _spark_defaults(format.lower(), given, schema)
    if schema:
        given["schema"] = ", ".join(f"{quote_name(name)} {sql_type}" for name, sql_type in schema.items())
    arguments = defaults | given
    if arguments["format"].lower() == "csv":
        arguments = _CSV_DEFAULTS | arguments
    first = quote_value(locations[0]) if len(locations) == 1 else f"[{', '.join(map(quote_value, locations))}]"
    return f"{'stream_files' if streaming else 'read_files'}({first}{_named(arguments)})"


def _plain_options(options: Mapping[str, str]) -> dict[str, str]:
    plain = {name.lower().removeprefix("cloudfiles."): value for name, value in options.items()}
    return {_SYNONYMS.get(name, name): value for name, value in plain.items() if name not in _TUNING}


def _auto_loader_defaults(given: Mapping[str, str], schema: Mapping[str, str] | None) -> dict[str, str]:
    if "format" not in given:
        raise NotSupportedError("cloudFiles needs the option cloudFiles.format")
    defaults = {"infercolumntypes": "false"}
    if schema:
        defaults["schemaevolutionmode"] = "none"
    elif given["format"].lower() == "csv":
        defaults["header"] = "true"  # Auto Loader assumes one when it infers the schema
    return defaults


def _spark_defaults(format: str, given: Mapping[str, str], schema: Mapping[str, str] | None) -> dict[str, str]:
    if format not in _FILE_FORMATS:
        raise NotSupportedError(f"the format {format!r} is not supported; use cloudFiles, csv, json, parquet or kafka")
    defaults = {"format": format, "recursivefilelookup": "false", "inferpartitiontypes": "true"}
    if "rescueddatacolumn" not in given:
        # Spark's readers add no column for what does not fit, so that stops the run.
        defaults |= {"schemaevolutionmode": "none"} if schema else {"rescueddatacolumn": ""}
    if format == "csv":
        defaults |= {"infercolumntypes": "false"} | ({"enforceschema": "true"} if schema else {})
    return defaults


def _kafka_call(given: Mapping[str, str]) -> str:
    client = {name.removeprefix("kafka."): value for name, value in given.items() if name.startswith("kafka.")}
    servers = client.pop("bootstrap.servers", None)
    if servers is None:
        raise NotSupportedError("Kafka needs the option kafka.bootstrap.servers")
    # The text is stored and shown, so a secret must not get even that far.
    if secret := next((name for name in sorted(client) if re.search(r"password|secret|jaas|key(\.pem)?$", name)), None):
        raise NotSupportedError(
            f"kafka.{secret} would be stored in the lake; set UPWELL_KAFKA_BOOTSTRAP_SERVERS, and variables such as "
            "UPWELL_KAFKA_SASL_USERNAME and UPWELL_KAFKA_SASL_PASSWORD"
        )
    own = {"startingoffsets": "latest"} | {name: value for name, value in given.items() if "kafka." not in name}
    entries = ", ".join(f"{quote_value(name)}: {quote_value(value)}" for name, value in sorted(client.items()))
    return f"stream_kafka({quote_value(servers)}{_named(own)}{f', client := MAP {{{entries}}}' if client else ''})"


def _named(arguments: Mapping[str, str]) -> str:
    return "".join(f", {quote_name(name)} := {quote_value(value)}" for name, value in sorted(arguments.items()))
