"""Jobs on files: training from a specification, scoring, and retraining."""
