"""One file for each policy, named after it. A new file here is found with no other change."""
