//! Plants faults in rules, to measure what the checks catch.
