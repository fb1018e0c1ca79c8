"""Text handling, and one subpackage per task."""
