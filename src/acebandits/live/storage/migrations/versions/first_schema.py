"""Experiments, their evidence and their decisions."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "acebandits_experiments",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "acebandits_evidence",
        sa.Column("experiment", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("totals", sa.Text, nullable=False),
    )
    op.create_table(
        "acebandits_decisions",
        sa.Column("experiment", sa.Integer, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("arm", sa.Integer, nullable=False),
        sa.Column("probabilities", sa.LargeBinary, nullable=False),
        sa.Column("reward", sa.Double),
        sa.Column("unit", sa.Text),
        sqlite_with_rowid=False,
    )
    has_unit = sa.text("unit IS NOT NULL")
    op.create_index(
        "acebandits_units",
        "acebandits_decisions",
        ["unit", "experiment"],
        unique=True,
        sqlite_where=has_unit,
        postgresql_where=has_unit,
    )
