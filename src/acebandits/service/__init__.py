"""Experiments over HTTP.

`api`, `ofrep` and `console` list the routes, and `endpoints` gives each its key, limits and errors. The server's own
process only speaks HTTP. Decisions and rewards go to the `writer`, a process that commits together all that arrive
together. All else goes to the admin processes, so that a chart or an export never holds up a decision.
"""
