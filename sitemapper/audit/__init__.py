"""What is wrong with a site: checks, findings, their history, and the edits that mend them."""
