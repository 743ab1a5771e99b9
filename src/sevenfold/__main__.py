"""`python -m sevenfold`."""

from sevenfold.cli.app import main

main()
