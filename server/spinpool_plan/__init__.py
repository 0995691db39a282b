"""What each sampler accepts, and which one a request gets. Server and worker reach the same answer."""
