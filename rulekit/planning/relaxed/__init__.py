"""The task as it would be if nothing true were ever lost: a source of estimates and of proofs."""
