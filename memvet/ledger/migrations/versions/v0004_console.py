"""What the console needs to act once, and to show what was done."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
