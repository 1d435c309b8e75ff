"""The exceptions of DB-API 2.0."""


class Warning(Exception):
    """Required by DB-API; Upwell raises none."""


class Error(Exception):
    """The base of all of Upwell's errors."""


class InterfaceError(Error):
    """A closed connection or cursor was used."""


class DatabaseError(Error):
    """The engine refused or failed a statement."""


class DataError(DatabaseError):
    """A value could not be converted or computed."""


class OperationalError(DatabaseError):
    """Storage or memory failed, another writer won a race, or the statement was cancelled."""


class IntegrityError(DatabaseError):
    """A constraint would be broken."""


class InternalError(DatabaseError):
    """A defect in the engine."""


class ProgrammingError(DatabaseError):
    """The statement or its parameters are wrong."""


class NotSupportedError(DatabaseError):
    """The engine does not have this feature."""


_KINDS: dict[type[DatabaseError], set[str]] = {
    DataError: {"Conversion", "Out of Range", "Decimal", "Divide by Zero", "Mismatch Type", "Object Size"},
    OperationalError: {"IO", "HTTP", "Network", "Permission", "Out of Memory", "TransactionContext", "INTERRUPT"},
    IntegrityError: {"Constraint"},
    InternalError: {"INTERNAL", "FATAL", "Executor"},
    ProgrammingError: {
        "Parser",
        "Syntax",
        "Binder",
        "Catalog",
        "Dependency",
        "Invalid Input",
        "Invalid type",
        "Invalid Configuration",
        "Parameter Not Resolved",
        "Parameter Not Allowed",
    },
    NotSupportedError: {"Not implemented", "Missing Extension", "Extension Autoloading"},
}


def error_class(kind: str) -> type[DatabaseError]:
    """The class for an engine error whose message starts with "<kind> Error". The native module calls this."""
    return next((error for error, kinds in _KINDS.items() if kind in kinds), DatabaseError)
