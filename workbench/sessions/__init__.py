"""Sessions: the stored log, the state that it folds to, and the scheduler."""
