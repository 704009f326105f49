package spec

// Set parses a scalar as decoding does.
var Set = set
