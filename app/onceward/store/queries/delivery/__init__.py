"""What a claim reads and locks: queues, their lines, accounts and tickets."""
