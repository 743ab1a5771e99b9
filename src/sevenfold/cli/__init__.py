"""The commands, one module each: parse, call, print.

`--help` imports all of them, so each imports NumPy and the like inside its function.
"""
