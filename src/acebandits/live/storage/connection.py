"""Statements that suit both databases. They go straight to the driver, as SQLAlchemy would take longer than they do."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

Row = tuple[Any, ...]
_MOST_PARAMETERS = 990  # Before version 3.32, SQLite allows 999 in a statement.


class Connection:
    """In its SQL, ? stands for a parameter."""

    states: dict[int, str]  # Of the experiments that the transaction began with.

    def __init__(self, pooled: sa.PoolProxiedConnection) -> None:
        self.pooled = pooled
        self.driver: Any = pooled.driver_connection
        self._cursor: Any = pooled.cursor()
        self._is_sqlite = isinstance(self.driver, sqlite3.Connection)

    def execute(self, sql: str, *parameters: Any) -> list[Row]:
        self._cursor.execute(self._native(sql), parameters)
        while not self._is_sqlite and self._cursor.nextset():  # Of several statements, the last gives the rows.
            pass
        return self._cursor.fetchall() if self._is_sqlite or self._cursor.rownumber is not None else []

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._cursor.executemany(self._native(sql), rows)

    def execute_for_keys(self, sql: str, keys: Sequence[Any], *parameters: Any) -> list[Row]:
        """For SQL that ends in a column, whose value must be among the keys."""
        if keys and not self._is_sqlite:
            # Given a plain list, PostgreSQL would scan a table that is growing faster than its statistics.
            kind = "text" if isinstance(keys[0], str) else "bigint"
            among = f"{sql} = ANY(ARRAY(SELECT json_array_elements_text(?)::{kind}))"
            return self.execute(among, *parameters, json.dumps(keys, ensure_ascii=False))
        rows = []
        for start in range(0, len(keys), _MOST_PARAMETERS):
            some = keys[start : start + _MOST_PARAMETERS]
            rows += self.execute(f"{sql} IN ({','.join('?' * len(some))})", *parameters, *some)
        return rows

    def insert(self, table_and_columns: str, rows: Sequence[Row]) -> None:
        if rows and self._is_sqlite:
            self.execute_many(f"INSERT INTO {table_and_columns} VALUES ({','.join('?' * len(rows[0]))})", rows)
        elif rows:
            with self._cursor.copy(f"COPY {table_and_columns} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def _native(self, sql: str) -> str:
        return sql if self._is_sqlite else sql.replace("?", "%s")
