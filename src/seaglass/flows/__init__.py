"""The steps wired together in one process: what each command does, without the printing."""
