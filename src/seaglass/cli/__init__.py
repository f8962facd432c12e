"""The command line: arguments and printing. Commands import their work only when they run."""
