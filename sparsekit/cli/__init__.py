"""The binaries: one module each, named after its subcommand. Modules with a leading underscore are shared parts."""
