"""How far a correct kernel may be from the reference: the error rules that op families share."""
