"""The precise tier: a fine-tuned encoder behind a fast classifier."""
