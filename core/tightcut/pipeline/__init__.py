"""The order of the stages, with one module for each kind of run. `service` is the only caller."""
