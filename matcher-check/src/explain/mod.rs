//! Says why a rule did or did not select an instruction.
