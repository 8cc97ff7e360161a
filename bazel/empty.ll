; The user of a target that has no sources of its own.
source_filename = "empty"
