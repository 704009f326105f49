this: is no part of the spec
