"""Numbers as CSV."""

from daastar import csv_files


def write_csv(file, header, rows, digits=10):  # type: ignore[no-untyped-def]
    csv_files.write_csv(file, header, rows, digits)
