"""Opinion targets: whom or what a comment is about."""
