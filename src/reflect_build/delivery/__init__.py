"""Getting a lesson to an agent: the hook, what it recalls and refuses, and its installation."""
