"""What clients and a pool say to each other, and how it is encoded."""
