"""One self-contained web page on a model."""
