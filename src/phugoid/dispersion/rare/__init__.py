"""Rare-event sampling: search for the flights that break a limit, fit a density, weigh fresh ones.

One `question` is one limit or result in one case. `search` finds its flights with `chains`,
`directions` finds which scores matter, `fitting` gives a `proposal`, and `weighing` draws from it.
Only that last step gives figures, so a poor search cannot bias them, though it can hide a region.
`campaign` decides which questions to ask, and `findings` adds up the cases.
"""
