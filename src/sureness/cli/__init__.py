"""Parses, calls one public function, prints."""
