"""The escapes and the parts of URLs."""

from functools import partial

from upwell.spark import datatypes as t
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.java_regex import translate_regex
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_text, define, fill
from upwell.spark.typed import Typed, failure, literal


def _run(others: str) -> str:
    """Of the characters that java.net.URI allows in every part, and these."""
    return rf"(?:[\w.!~*'();:&=+$,{others}-]|%[0-9a-fA-F]{{2}}|[^\x00-\x9f\pZ])"


_QUERY, _PATH, _AUTHORITY = (_run(others) for others in (r"@/?\[\]", "@/", "@"))
_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*"
_SERVER = rf"//(?:(?:{_run('')}*@)?\[[0-9a-fA-F.]*:[0-9a-fA-F:.]+\](?::\d*)?|{_AUTHORITY}*)"
_URL = rf"(?:{_SCHEME}:{_run('@?')}{_QUERY}*|(?:{_SCHEME}:)?(?:{_SERVER})?{_PATH}*(?:\?{_QUERY}*)?)(?:#{_QUERY}*)?"
_BAD_SCHEME = "(?:[^A-Za-z/?#][^/?#]*|[^:/?#]*[^A-Za-z0-9+.:/?#-][^/?#]*)?:"
_LACKS_A_PART = f"^(?:(?:{_SCHEME}:)?//$|{_SCHEME}:(?:#|$)|{_BAD_SCHEME})"
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_HOST = rf"\[[^\]]+\]|(?:{_OCTET}\.){{3}}{_OCTET}|(?:(?:{_LABEL}\.)+[A-Za-z](?:-*[A-Za-z0-9])*|{_LABEL})\.?"
_AT_SERVER = f"^(?:{_SCHEME}:)?//"
_AFTER_HOST = r"(?::\d*)?(?:[/?#]|$)"
_AT_PATH = f"^(?:{_AT_SERVER}[^/?#]*|{_SCHEME}:)?"
_PARTS = {
    "PROTOCOL": f"^({_SCHEME}):",
    "AUTHORITY": f"{_AT_SERVER}([^/?#]+)",
    "USERINFO": f"{_AT_SERVER}([^/?#@]*)@(?:{_HOST}){_AFTER_HOST}",
    "HOST": f"{_AT_SERVER}(?:[^/?#@]*@)?({_HOST}){_AFTER_HOST}",
    "PATH": f"{_AT_PATH}([^?#]*)",
    "FILE": f"{_AT_PATH}([^#]*)",
    "QUERY": r"^[^?#]*\?([^#]*)",
    "REF": "#(.*)",
}

define(
    "url_encode", "replace(replace(replace(url_encode($0), '%20', '+'), '%2A', '*'), '~', '%7E')", t.STRING, t.STRING
)
define(
    "url_decode",
    "CASE WHEN contains(regexp_replace($0, '%[0-9a-fA-F]{2}', '', 'g'), '%') "
    f"THEN {failure('[CANNOT_DECODE_URL] A % lacks its two digits.')} ELSE url_decode(replace($0, '+', ' ')) END",
    *(t.STRING, t.STRING),
)


def _found(text: Typed, regex: str) -> Typed:
    return fill("CASE WHEN regexp_matches($0, $1) THEN regexp_extract($0, $1, 1) END", t.STRING, text, literal(regex))


def _parse_url(is_try: bool, url: Typed, part: Typed, key: Typed | None = None) -> Typed:
    name = part.constant(str, "the part of a URL")
    if name not in _PARTS or (key and name != "QUERY"):
        raise UnsupportedError(f"the part {name} of a URL" + " with a key" * bool(key))
    error = "NULL" if is_try else "error('[INVALID_URL] The URL is invalid: ' || $0)"
    # One such as mailto:a@b has neither a path nor a query.
    opaque = f"WHEN regexp_matches($0, '^{_SCHEME}:[^/]') THEN NULL " * (name in ("PATH", "FILE", "QUERY"))
    sql = f"CASE WHEN NOT regexp_full_match($0, $1) OR regexp_matches($0, $2) THEN {error} {opaque}ELSE $0 END"
    result = _found(fill(sql, t.STRING, as_text(url), literal(_URL), literal(_LACKS_A_PART)), _PARTS[name])
    if key is None:
        return result
    return _found(result, f"(?:&|^){translate_regex(key.constant(str, 'the key of a query')).text}=([^&]*)")


scalar("parse_url")(partial(_parse_url, False))
scalar("try_parse_url")(partial(_parse_url, True))
