"""The task as it would be if nothing that became true were ever lost: the source of estimates and of proofs."""
