"""The Peaklens explorer and command line."""
