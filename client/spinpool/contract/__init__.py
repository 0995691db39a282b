"""What client, server and worker agree on: wire types, their validation, and limits."""
