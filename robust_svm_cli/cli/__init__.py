"""The command line. Heavy modules are imported inside the commands, so that each pays only for its own."""
