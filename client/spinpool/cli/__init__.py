"""The client's commands. All are loaded for any one, so each imports what is heavy only when it runs."""
