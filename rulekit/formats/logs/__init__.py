"""Logs: tables with a row for each object at each step, or for each event.

`tables` reads any kind of table into columns of text, `roles`, `guessing` and `clutter` say what each column is,
`steps` groups the rows, `attributes` and `actions` read the cells, and `states` or `events` makes the transitions.
`log` joins these.
"""
