"""The built-in example scenes."""

from pipelines.examples.catalogue import EXAMPLES, write_example

__all__ = ["EXAMPLES", "write_example"]
