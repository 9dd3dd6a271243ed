"""What REST routes and pages share: base schemas, pagination, dependencies, downloads and 202 responses."""
