"""Each feature holds its tables, its use cases, its REST routes and its jobs. Use cases check permission."""
