// The first library's.
