"""Having a model say what a session was about, as part of a sweep or alone."""
