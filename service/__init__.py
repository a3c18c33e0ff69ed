"""The application: storage, jobs, HTTP and the command line."""
