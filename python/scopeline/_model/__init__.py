"""The results of a recording, as every view and renderer reads them."""
