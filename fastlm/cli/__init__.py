"""The command line: it parses options, calls the library and prints.

Its modules reach the library through `fastlm.<name>` or import it inside a command, so that
`fastlm --help` does not wait for NumPy.
"""

from fastlm.cli.app import main

__all__ = ["main"]
