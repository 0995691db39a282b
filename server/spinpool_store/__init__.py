"""Jobs, queues and the ledger: the only code that talks to Redis. `docs/architecture.md` lists the keys."""
