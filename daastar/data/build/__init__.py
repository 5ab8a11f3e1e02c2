"""The recipes behind `daastar data build`."""
