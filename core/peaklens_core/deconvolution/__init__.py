"""One module per method. Each turns the reads of a colour into `Calls`."""
