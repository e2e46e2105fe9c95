// The second library's.
