"""Each decision's context and reward time, receipts, and what erasure has yet to do."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "2"
down_revision = "1"


def upgrade(op: Operations) -> None:
    # One for each call that must count once, but leaves no other trace.
    op.create_table(
        "acebandits_receipts",
        sa.Column("experiment", sa.Integer, primary_key=True),
        sa.Column("receipt", sa.Text, primary_key=True),
        sa.Column("amount", sa.Double, nullable=False),
        sqlite_with_rowid=False,
        if_not_exists=True,
    )
    # A row for each deletion whose ids an SQLite file may still hold in its unused parts.
    op.create_table("acebandits_remnants", sa.Column("note", sa.Text, primary_key=True), if_not_exists=True)
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns("acebandits_decisions")}
    if "context" not in present:
        op.add_column("acebandits_decisions", sa.Column("context", sa.Text))  # JSON.
    if "reward_time" not in present:
        op.add_column("acebandits_decisions", sa.Column("reward_time", sa.Double))  # When it was last set.
