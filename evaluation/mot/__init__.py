"""Many targets at once: MOTChallenge's files, its measures, and a run of `MultiTracker` on its sequences."""
