"""Economic factor words, their domains and their directions (PSP_HDP)."""
