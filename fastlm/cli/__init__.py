"""The command line: it parses options, calls the library and prints.

A command's module is imported only when the command runs, so `fastlm --help` does not wait for
NumPy. What a command needs only now and then, it reaches through the lazy `fastlm.<name>`.
"""

from fastlm.cli.app import main

__all__ = ["main"]
