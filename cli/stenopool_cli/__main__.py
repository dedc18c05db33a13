"""This module lets `python -m stenopool_cli` run the command."""

from stenopool_cli.main import main

main()
