"""sqlglot's parser of Spark SQL, made to leave calls as they were written."""

from functools import cache
from typing import Any, ClassVar, cast

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from upwell.spark.errors import AnalysisError, UnsupportedError

_DIALECT = Spark()
_WITH_KEYWORDS = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "POSITION", "OVERLAY")


class _Parser(SparkParser):
    STRICT_CAST = True
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    EXTRACT_FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {name: SparkParser.FUNCTION_PARSERS[name] for name in _WITH_KEYWORDS}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: SparkParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("ANY", "CASE")
    }
    PLACEHOLDER_PARSERS: ClassVar[dict[TokenType, Any]] = SparkParser.PLACEHOLDER_PARSERS | {
        TokenType.PLACEHOLDER: lambda self: exp.Placeholder(this=str(self.count_earlier_placeholders()))
    }

    def count_earlier_placeholders(self) -> int:
        return sum(token.token_type == TokenType.PLACEHOLDER for token in self._tokens[: self._index - 1])

    def _parse_type(self, *arguments: Any, **keywords: Any) -> exp.Expr | None:
        """Marks `DATE '2024-01-31'` and `1L`, which sqlglot reads as casts."""
        first = self._curr
        node = super()._parse_type(*arguments, **keywords)
        if isinstance(node, exp.Cast) and isinstance(node.this, exp.Literal) and "CAST" not in first.text.upper():
            node.meta["is_literal"] = first.token_type != TokenType.STRING
        return node

    def _parse_interval(self, *arguments: Any, **keywords: Any) -> Any:
        """Marks `INTERVAL 1 DAY 2 HOURS`, which sqlglot reads as a sum."""
        node = super()._parse_interval(*arguments, **keywords)
        if node:
            node.meta["is_interval"] = True
        return node

    def _parse_table(self, *arguments: Any, **keywords: Any) -> exp.Expr | None:
        """Adds `STREAM t` and `STREAM(t)`, with `WATERMARK time DELAY OF INTERVAL ...`. Both go in `meta`."""
        is_stream = self._curr and self._curr.text.upper() == "STREAM" and self._curr.token_type == TokenType.VAR
        if not (is_stream and self._next and self._next.token_type in {TokenType.L_PAREN, *self.TABLE_ALIAS_TOKENS}):
            return super()._parse_table(*arguments, **keywords)
        self._advance()
        table = cast(exp.Expr, self._parse_wrapped(self._parse_table_parts, optional=True))
        table.meta["is_stream"] = True
        self._parse_watermark(table)
        table.set("alias", self._parse_table_alias())
        self._parse_watermark(table)
        return table

    def _parse_watermark(self, table: exp.Expr) -> None:
        if self._match_text_seq("WATERMARK"):
            time = self._parse_column()
            if not self._match_text_seq("DELAY", "OF"):
                self.raise_error("Expected DELAY OF")
            table.meta["watermark"] = (time, self._parse_interval())

    def _parse_table_alias(self, *arguments: Any, **keywords: Any) -> exp.TableAlias | None:
        is_watermark = self._curr and self._curr.text.upper() == "WATERMARK"
        if is_watermark and any(token.text.upper() == "DELAY" for token in self._tokens[self._index : self._index + 5]):
            return None
        return super()._parse_table_alias(*arguments, **keywords)


def _tokens(text: str) -> list[Token]:
    """WINDOW is a keyword only in `WINDOW name AS`. Elsewhere it is the function, or its column."""
    tokens = _DIALECT.tokenize(text)
    for at, token in enumerate(tokens):
        if token.token_type == TokenType.WINDOW and [one.text.upper() for one in tokens[at + 2 : at + 3]] != ["AS"]:
            token.token_type = TokenType.VAR
    return tokens


@cache
def parse(text: str) -> exp.Expr:
    """The tree is shared, and must not be changed."""
    try:
        statements = [one for one in _Parser(dialect=_DIALECT).parse(_tokens(text), text) if one]
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f"near {first.get('highlight')!r} in line {first.get('line')} of the SQL"
        raise AnalysisError(f"syntax error {place}: {first.get('description', error)}") from None
    except SqlglotError as error:
        raise AnalysisError(f"syntax error: {error}") from None
    statements = [statement for statement in statements if not isinstance(statement, exp.Semicolon)]
    if len(statements) != 1:
        raise AnalysisError(f"the SQL must be one statement, not {len(statements)}")
    return statements[0]


def parse_query(text: str) -> exp.Expr:
    if not isinstance(query := parse(text), exp.Query | exp.Values):
        raise UnsupportedError(f"a statement that is not a query ({' '.join(text.split()[:2])} ...)")
    return query


def parse_expression(text: str) -> exp.Expr:
    select = parse(f"SELECT {text}")
    if not isinstance(select, exp.Select) or len(select.expressions) != 1:
        raise AnalysisError(f"{text!r} is not one expression")
    refuse_other_parts(select, "expressions")
    expression: exp.Expr = select.expressions[0]
    return expression


def refuse_other_parts(node: exp.Expr, *understood: str) -> None:
    """A clause that was ignored would give a different answer."""
    for name, value in node.args.items():
        if value and name not in understood:
            raise UnsupportedError(f"{name.strip('_').upper()} in {spelled(node)}")


def spelled(node: exp.Expr) -> str:
    text = node.sql(dialect=_DIALECT)
    return text if len(text) <= 80 else text[:77] + "..."
