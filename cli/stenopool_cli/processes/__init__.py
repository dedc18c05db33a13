"""This package starts the processes that run until they are stopped: the API and a worker."""
