"""Policies on real traffic.

`Agent` and `Experiment` share an `interface`, which checks what it is given and hands it to a `core`. That keeps
a `running_policy` and a `ledger` of decisions: an agent's in memory, and an experiment's in `storage`. `tallying` adds
the decisions up for the `status`, and `serving` knows what to show when the policy does not choose. `settings` defines
the options, and `rules` holds them once they are checked.
"""
