"""Python objects held in Polars columns, exactly. Formats and the shuffle both work on these."""

from howdah.columns.items import Items, Pairs

__all__ = ["Items", "Pairs"]
