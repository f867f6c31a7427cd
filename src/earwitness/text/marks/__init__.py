"""Find where a reference can carry a mark, and read which spelling a transcript has there."""

from earwitness.text.marks.places import PlaceFinder, signature, survives
from earwitness.text.marks.reading import MarkSpelling, is_copy, spellings_in
from earwitness.text.marks.styles import TextStyle, respelling

__all__ = ["MarkSpelling", "PlaceFinder", "TextStyle", "is_copy", "respelling", "signature", "spellings_in", "survives"]
