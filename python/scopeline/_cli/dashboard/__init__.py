"""The live view of `scopeline top`."""
