"""Subcommands that need a file of their own. Each module holds one function, named like the module and the command."""
