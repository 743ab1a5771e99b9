"""Results as Markdown tables, printed as they arrive."""


def print_table(rows):
    """Print dictionaries with the same keys, and return them as a list."""
    printed = []
    for row in rows:
        if not printed:
            print("|", " | ".join(row), "|")
            print("|---" * len(row) + "|")
        print("|", " | ".join(str(cell) for cell in row.values()), "|", flush=True)
        printed.append(row)
    print()
    return printed
