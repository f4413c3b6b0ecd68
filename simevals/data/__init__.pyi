from . import segments
from .columns import Column, Schema, as_id, as_names, column_type, find_column
from .dividing import at_random
from .dummies import column_groups, dummy_sets
from .rasters import batch_size
from .reading import load_from_hub, read_table, read_tables, table_files, tables_in
from .records import independent_groups
from .segments import Span, Unit, Word, has_words, sentences, units
from .vectors import paired_products, unit_length

__all__ = [
    "Column",
    "Schema",
    "Span",
    "Unit",
    "Word",
    "as_id",
    "as_names",
    "at_random",
    "batch_size",
    "column_groups",
    "column_type",
    "dummy_sets",
    "find_column",
    "has_words",
    "independent_groups",
    "load_from_hub",
    "paired_products",
    "read_table",
    "read_tables",
    "segments",
    "sentences",
    "table_files",
    "tables_in",
    "unit_length",
    "units",
]
