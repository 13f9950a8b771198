"""The tables, which the migrations make. Their prefix lets them share a database with an application."""

import sqlalchemy as sa

REVISION = "1"  # The last migration. Knowing it saves importing Alembic to open a database that is up to date.

version = sa.table("acebandits_version", sa.column("version_num"))

# `state` is all that the next decision needs, as JSON. Locking its row gives the writers their turns.
experiments = sa.table("acebandits_experiments", *map(sa.column, ("id", "name", "rules", "state")))

# Apart from the state, because it is much larger and seldom written.
evidence = sa.table("acebandits_evidence", sa.column("experiment"), sa.column("totals"))

decisions = sa.table(
    "acebandits_decisions",
    sa.column("experiment"),
    sa.column("number"),
    sa.column("time"),  # Seconds since 1970.
    sa.column("arm"),  # Its place in the state's list of arms.
    sa.column("probabilities"),  # Little-endian doubles; NaN for an arm that was unavailable.
    sa.column("reward"),  # As it was sent, before any cap. Silence stays NULL.
    sa.column("unit"),
)
